import v8 from "node:v8";
import { lowerEngineThreadPriority } from "./engine-threads.ts";

/** 1,000 busy devices stay below this. The extra collections would cost them a sixth of their rate. */
const LARGE_PROCESS_BYTES = 320 * 1024 * 1024;
/** The limit itself shrinks the process. Lifted at once, it would let a heap that is still large grow fourfold. */
const SMALL_AGAIN_BYTES = 240 * 1024 * 1024;
const BUSY_SHARE_OF_TIME = 0.7;
const CHECK_MS = 250;

/** How far the heap may grow beyond what is live before a full collection, in percent. */
const Growth = {
  /** V8 chooses. For a busy broker that is up to 300, which is quick, and fine only while the process is small. */
  automatic: 0,
  /** Under a light load V8 chooses as little as 10, and its collections then set the 99th percentile of latency. */
  calm: 100,
  large: 40,
};

/** Fits V8 to a broker's work. Only the command does this: the library leaves its host's settings alone. */
export function tuneEngine(): void {
  // A message passes through many small functions on its way from socket to socket. With the usual budget for inlining,
  // the objects that they hand each other are really allocated; with this one most are not. A larger one makes the
  // compiler take tens of MiB more, and seconds longer.
  v8.setFlagsFromString("--max-inlined-bytecode-size=1000");
  v8.setFlagsFromString("--max-inlined-bytecode-size-cumulative=5000");
  v8.setFlagsFromString("--max-inlined-bytecode-size-absolute=12000");
  // What waits for one sync looks long-lived. V8 would go on to allocate all its kind in the old generation, where they
  // keep their messages alive until a full collection.
  v8.setFlagsFromString("--no-allocation-site-pretenuring");
  steerHeapGrowth();
  lowerEngineThreadPriority();
}

/** The size of the whole process counts, since a store keeps its records and index outside the heap. */
function steerHeapGrowth(): void {
  let growth = Growth.automatic;
  let lastUse = performance.eventLoopUtilization();
  setInterval(() => {
    const use = performance.eventLoopUtilization();
    const isBusy = performance.eventLoopUtilization(use, lastUse).utilization >= BUSY_SHARE_OF_TIME;
    const isLarge = process.memoryUsage.rss() >= (growth === Growth.large ? SMALL_AGAIN_BYTES : LARGE_PROCESS_BYTES);
    const wanted = growthFor(isLarge, isBusy);
    if (wanted !== growth) v8.setFlagsFromString(`--heap-growing-percent=${wanted}`);
    growth = wanted;
    lastUse = use;
  }, CHECK_MS).unref();
}

function growthFor(isLarge: boolean, isBusy: boolean): number {
  if (isLarge) return Growth.large;
  return isBusy ? Growth.automatic : Growth.calm;
}
