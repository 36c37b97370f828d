import {
  Destination,
  type Filter,
  type Interest,
  type Message,
  mayReach,
  type Principal,
  type Qos,
  type SubscriptionName,
  type SubscriptionPlan,
  type SubscriptionRequest,
} from "@ferrymq/commands";
import { compileSelector, type Selector } from "@ferrymq/selector";
import { Backlog, type BacklogOwner, type BacklogRecord } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import { type Actor, type Grants, storedPrincipal } from "../clients/access.ts";
import type { Session } from "../clients/session.ts";
import type { DropReason } from "../counters.ts";
import type { Journey } from "../federation/journey.ts";
import { DEFAULT_POLICY, type DestinationPolicy } from "../settings.ts";
import { type Recovered, recordKey } from "../storage/layout.ts";

export interface CompiledFilter {
  readonly request: Filter;
  readonly destination: Destination;
  readonly selector: Selector | undefined;
  readonly maxQos: Qos;
}

export function compileFilter(request: Filter): CompiledFilter {
  const { destination, selector, convertStrings = false, maxQos = 2 } = request;
  return {
    request,
    destination,
    maxQos,
    selector: selector?.trim() ? compileSelector(selector, { convertStrings }) : undefined,
  };
}

export function compileInterest(interest: Interest): CompiledFilter {
  return compileFilter({ ...interest, destination: Destination.parse(interest.destination) });
}

/** What a filter asks of future messages, spelt the same for filters that mean the same. */
export function interestOf({ destination, selector, convertStrings, noLocal, maxQos }: Filter): Interest {
  const selection = selector?.trim() ? { selector, convertStrings: convertStrings || undefined } : {};
  return { destination: destination.key, ...selection, noLocal: noLocal || undefined, maxQos };
}

/** Keeps a durable subscription until its owner deletes it. */
export const OWNER_KEEPER = "owner";
/** Keeps a shared subscription while another broker has it. */
export const NETWORK_KEEPER = "network";

const NO_KEEPERS: readonly string[] = [];

export function nameKey({ name, global }: SubscriptionName, clientId: string | undefined): string {
  return JSON.stringify([global ? null : (clientId ?? false), name]);
}

export interface SubscriptionRecord extends BacklogRecord {
  readonly identity: SubscriptionRequest;
  readonly clientId: string | undefined;
  readonly owner: Principal;
  readonly offlineSince: number | undefined;
  readonly endedAt: number | undefined;
  readonly refilterUpTo: number;
  readonly filtersChangedAt: number;
  readonly keepers: readonly string[];
  readonly journey: Journey | undefined;
}

/** A backlog that topics feed through filters: a plain subscriber's, a durable or shared subscription, or a session's. */
export class Subscription implements BacklogOwner, Actor {
  readonly kind = "subscription";
  readonly backlog: Backlog;
  /** A plain subscriber's has none. */
  readonly identity: SubscriptionRequest | undefined;
  readonly clientId: string | undefined;
  /** By destination key. */
  readonly filters = new Map<string, CompiledFilter>();
  principal: Principal;
  grants: Grants | undefined;
  /** That of its first filter's destination. */
  policy: DestinationPolicy = DEFAULT_POLICY;
  /** The sessions that keep it alive. */
  members: Set<Session> | undefined;
  /** What else keeps it alive: its owner, the network, or the id of a hand-over that is under way. */
  keepers: readonly string[] = NO_KEEPERS;
  journey: Journey | undefined;
  offlineSince: number | undefined;
  /** When its owner deleted it. */
  endedAt: number | undefined;
  /** Messages up to this sequence came through earlier filters. */
  refilterUpTo = 0;
  filtersChangedAt = 0;

  constructor(broker: Broker, number: number, identity: SubscriptionRequest | undefined, owner: Actor) {
    this.identity = identity;
    this.clientId = identity?.global ? undefined : owner.clientId;
    this.principal = owner.principal;
    this.backlog = new Backlog(broker, this, number, false);
  }

  /** Unique among named subscriptions, and the same on every broker. */
  get key(): string | undefined {
    return this.identity && nameKey(this.identity, this.clientId);
  }

  get label(): string {
    const filters = [...this.filters.keys()].slice(0, 3).join(",");
    if (this.identity === undefined) return `a subscriber to ${filters}`;
    const name = this.clientId === undefined ? this.identity.name : `${this.clientId}:${this.identity.name}`;
    return `subscription ${name} to ${filters}`;
  }

  get isShared(): boolean {
    return this.identity?.shared === true;
  }

  get isOwnedBySession(): boolean {
    return this.identity?.lifetime === "session" && !this.isShared;
  }

  get requestedFilters(): Filter[] {
    return [...this.filters.values()].map(({ request }) => request);
  }

  /** Whether it is wanted on this broker, and not only by others. */
  get isHeldHere(): boolean {
    const isKept = this.keepers.some((keeper) => keeper !== NETWORK_KEEPER);
    return isKept || (this.members?.size ?? 0) > 0 || this.backlog.dispatcher.hasClients;
  }

  get plan(): SubscriptionPlan {
    return {
      identity: this.identity as SubscriptionRequest,
      clientId: this.clientId,
      owner: storedPrincipal(this.principal),
      filters: this.requestedFilters.map(interestOf),
      filtersChangedAt: this.filtersChangedAt,
      durable: this.backlog.durable,
    };
  }

  restore(record: SubscriptionRecord, recovered: Recovered): void {
    this.offlineSince = record.offlineSince ?? this.backlog.broker.clock.now();
    this.endedAt = record.endedAt;
    this.refilterUpTo = record.refilterUpTo;
    this.filtersChangedAt = record.filtersChangedAt;
    this.keepers = record.keepers;
    this.journey = record.journey;
    this.backlog.durable = true;
    this.backlog.restore(recovered, record);
  }

  localize(message: Message): Message {
    return message;
  }

  screen({ message, redelivered }: Entry): DropReason | undefined {
    // An exchange that a session has begun is finished, however late.
    const mayExpire = message.expiration !== 0 && !(redelivered && this.isOwnedBySession);
    if (mayExpire && message.hasExpired(this.backlog.broker.clock.now())) return "expired";
    return message.sequence <= this.refilterUpTo && !this.#stillWants(message) ? "filter-changed" : undefined;
  }

  onLeftWaiting(): void {
    if (this.policy.pendingMessageLimit !== undefined) this.backlog.broker.slowConsumers.trimPending(this);
  }

  save(): void {
    const { backlog, identity } = this;
    if (!backlog.durable || identity === undefined) return;
    const record: SubscriptionRecord = {
      identity,
      clientId: this.clientId,
      owner: storedPrincipal(this.principal),
      offlineSince: this.offlineSince,
      endedAt: this.endedAt,
      refilterUpTo: this.refilterUpTo,
      filtersChangedAt: this.filtersChangedAt,
      ...backlog.record,
      keepers: this.keepers,
      journey: this.journey,
    };
    backlog.broker.store.setRecord(
      recordKey("subscription", backlog.number),
      backlog.destroyed ? undefined : JSON.stringify(record),
    );
  }

  #stillWants(message: Message): boolean {
    return [...this.filters.values()].some(
      ({ destination, selector }) =>
        destination.covers(message.destination) &&
        mayReach(destination, message.destination) &&
        (selector?.(message, 0) ?? true),
    );
  }
}
