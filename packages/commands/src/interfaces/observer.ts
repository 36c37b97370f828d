import type { Filter } from "../model/command.ts";
import type { Destination } from "../model/destination.ts";
import type { DropReason } from "../model/drop-reason.ts";
import type { Message } from "../model/message.ts";
import type { Peer, Principal } from "../model/security.ts";
import type { Ending } from "./gateway.ts";

/** A connection, or for a will its session. It is the same object for all of its life. */
export interface Party {
  readonly principal: Principal;
  readonly clientId: string | undefined;
  /** A session has neither of these. */
  readonly id?: string;
  readonly client?: { readonly protocol: string; readonly peer: Peer };
}

/** A message, and the rest of the list of destinations that it is sent to. */
export interface Addressed {
  readonly message: Message;
  readonly alsoTo?: readonly Destination[];
}

/**
 * Sees each client's message, and each will, once: after the sender's permission is checked and before routing.
 * It returns nothing to pass it, or a replacement, which may go where the sender itself could not send.
 * It refuses by throwing a `RefusalError`, and throws nothing else.
 */
export type Screen = (
  message: Message,
  sender: Party,
  alsoTo: readonly Destination[] | undefined,
  isWill: boolean,
) => Addressed | undefined;

/** Is told what happens, in the middle of the core's work, so it must be quick and must neither throw nor call the core. */
export interface Observer {
  connected(client: Party): void;
  /** Follows the client's last `unsubscribed`, unless it had over 1,000 consumers, and precedes its successor's `connected`. */
  disconnected(client: Party, ending: Ending): void;
  subscribed(client: Party, filters: readonly Filter[]): void;
  unsubscribed(client: Party, filters: readonly Filter[]): void;
  deadLettered(message: Message, cause: string, queue: Destination): void;
  /** What waits in a queue or subscription that is deleted is only counted. */
  dropped(message: Message, reason: DropReason, backlogLabel: string | undefined): void;
}
