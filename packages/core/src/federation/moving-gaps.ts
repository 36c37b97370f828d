import type { Message } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";

/** What a subscription has missed of a history, and has not been told of, moves with it. */
export interface MovingGaps {
  /** What this message, which is leaving, must say was missed just before it. */
  takeBefore(message: Message, backlog: Backlog): number | undefined;
  /** What is left when no message waits. */
  takeRest(backlog: Backlog): number | undefined;
  tellNext(backlog: Backlog, count: number): void;
}
