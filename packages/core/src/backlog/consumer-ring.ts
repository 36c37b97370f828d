import { MAX_CONSUMER_PRIORITY } from "@ferrymq/commands";
import type { DestinationPolicy } from "../settings.ts";
import type { Attachment } from "./attachment.ts";
import type { Receiver } from "./receiver.ts";

/** Receivers of equal priority, who are served round-robin. */
export interface Tier {
  readonly members: readonly Attachment[];
  next: number;
}

/** Up to this many, the array is copied to add one. That leaves no spare room, which would add up over a fleet. */
const FEW_MEMBERS = 8;
const NOBODY: Attachment[] = [];

/** Who is offered a backlog's messages first: an exclusive consumer alone, else each priority before the next. */
export class ConsumerRing {
  size = 0;
  /** Its one receiver, if it has just one. A topic's hot path needs nothing else from here. */
  lone: Receiver | undefined;
  /** In the order in which they came. Thousands may leave together, so those are weeded out only when it is read. */
  #attachments = NOBODY;
  #exclusive: Attachment | undefined;
  /** Set while the exclusive consumer is still to be chosen, under this policy. */
  #toChooseBy: DestinationPolicy | undefined;
  #tiers: Tier[] | undefined;

  get members(): readonly Attachment[] {
    if (this.#attachments.length > this.size) this.#weed();
    return this.#attachments;
  }

  get exclusive(): Attachment | undefined {
    const policy = this.#toChooseBy;
    if (policy !== undefined) this.#chooseExclusive(policy);
    return this.#exclusive;
  }

  add(attachment: Attachment, policy: DestinationPolicy): void {
    if (this.#attachments.length < FEW_MEMBERS) this.#attachments = this.#attachments.concat(attachment);
    else this.#attachments.push(attachment);
    this.lone = ++this.size === 1 ? attachment.receiver : undefined;
    this.#tiers = undefined;
    if (this.#toChooseBy === undefined) this.#considerForExclusive(attachment, policy);
  }

  /** It must no longer be attached. */
  remove(attachment: Attachment, policy: DestinationPolicy): void {
    this.size--;
    this.#tiers = undefined;
    if (this.#attachments.length > 2 * this.size) this.#weed();
    this.lone = this.size === 1 ? this.members[0].receiver : undefined;
    if (attachment === this.#exclusive) this.reset(policy);
  }

  reset(policy: DestinationPolicy): void {
    this.#tiers = undefined;
    this.#exclusive = undefined;
    this.#toChooseBy = policy;
  }

  tiers(policy: DestinationPolicy): readonly Tier[] {
    this.#tiers ??= this.#groupByPriority(policy).map((members) => ({ members, next: 0 }));
    return this.#tiers;
  }

  #chooseExclusive(policy: DestinationPolicy): void {
    this.#toChooseBy = undefined;
    for (const member of this.members) this.#considerForExclusive(member, policy);
  }

  #weed(): void {
    this.#attachments = this.size === 0 ? NOBODY : this.#attachments.filter(({ isAttached }) => isAttached);
  }

  #considerForExclusive(attachment: Attachment, policy: DestinationPolicy): void {
    const { receiver } = attachment;
    if (!receiver.isExclusive(policy)) return;
    // As in ActiveMQ, the highest priority takes over even from an equal.
    const currentPriority = this.#exclusive?.receiver.priority ?? -Infinity;
    if (receiver.priority === MAX_CONSUMER_PRIORITY || receiver.priority > currentPriority)
      this.#exclusive = attachment;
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
