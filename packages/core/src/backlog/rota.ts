import { MAX_CONSUMER_PRIORITY } from "@ferrymq/commands";
import type { DestinationPolicy } from "../settings.ts";
import type { Attachment } from "./attachment.ts";

/** Consumers of equal standing, who take turns. */
export interface Tier {
  readonly members: readonly Attachment[];
  next: number;
}

/** Who is offered a backlog's messages first: an exclusive consumer alone, else each priority before the next. */
export class Rota {
  members: Attachment[] = [];
  exclusive: Attachment | undefined;
  #tiers: Tier[] | undefined;

  add(attachment: Attachment, policy: DestinationPolicy): void {
    // Unlike `push`, this leaves no spare room, which would add up over a fleet's subscriptions.
    this.members = this.members.concat(attachment);
    this.#tiers = undefined;
    this.#considerForExclusive(attachment, policy);
  }

  remove(attachment: Attachment, policy: DestinationPolicy): void {
    this.members = this.members.filter((member) => member !== attachment);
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
    const { exclusive, isLink, priority } = attachment.consumer;
    if (isLink || (!exclusive && !policy.allConsumersExclusiveByDefault)) return;
    // As in ActiveMQ, the highest priority takes over even from an equal.
    const takesOver = priority === MAX_CONSUMER_PRIORITY || priority > (this.exclusive?.consumer.priority ?? -Infinity);
    if (takesOver) this.exclusive = attachment;
  }

  #groupByPriority(policy: DestinationPolicy): Attachment[][] {
    if (this.exclusive !== undefined) return [[this.exclusive]];
    if (!policy.useConsumerPriority) return [[...this.members]];
    const priorities = new Set(this.members.map(({ consumer }) => consumer.priority));
    return [...priorities]
      .sort((first, second) => second - first)
      .map((priority) => this.members.filter(({ consumer }) => consumer.priority === priority));
  }
}
