import v8 from "node:v8";
import { lowerEngineThreadPriority } from "./engine-threads.ts";

/** 1,000 busy devices stay below this. The extra collections would cost them a sixth of their rate. */
const LARGE_PROCESS_BYTES = 320 * 1024 * 1024;
/** The limit itself shrinks the process. Lifted at once, it would let a heap that is still large grow fourfold. */
const SMALL_AGAIN_BYTES = 240 * 1024 * 1024;
const SIZE_CHECK_MS = 250;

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
  limitGarbageWhileLarge();
  lowerEngineThreadPriority();
}

/**
 * V8 lets the heap grow to four times what is live before it collects. That is quick, and fine only while the process
 * is small. Its whole size counts, since a store keeps its records and index outside the heap.
 */
function limitGarbageWhileLarge(): void {
  let isLimited = false;
  setInterval(() => {
    const isLarge = process.memoryUsage.rss() >= (isLimited ? SMALL_AGAIN_BYTES : LARGE_PROCESS_BYTES);
    if (isLarge === isLimited) return;
    isLimited = isLarge;
    // 0 leaves it to V8.
    v8.setFlagsFromString(`--heap-growing-percent=${isLarge ? 40 : 0}`);
  }, SIZE_CHECK_MS).unref();
}
