import { type Filter, RefusalError, type Subscribe, type SubscriptionRequest } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { HeapBudget } from "../kernel/heap-budget.ts";
import type { Access } from "../routing/access.ts";
import type { Addressing } from "../routing/addressing.ts";
import { type CompiledFilter, compileFilter } from "../routing/filter.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { ClientConnection } from "./connection.ts";

interface Parts {
  readonly access: Access;
  readonly addressing: Addressing;
  readonly config: Configuration;
  readonly heap: HeapBudget;
  readonly subscriptions: Subscriptions;
}

/** Who may do what with a subscription. Each check throws a `RefusalError`, and none changes anything. */
export class SubscriptionRules {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  checkFilter(connection: ClientConnection, filter: Filter): CompiledFilter {
    if (filter.destination.isQueue) {
      throw new RefusalError("invalid-destination", "A subscription's filter must name topics");
    }
    this.#parts.addressing.checkReadable(connection, filter);
    return compileFilter(filter);
  }

  checkRoomForFilter({ backlog, filters, principal }: Subscription): void {
    const { config, heap } = this.#parts;
    const limit = config.settings.limits.filtersPerSubscription;
    if (filters.size >= limit && !principal.isBroker)
      throw new RefusalError("limit-exceeded", `A subscription may have at most ${limit} filters`);
    if (backlog.durable) heap.checkRoomFor("filter");
    else heap.checkRoomForPassing("filter");
  }

  checkMayBeDurable({ isInternal }: ClientConnection): void {
    if (this.#parts.config.settings.rejectDurableConsumers && !isInternal) {
      throw new RefusalError("invalid-command", "Durable consumers are not allowed on this broker");
    }
  }

  checkBrowsable(connection: ClientConnection, subscription: Subscription): void {
    const { access } = this.#parts;
    access.requireOwner(connection, subscription.principal, subscription.label);
    for (const { destination } of subscription.filters.values()) access.require(connection, "read", destination);
  }

  checkIdentity(connection: ClientConnection, identity: SubscriptionRequest, filters: readonly Filter[] = []): void {
    const isKept = identity.lifetime === "session" && connection.session?.isStored && filters.length > 0;
    if (identity.lifetime === "durable" || isKept) this.checkMayBeDurable(connection);
    if (!identity.global && connection.clientId === undefined) {
      throw new RefusalError("invalid-command", "A durable subscription needs a client id");
    }
    if (identity.lifetime === "session" && connection.session === undefined) {
      throw new RefusalError("invalid-command", "This subscription needs a session");
    }
    if (identity.lifetime === "durable" && filters.some(({ destination }) => destination.isTemporary)) {
      throw new RefusalError("invalid-destination", "A subscription to a temporary topic cannot be durable");
    }
  }

  checkCreatable({ subscription: identity, filters }: Subscribe): void {
    const { config, heap, subscriptions } = this.#parts;
    const limit = config.settings.limits.subscriptions;
    if (subscriptions.all.size >= limit) {
      throw new RefusalError("limit-exceeded", `The broker has its limit of ${limit} subscriptions`);
    }
    if (identity?.lifetime === "durable") heap.checkRoomFor("durable subscription");
    else heap.checkRoomForPassing("subscription");
    if (filters?.length || identity?.lifetime === "session") return;
    if (identity === undefined) throw new RefusalError("invalid-destination", "A consumer needs a destination");
    throw new RefusalError("not-found", `There is no subscription named ${identity.name}`);
  }

  checkResumable(connection: ClientConnection, existing: Subscription, { subscription, filters }: Subscribe): void {
    const { access } = this.#parts;
    const isDurable = existing.identity?.lifetime === "durable";
    // A shared subscription that is not durable is a meeting place, open to any user who may read its topics.
    if (!existing.isShared || isDurable) access.requireOwner(connection, existing.principal, existing.label);
    if (filters === undefined && !existing.isOwnedBySession) {
      for (const { destination } of existing.filters.values()) access.require(connection, "read", destination);
    }

    const isSameKind =
      existing.identity?.lifetime === subscription?.lifetime && existing.isShared === (subscription?.shared === true);
    // Without filters the client is only looking the subscription up, and need not know whether it is shared.
    const isLookUp = filters === undefined && isDurable;
    if (!isSameKind && !isLookUp) {
      throw new RefusalError("in-use", `That name belongs to a different kind of ${existing.label}`);
    }
    const isInUse = existing.hasConsumers;
    if (isInUse && !existing.isShared) throw new RefusalError("in-use", `The ${existing.label} already has a consumer`);
    const hasOthers = isInUse || (existing.isShared && (existing.members?.size ?? 0) > 0);
    if (hasOthers && filters !== undefined && !existing.selectsTheSame(filters)) {
      throw new RefusalError("in-use", `The ${existing.label} is in use with other filters`);
    }
  }

  checkDeletable(connection: ClientConnection, subscription: Subscription): void {
    const bySession = subscription.identity?.lifetime === "session";
    if (!bySession) this.#parts.access.requireOwner(connection, subscription.principal, subscription.label);
    const isBusy = bySession ? subscription.subscribers.includes(connection) : subscription.hasConsumers;
    if (isBusy) throw new RefusalError("in-use", `The ${subscription.label} has a consumer`);
  }
}
