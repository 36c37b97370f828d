import type { Destination, Federation, Message } from "@ferrymq/commands";
import type { Backlogs } from "../backlog/backlogs.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { Turns } from "../kernel/turns.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import type { Retained } from "./retained.ts";

export interface RetainedOperations {
  /** Read as it is iterated. A step that finds nothing gives undefined, so that the caller can pause at any point. */
  retained(pattern: Destination): Iterable<Message | undefined>;
  clearRetained(topic: Destination): Promise<void>;
}

/** What an operator may do with retained messages. */
export function retainedOperations(retained: Retained, requests: Requests): RetainedOperations {
  return {
    *retained(pattern) {
      for (const slot of retained.search(pattern)) yield slot?.isCleared ? undefined : slot?.message;
    },
    clearRetained: (topic) =>
      requests.change(() => {
        checkSendable(topic);
        retained.clear(found(retained.find(topic), `A retained message on ${topic.key}`));
      }),
  };
}

/** What a network needs to keep brokers' retained messages the same. */
export function retainedSync(
  retained: Retained,
  backlogs: Backlogs,
  turns: Turns,
): Pick<Federation, "retainedChanges" | "receiveRetained"> {
  return {
    retainedChanges: () => retained.changes(),
    receiveRetained: (message) => turns.run(() => retained.merge(message) || backlogs.countUndeliverable(message)),
  };
}
