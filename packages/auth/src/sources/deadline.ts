import type { Clock } from "@ferrymq/commands";

/** Rejects after this long, or at `stop`, whether or not the work heeds its signal. */
export async function withDeadline<Result>(
  clock: Clock,
  limitMs: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Result | Promise<Result>,
): Promise<Result> {
  stop.throwIfAborted();
  const controller = new AbortController();
  const { signal } = controller;
  const onStop = (): void => controller.abort(stop.reason);
  const timer = clock.after(limitMs, () => controller.abort(new Error(`it gave no answer within ${limitMs} ms`)));
  const aborted = new Promise<never>((_resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
  });
  stop.addEventListener("abort", onStop);
  try {
    return await Promise.race([aborted, work(signal)]);
  } finally {
    timer.cancel();
    stop.removeEventListener("abort", onStop);
  }
}
