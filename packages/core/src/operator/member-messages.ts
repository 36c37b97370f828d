import type { Message, SessionMessageReader } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Session } from "../clients/session.ts";
import type { SessionRecords } from "../clients/session-records.ts";
import { Subscription } from "../routing/subscription.ts";

export interface MemberMessage {
  readonly message: Message;
  readonly redeliveries: number;
  readonly clientId: string;
  purge(): void;
}

/**
 * A shared subscription's QoS 2 message moves into a member's session as it is sent, since nobody else may then have it.
 * The backlog counts it as consumed. While that member is offline, operators still see it, and can delete it.
 */
export class MemberMessages {
  readonly #records: SessionRecords;
  readonly #read: SessionMessageReader | undefined;

  constructor(records: SessionRecords, read: SessionMessageReader | undefined) {
    this.#records = records;
    this.#read = read;
  }

  /** In order of sequence. */
  of(backlog: Backlog): MemberMessage[] {
    const { owner } = backlog;
    if (!(owner instanceof Subscription) || !owner.isShared) return [];
    const offline = ([...(owner.members ?? [])] as Session[]).filter(({ connection }) => connection === undefined);
    const held = offline.flatMap((session) => this.#heldBy(session, owner));
    return held.sort((first, second) => first.message.sequence - second.message.sequence);
  }

  #heldBy(session: Session, subscription: Subscription): MemberMessage[] {
    const { backlog, identity, requestedFilters } = subscription;
    const messages: MemberMessage[] = [];
    for (const [key, value] of session.records ?? []) {
      const held = this.#read?.(key, value);
      if (held === undefined) continue;
      const { message, subscription: name = identity?.name, valueWithout } = held;
      const matches = requestedFilters.some(({ destination }) => destination.covers(message.destination));
      if (name !== identity?.name || !matches) continue;
      const purge = (): void => {
        this.#records.apply(session, [{ key, value: valueWithout }]);
        backlog.counters.retractConsumed();
        backlog.turnAway(message, "purged");
      };
      messages.push({ message, redeliveries: 1, clientId: session.clientId, purge });
    }
    return messages;
  }
}
