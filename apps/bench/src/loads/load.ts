import type { Figures } from "../figures.ts";
import { cpuSeconds, mainThreadCpuSeconds, ownCpuSeconds, residentBytes } from "../machine.ts";
import type { Run } from "../run.ts";
import { median } from "../statistics.ts";

export const LATENCY_SHARES = [0.5, 0.99, 0.999];

/** Traffic that flows until it is told to finish. */
export interface Load {
  /** The process that makes it. */
  readonly generatorPid: number;
  readonly warmUpFactor: number;
  /** Deliveries so far, to all subscribers together. */
  delivered(): Promise<number>;
  /** Forgets the latencies so far. */
  startSampling(): Promise<void>;
  /** Stops sending, and waits until all that was sent has arrived. Returns the `LATENCY_SHARES`, in milliseconds. */
  finish(): Promise<number[]>;
}

interface Sample {
  readonly delivered: number;
  readonly seconds: number;
  readonly brokerCpu: number;
  readonly coreCpu: number;
  readonly generatorCpu: number;
}

/** Of the thread that runs FerryMQ's core. A peer has no such thread, so NaN. */
export function coreCpuSeconds(run: Run, pid = run.pid): number {
  return run.broker.name === "ferrymq" ? mainThreadCpuSeconds(pid) : Number.NaN;
}

/** Warms up, times some rounds without a break between them, and finishes the load. `pid` is the broker to watch. */
export async function measure(run: Run, load: Load, pid = run.pid, rounds = run.settings.rounds): Promise<Figures> {
  const { warmUpSeconds, roundSeconds } = run.settings;
  const sample = async (): Promise<Sample> => ({
    delivered: await load.delivered(),
    seconds: performance.now() / 1000,
    brokerCpu: cpuSeconds(pid),
    coreCpu: coreCpuSeconds(run, pid),
    generatorCpu: ownCpuSeconds(load.generatorPid),
  });

  await run.sleep(warmUpSeconds * 1000 * Math.max(run.broker.warmUpFactor, load.warmUpFactor));
  await load.startSampling();
  const samples = [await sample()];
  for (let round = 0; round < rounds; round++) {
    await run.sleep(roundSeconds * 1000);
    samples.push(await sample());
  }
  const [p50, p99, p999] = await load.finish();

  const rates = samples.slice(1).map((to, index) => {
    const from = samples[index];
    return (to.delivered - from.delivered) / (to.seconds - from.seconds);
  });
  const total = (key: keyof Sample): number => samples[rounds][key] - samples[0][key];
  return {
    rate: median(rates),
    spread: (Math.max(...rates) - Math.min(...rates)) / median(rates),
    cpuPerMessage: total("brokerCpu") / total("delivered"),
    coreCpuPerMessage: total("coreCpu") / total("delivered"),
    brokerCpu: total("brokerCpu") / total("seconds"),
    generatorCpu: total("generatorCpu") / total("seconds"),
    p50,
    p99,
    p999,
    peakMemory: residentBytes(pid, "peak"),
  };
}
