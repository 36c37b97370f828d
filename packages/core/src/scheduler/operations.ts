import type { Destination, Message } from "@ferrymq/commands";
import type { Job } from "../kernel/jobs.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { ScheduledMessages } from "./scheduled-messages.ts";

export interface ScheduledView {
  readonly id: string;
  readonly dueAt: number;
  /** -1 is no end. */
  readonly repeatsLeft: number;
  readonly destinations: readonly string[];
}

export interface SchedulerOperations {
  scheduled(): Iterable<ScheduledView>;
  scheduledMessage(jobId: string): Promise<Message | undefined>;
  cancelScheduled(jobId: string): Promise<void>;
}

/** What an operator may do with scheduled messages. */
export function schedulerOperations(messages: ScheduledMessages, requests: Requests): SchedulerOperations {
  function* readOne(id: string): Job<Message | undefined> {
    const scheduled = messages.find(id);
    const page = scheduled && (yield* messages.read([scheduled]));
    page?.release();
    return page?.found[0]?.[1];
  }
  return {
    scheduled: () => messages.bySequence.values(),
    scheduledMessage: (id) => requests.runJob(() => readOne(id)),
    cancelScheduled: (id) => requests.change(() => messages.remove(found(messages.find(id), "That scheduled message"))),
  };
}

/** How many messages are scheduled for this destination, and when the first is due. */
export function* scheduledFor(
  messages: ScheduledMessages,
  { key }: Destination,
): Job<{ count: number; nextDueAt: number }> {
  const summary = { count: 0, nextDueAt: Infinity };
  for (const { destinations, dueAt } of messages.bySequence.values()) {
    if (destinations.includes(key)) {
      summary.count++;
      summary.nextDueAt = Math.min(summary.nextDueAt, dueAt);
    }
    yield;
  }
  return summary;
}
