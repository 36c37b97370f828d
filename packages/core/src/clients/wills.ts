import type { Clock } from "@ferrymq/commands";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { HeapBudget } from "../kernel/heap-budget.ts";
import { SystemBacklog } from "../kernel/layout.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Actor } from "../routing/access.ts";
import type { Addressing } from "../routing/addressing.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Session, Will } from "./session.ts";

interface Parts {
  readonly addressing: Addressing;
  readonly clock: Clock;
  readonly heap: HeapBudget;
  readonly pipeline: Pipeline;
  readonly sequencer: Sequencer;
  readonly store: GroupCommit;
}

/** Sessions' wills. Every one is stored, so that it is sent even if it is the broker that goes away. */
export class Wills {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  check(sender: Actor, { message }: Will): void {
    this.#parts.addressing.checkMaySend(sender, { message });
    this.#parts.heap.checkRoomForPassing("will");
  }

  /** The store has it already. */
  restore(session: Session, will: Will): void {
    this.#parts.heap.add(will.message.size);
    session.will = will;
  }

  /** The caller saves the session's record, which points to it. */
  set(session: Session, will: Will | undefined): void {
    const { heap, sequencer, store } = this.#parts;
    if (session.will !== undefined) {
      store.write({ kind: "remove", backlog: SystemBacklog.wills, sequence: session.will.message.sequence });
      heap.add(-session.will.message.size);
      session.will = undefined;
    }
    if (will === undefined) return;
    will.message.unpin();
    store.place(sequencer.stamp(will.message), SystemBacklog.wills, 0);
    this.restore(session, will);
  }

  send(sender: Actor, { isLate, message, timeToLiveMs }: Will): void {
    const timestamp = this.#parts.clock.now();
    const expiration = timeToLiveMs === undefined ? 0 : timestamp + timeToLiveMs;
    // What its client has retained on another broker meanwhile is newer news than the will.
    const details = isLate && message.retain ? { ...message.details, retainedVersion: message.timestamp } : undefined;
    this.#parts.pipeline.submitOnBehalfOf(sender, message.with({ timestamp, expiration, details }));
  }
}
