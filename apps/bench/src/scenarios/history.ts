import type { Figures } from "../figures.ts";
import { allowedBytes } from "../fleet/allowance.ts";
import { expectFirstAt, fillHistory, historyWire, type Past, timesIn } from "../history/past.ts";
import { type Found, REPLAYS, replayRate, seek, startReaders } from "../history/reading.ts";
import { Flow, type FlowPlan } from "../loads/flow.ts";
import { measure } from "../loads/load.ts";
import { residentBytes } from "../machine.ts";
import type { Run } from "../run.ts";
import { median } from "../statistics.ts";
import { stomp } from "../wires/stomp.ts";
import { atLeast, atMost, type Scenario, shareOf, times, WITHIN_ALLOWANCE } from "./scenario.ts";
import { MQTT_CONFIRMED, PACED, STOMP_QUEUE } from "./speed.ts";

const WITH_HISTORY = { destinationPolicy: [{ topic: "bench.>", history: { maxBytes: "20gb" } }] };
const SEEK_COUNT = 20;
/** The readers start in this share of the history, so that none comes to its end. */
const READERS_SHARE = 0.9;
/** In the usual five seconds, one slow sync or one full collection decides a p99. */
const LATENCY_TIME_FACTOR = 6;

async function publishOnly(run: Run, kind: "topic" | "queue"): Promise<Figures> {
  const plan = { ...STOMP_QUEUE, wire: historyWire(run, stomp), route: { ...STOMP_QUEUE.route, kind }, subscribers: 0 };
  const flow = await Flow.start(run, plan);
  const { rate, spread, cpuPerMessage, generatorCpu, peakMemory } = await measure(run, flow);
  return { rate, spread, cpuPerMessage, generatorCpu, peakMemory };
}

/** The restart leaves nothing of the history in the broker's own memory. */
async function replay(run: Run): Promise<Figures> {
  const { count } = await fillHistory(run, run.scaled(2_000_000));
  await run.restart("SIGTERM");
  const isJetStream = run.broker.name === "jetstream";
  const rate = await replayRate(run, isJetStream ? REPLAYS.jetstream : REPLAYS.mqtt, count);
  const stompRate = isJetStream ? undefined : await replayRate(run, REPLAYS.stomp, count);
  return { rate, stompRate, count, peakMemory: residentBytes(run.pid, "peak") };
}

/** From the latest time to the earliest, so that no seek finds what the one before it has read ahead. */
async function seekTimes(run: Run, past: Past): Promise<Found[]> {
  const results: Found[] = [];
  for (const time of timesIn(past, SEEK_COUNT).reverse()) {
    const found = await seek(run, `timestamp=${time / 1000}`);
    expectFirstAt(past, time, found.sequence);
    results.push(found);
  }
  return results;
}

/** Persistent messages on another topic that has history. */
async function liveLatency(run: Run, lastLevel: string, plan: Partial<FlowPlan> = {}): Promise<number | undefined> {
  const route = { ...MQTT_CONFIRMED.route, levels: ["bench", "live", lastLevel] };
  const live = { ...MQTT_CONFIRMED, ...PACED, route, payloadBytes: 128, inFlight: PACED.window, ...plan };
  const rounds = run.settings.rounds * LATENCY_TIME_FACTOR;
  return (await measure(run, await Flow.start(run, live), run.pid, rounds)).p99;
}

async function deepHistory(run: Run): Promise<Figures> {
  const emptyStartSeconds = run.startSeconds;
  const past = await fillHistory(run, run.scaled(30_000_000));
  const peakWhileFilling = residentBytes(run.pid, "peak");
  await run.restart("SIGKILL");
  const first = await seek(run, "first");
  const waits = (await seekTimes(run, past)).map(({ waitMs }) => waitMs);

  const p99Before = await liveLatency(run, "alone");
  // Offsets only increase, so that of message n is at least n more than the first's.
  const readers = run.scaled(1000);
  const step = (past.count * READERS_SHARE) / readers;
  const offsets = Array.from({ length: readers }, (_, index) => first.offset + Math.floor(index * step));
  const replayed = await startReaders(run, offsets);
  const [replayedBefore, startedAt] = [await replayed(), performance.now()];
  const p99 = await liveLatency(run, "beside-readers", { warmUpFactor: 1 });
  return {
    count: past.count,
    fillRate: past.fillRate,
    recoverySeconds: run.startSeconds - emptyStartSeconds,
    medianSeek: median(waits),
    longestSeek: Math.max(...waits),
    replayRate: (((await replayed()) - replayedBefore) * 1000) / (performance.now() - startedAt),
    p99,
    p99Before,
    peakMemory: Math.max(peakWhileFilling, residentBytes(run.pid, "peak")),
    allowance: allowedBytes({ connections: readers }),
  };
}

export const HISTORY_SCENARIOS: Scenario[] = [
  {
    name: "queue-publish",
    group: "history",
    title: "The producers of stomp-queue, with no consumer (the rate is of confirmations)",
    brokers: ["ferrymq"],
    targets: [],
    perform: (run) => publishOnly(run, "queue"),
  },
  {
    name: "history-publish",
    group: "history",
    title: "The same producers on a topic with history (only FerryMQ syncs)",
    brokers: ["ferrymq", "jetstream"],
    config: WITH_HISTORY,
    targets: [shareOf(0.9, "queue-publish"), times(1, "jetstream")],
    perform: (run) => publishOnly(run, "topic"),
  },
  {
    name: "history-replay",
    group: "history",
    title: "After a restart, one reader replays 2,000,000 messages of 128 B, over MQTT at QoS 0",
    brokers: ["ferrymq", "jetstream"],
    config: WITH_HISTORY,
    targets: [atLeast(500_000, "deliveries a second", (figure) => figure("rate")), times(1, "jetstream")],
    perform: replay,
  },
  {
    name: "history-30x",
    group: "history",
    title: "A history of 30,000,000 messages of 128 B; kill -9; 20 times are found; 1,000 readers beside live traffic",
    brokers: ["ferrymq"],
    config: WITH_HISTORY,
    targets: [
      atMost(50, "longest wait to find a time, ms", (figure) => figure("longestSeek")),
      atMost(2, "live p99 with the readers ÷ without", (figure) => figure("p99") / figure("p99Before")),
      WITHIN_ALLOWANCE,
    ],
    perform: deepHistory,
  },
];
