import type { Destination, DropReason, Message } from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import type { Entry, Taker } from "./entry.ts";

/** Keeps messages that would otherwise be dropped. Each method returns whether it has taken this one. */
export interface DeadLetterSink {
  takeFailed(entry: Entry, cause: string): boolean;
  takeExpired(entry: Entry): boolean;
}

/** What happens in backlogs, for the layers above to attach to. */
export class EventsOf<Backlog> {
  readonly stored = new Hook<[message: Message, backlog: Backlog, batch: BatchNumber]>();
  readonly consumed = new Hook<[message: Message, backlog: Backlog, by: Taker]>();
  /** It has left its backlog, by whichever way. */
  readonly finished = new Hook<[message: Message, backlog: Backlog, isConsumed: boolean]>();
  readonly moved = new Hook<[message: Message, to: Destination]>();
  readonly expired = new Hook<[message: Message, backlog: Backlog]>();
  readonly deadLettered = new Hook<[message: Message, cause: string, queue: Destination]>();
  readonly dropped = new Hook<[message: Message, reason: DropReason, backlog: Backlog | undefined]>();

  /** A replayed message that nobody may read any more is dropped, to let the replay go on. */
  readonly replayedOrphan = new Hook<[message: Message, backlog: Backlog]>();
  /** A message that will expire has arrived. */
  readonly expiring = new Hook<[backlog: Backlog]>();
  /** Dispatch has done what it can. */
  readonly dispatched = new Hook<[]>();
  /** And messages still wait, under a policy with a `pendingMessageLimit`. */
  readonly leftWaiting = new Hook<[backlog: Backlog]>();
  /** A message, or a whole backlog, has gone. */
  readonly spaceFreed = new Hook<[]>();

  deadLetters: DeadLetterSink | undefined;
}
