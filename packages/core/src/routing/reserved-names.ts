import { type Addressed, type Destination, isAdvisoryTopic, isReplayName, RefusalError } from "@ferrymq/commands";
import type { Actor } from "./access.ts";

export function isSystemTopic(destination: Destination): boolean {
  return destination.kind === "topic" && destination.levels[0] === "$SYS";
}

/** Only the broker publishes here. */
export function isReserved(destination: Destination): boolean {
  return isAdvisoryTopic(destination) || isSystemTopic(destination);
}

/**
 * Whether a bridge says by this that it is connected, or not: one of this broker's, or a client that reports on itself
 * as Mosquitto's do. That needs no permission, so it must be no way to send or keep anything else.
 */
export function isStateReport({ clientId, principal }: Actor, { alsoTo, message }: Addressed): boolean {
  const { body, destination, details, head } = message;
  if (!isSystemTopic(destination) || destination.levels.length !== 5 || destination.isPattern) return false;
  if (alsoTo?.length || details.schedule !== undefined || head.length + body.length > 1) return false;
  const [, scope, kind, name, last] = destination.levels;
  if (scope !== "broker" || last !== "state") return false;
  return kind === "bridge" ? principal.isBroker === true : kind === "connection" && name === clientId;
}

export function checkSendable(destination: Destination): void {
  if (destination.isPattern) {
    throw new RefusalError("invalid-destination", `A message cannot be sent to the wildcard ${destination.key}`);
  }
  if (isReplayName(destination)) {
    throw new RefusalError(
      "invalid-destination",
      `${destination.key} names a start in history, and is only for subscribers`,
    );
  }
  if (isReserved(destination)) {
    throw new RefusalError("not-authorized", `Only the broker may publish to ${destination.key}`);
  }
}

/** What is sent here is a request to the scheduler. */
export function isSchedulerTopic({ key }: Destination): boolean {
  return key === "topic://ActiveMQ.Scheduler.Management";
}

/** With `statisticsRequests` on, what is sent here with a reply address is a request. */
export function isStatisticsName({ name }: Destination): boolean {
  return /^ActiveMQ\.Statistics\.(Destination|Broker|Subscription)/.test(name);
}

/** For a name that the broker makes from another. It is undefined if that would be too long. */
export function nameIfValid(make: () => Destination): Destination | undefined {
  try {
    return make();
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}
