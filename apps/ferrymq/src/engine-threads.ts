import fs from "node:fs";
import os from "node:os";

/** Node starts these right after the main thread: a timer for V8's tasks, and four that run them. */
const ENGINE_THREADS = 5;
/** The four then weigh less than half as much as the main thread. Much lower, and a collection would wait for them. */
const NICE_INCREMENT = 10;

/**
 * V8 compiles and collects on four threads, however few cores there are. When all are busy, as after a start, they keep
 * the broker's thread waiting for twice as long as it runs. So they get a lower priority, which Linux allows for a thread.
 */
export function lowerEngineThreadPriority(): void {
  if (process.platform !== "linux" || os.availableParallelism() >= ENGINE_THREADS) return;
  // With another pool, some of those threads would be the ones that write to disk.
  if (/--v8[-_]pool[-_]size/.test([process.env.NODE_OPTIONS, ...process.execArgv].join(" "))) return;
  const priority = Math.min(os.getPriority() + NICE_INCREMENT, os.constants.priority.PRIORITY_LOW);
  try {
    for (const thread of threadsInOrderOfStart().slice(1, 1 + ENGINE_THREADS)) os.setPriority(thread, priority);
  } catch {
    // A sandbox may forbid this, and the broker works without it.
  }
}

/** `readdirSync` would sort them as text. */
function threadsInOrderOfStart(): number[] {
  const directory = fs.opendirSync("/proc/self/task");
  const threads: number[] = [];
  for (let entry = directory.readSync(); entry !== null; entry = directory.readSync()) threads.push(Number(entry.name));
  directory.closeSync();
  return threads;
}
