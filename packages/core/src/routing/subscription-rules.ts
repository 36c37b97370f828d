import { type Filter, RefusalError, type Subscribe, type SubscriptionRequest } from "@ferrymq/commands";
import type { ClientConnection } from "../clients/connection.ts";
import { isSameFilter } from "./filter-index.ts";
import { type CompiledFilter, compileFilter, type Subscription } from "./subscription.ts";

// Who may do what with a subscription. Each check throws a RefusalError, and none changes anything.

export function checkFilter(connection: ClientConnection, filter: Filter): CompiledFilter {
  if (filter.destination.isQueue) {
    throw new RefusalError("invalid-destination", "A subscription's filter must name topics");
  }
  connection.broker.consumers.checkReadable(connection, filter.destination);
  return compileFilter(filter);
}

export function checkIdentity(
  connection: ClientConnection,
  identity: SubscriptionRequest,
  filters: readonly Filter[] = [],
): void {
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

export function checkCreatable({ broker }: ClientConnection, { subscription: identity, filters }: Subscribe): void {
  const limit = broker.settings.limits.subscriptions;
  if (broker.subscriptions.all.size >= limit) {
    throw new RefusalError("limit-exceeded", `The broker has its limit of ${limit} subscriptions`);
  }
  if (identity?.lifetime === "durable") broker.footprint.checkRoomFor("durable subscription");
  if (filters?.length || identity?.lifetime === "session") return;
  if (identity === undefined) throw new RefusalError("invalid-destination", "A consumer needs a destination");
  throw new RefusalError("not-found", `There is no subscription named ${identity.name}`);
}

export function checkResumable(
  connection: ClientConnection,
  existing: Subscription,
  { subscription, filters }: Subscribe,
): void {
  const { access } = connection.broker;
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
  const isInUse = existing.backlog.dispatcher.hasClients;
  if (isInUse && !existing.isShared) throw new RefusalError("in-use", `The ${existing.label} already has a consumer`);
  const hasOthers = isInUse || (existing.isShared && (existing.members?.size ?? 0) > 0);
  if (hasOthers && filters !== undefined && !selectsTheSame(existing, filters)) {
    throw new RefusalError("in-use", `The ${existing.label} is in use with other filters`);
  }
}

export function checkDeletable(connection: ClientConnection, subscription: Subscription): void {
  const bySession = subscription.identity?.lifetime === "session";
  if (!bySession) connection.broker.access.requireOwner(connection, subscription.principal, subscription.label);
  const { dispatcher } = subscription.backlog;
  const isBusy = bySession
    ? dispatcher.rota.members.some(({ consumer }) => consumer.connection === connection)
    : dispatcher.hasClients;
  if (isBusy) throw new RefusalError("in-use", `The ${subscription.label} has a consumer`);
}

/** The subscription whose filters this consumer may change. */
export function ownSubscription(connection: ClientConnection, consumerId: number): Subscription {
  const { subscription } = connection.consumer(consumerId);
  if (subscription === undefined || subscription.isShared) {
    throw new RefusalError("invalid-command", "Only the filters of an unshared topic subscription can be changed");
  }
  return subscription;
}

/** Whether these filters pick the messages that the subscription's own do, at whatever QoS. */
export function selectsTheSame(subscription: Subscription, filters: readonly Filter[]): boolean {
  const isCurrent = (filter: Filter): boolean => {
    const current = subscription.filters.get(filter.destination.key)?.request;
    if (current === undefined) return false;
    return isSameFilter(current, { ...filter, maxQos: current.maxQos, convertStrings: current.convertStrings });
  };
  return filters.length === subscription.filters.size && filters.every(isCurrent);
}
