import { MAX_CONSUMER_PRIORITY } from "@ferrymq/commands";
import type { DestinationPolicy } from "../settings.ts";
import type { Attachment } from "./attachment.ts";

/** Receivers of equal priority, who are served round-robin. */
export interface Tier {
  readonly members: readonly Attachment[];
  next: number;
}

const NOBODY: readonly Attachment[] = [];

/** Who is offered a backlog's messages first: an exclusive consumer alone, else each priority before the next. */
export class ConsumerRing {
  members = NOBODY;
  exclusive: Attachment | undefined;
  #tiers: Tier[] | undefined;

  add(attachment: Attachment, policy: DestinationPolicy): void {
    // Unlike `push`, this leaves no spare room, which would add up over a fleet's subscriptions.
    this.members = this.members.concat(attachment);
    this.#tiers = undefined;
    this.#considerForExclusive(attachment, policy);
  }

  remove(attachment: Attachment, policy: DestinationPolicy): void {
    this.members = this.members.toSpliced(this.members.indexOf(attachment), 1);
    this.#tiers = undefined;
    if (attachment === this.exclusive) this.reset(policy);
  }

  reset(policy: DestinationPolicy): void {
    this.#tiers = undefined;
    this.exclusive = undefined;
    for (const member of this.members) this.#considerForExclusive(member, policy);
  }

  tiers(policy: DestinationPolicy): readonly Tier[] {
    this.#tiers ??= this.#groupByPriority(policy).map((members) => ({ members, next: 0 }));
    return this.#tiers;
  }

  #considerForExclusive(attachment: Attachment, policy: DestinationPolicy): void {
    const { receiver } = attachment;
    if (!receiver.isExclusive(policy)) return;
    // As in ActiveMQ, the highest priority takes over even from an equal.
    const currentPriority = this.exclusive?.receiver.priority ?? -Infinity;
    if (receiver.priority === MAX_CONSUMER_PRIORITY || receiver.priority > currentPriority) this.exclusive = attachment;
  }

  #groupByPriority(policy: DestinationPolicy): (readonly Attachment[])[] {
    if (this.exclusive !== undefined) return [[this.exclusive]];
    const priorities = new Set<number>();
    for (const { receiver } of this.members) priorities.add(receiver.priority);
    if (!policy.useConsumerPriority || priorities.size === 1) return [this.members];
    return [...priorities]
      .sort((first, second) => second - first)
      .map((priority) => this.members.filter(({ receiver }) => receiver.priority === priority));
  }
}
