import type { QueueConsumers } from "../clients/queue-consumers.ts";
import type { Jobs } from "../kernel/jobs.ts";
import type { Queue } from "../routing/destination.ts";

const DEFAULT_WAIT_MS = 1000;

/** Applies `consumersBeforeDispatchStarts` and `timeBeforeDispatchStarts`, so that the first consumer does not get every group. */
export function delayDispatchStart(onQueues: QueueConsumers, jobs: Jobs): void {
  const starts = new WeakMap<Queue, () => void>();

  function wait(queue: Queue, waitMs: number): void {
    const resume = queue.backlog.dispatcher.pause();
    const start = (): void => {
      starts.delete(queue);
      timer.cancel();
      resume();
    };
    const timer = jobs.after(waitMs, start);
    starts.get(queue)?.();
    starts.set(queue, start);
  }

  onQueues.attached.listen((queue) => {
    const { consumersBeforeDispatchStarts: wanted, timeBeforeDispatchStartsMs: waitMs } = queue.policy;
    if (wanted > 0 && queue.consumerCount >= wanted) starts.get(queue)?.();
    else if (queue.consumerCount === 1 && wanted + waitMs > 0) wait(queue, waitMs || DEFAULT_WAIT_MS);
  });
}
