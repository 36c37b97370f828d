import { isUtf8 } from "node:buffer";
import {
  ALL_LEVELS,
  codecFor,
  type Destination,
  type Details,
  type Message,
  NOBODY,
  RefusalError,
  type Result,
  readPlainBody,
  type Send,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import type { Route, Sender } from "../routing/router.ts";
import type { Actor } from "./access.ts";
import type { ClientConnection } from "./connection.ts";
import { DEFERRED, type Reply } from "./execute.ts";

/** A send's way in: permission, flow control, duplicate detection, and then a transaction, the scheduler or routing. */
export class Sending {
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  send(connection: ClientConnection, send: Send): Reply {
    try {
      const route = this.routeFor(connection, send);
      return this.#broker.flow.holds(connection, send, route) ? DEFERRED : this.accept(connection, send, route);
    } catch (error) {
      this.#broker.transactions.doom(connection, send.transactionId, error);
      throw error;
    }
  }

  /** Checks that the connection may send there. A change of permissions starts a new generation of routes. */
  routeFor(connection: ClientConnection, { message, alsoTo }: Send): Route {
    const { destination } = message;
    if (alsoTo !== undefined && alsoTo.length > 0) return this.routeForList(connection, [destination, ...alsoTo]);
    const last = connection.lastRoute;
    if (destination === connection.lastDestination && last?.generation === this.#broker.router.generation) return last;
    const { destinations, router } = this.#broker;
    this.checkDestination(connection, destination);
    connection.lastRoute = router.routeTo(destinations.open(destination));
    connection.lastDestination = destination;
    return connection.lastRoute;
  }

  routeForList(actor: Actor, list: readonly Destination[]): Route {
    const { destinations, router } = this.#broker;
    for (const destination of list) this.checkDestination(actor, destination);
    return router.routeToAll(list.map((destination) => destinations.open(destination)));
  }

  checkDestination(actor: Actor, destination: Destination): void {
    checkSendable(destination);
    this.#broker.access.require(actor, "write", destination);
    this.#broker.destinations.checkUsable(actor, destination);
  }

  /** There is room for the message, and it is its turn. */
  accept(connection: ClientConnection, send: Send, route: Route): Result | undefined {
    const { duplicates, retained, scheduler, sessions, traffic, transactions } = this.#broker;
    const message = this.#annotate(connection, send.message, route);
    traffic.received++;
    traffic.receivedBytes += message.body.length;
    if (route.isToScheduler) return this.#broker.schedulerRequests.serve(connection, message);
    if (message.details.schedule !== undefined) scheduler.check(message.details.schedule);
    if (message.retain) retained.check(message);
    if (send.transactionId !== undefined) {
      transactions.open(connection, send.transactionId).addSend(connection, send, message);
      return undefined;
    }
    if (send.deduplicate && duplicates.hasSeen(connection.principal, message)) {
      // The first copy may still be on its way to the disk.
      connection.outcomes.awaitWrites();
      return undefined;
    }
    if (send.records !== undefined) sessions.changeRecords(connection, send.records);
    if (send.deduplicate) duplicates.remember(connection.principal, message);
    const remaining = send.isForwarded ? this.#broker.forwardedCopies.withoutRepeats(message, route) : route;
    if (remaining.legs.length < route.legs.length) connection.outcomes.awaitWrites();
    if (this.#publish(message, remaining, connection) || remaining.legs.length < route.legs.length) return undefined;
    if (message.persistent) this.#warnIfVirtual(message.destination);
    return NOBODY;
  }

  /** Whoever sends to a virtual topic expects queues behind it. */
  #warnIfVirtual(topic: Destination): void {
    const { settings, warnings } = this.#broker;
    if (!settings.virtualTopics.some(({ name }) => name.levels[0] !== ALL_LEVELS && name.covers(topic))) return;
    warnings.warn("virtual-topic", { destination: topic.key }, "A message to a virtual topic found no consumer queue");
  }

  /** For a message that was accepted earlier and can no longer be refused. Its temporary destination may have gone. */
  release(message: Message, list: readonly Destination[], sender: Sender | undefined): void {
    const route = this.routeForAccepted(list);
    if (route.named.length > 0) this.#publish(message, route, sender);
    else this.countUndeliverable(message);
  }

  routeForAccepted(list: readonly Destination[]): Route {
    const { destinations, router } = this.#broker;
    const remaining = list.filter(
      (destination) => !destination.isTemporary || destinations.find(destination) !== undefined,
    );
    return router.routeToAll(remaining.map((destination) => destinations.open(destination)));
  }

  /** Sends for a client that is not there to be told of a refusal. */
  sendOnBehalfOf(actor: Actor, message: Message): void {
    try {
      const route = this.routeForList(actor, [message.destination]);
      if (message.retain) this.#broker.retained.check(message);
      this.#publish(this.#annotate(actor, message, route), route, actor);
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      this.countUndeliverable(message);
    }
  }

  countUndeliverable(message: Message): void {
    const { hooks, totals } = this.#broker;
    totals.enqueued++;
    totals.addDropped("undeliverable", 1);
    hooks.dropped.emit(message, "undeliverable", undefined);
  }

  #publish(message: Message, route: Route, sender: Sender | undefined): boolean {
    if (message.details.schedule === undefined) return this.#broker.router.publish(message, route, sender);
    this.#broker.scheduler.add(message, route);
    return true;
  }

  #annotate({ principal }: Actor, message: Message, route: Route): Message {
    const { populateJMSXUserID } = this.#broker.settings;
    const isList = route.named.length > 1;
    const { bytesAsText } = route.named[0].policy;
    if (!populateJMSXUserID && !isList && !bytesAsText) return message;

    const added: Details = {
      ...(populateJMSXUserID && !principal.anonymous ? { user: principal.name } : {}),
      ...(isList ? { originalDestinations: route.named.map(({ destination }) => destination) } : {}),
    };
    return message.with({
      details: Object.keys(added).length > 0 ? { ...message.details, ...added } : message.details,
      bodyKind: bytesAsText && isPlainUtf8(message) ? "text" : message.bodyKind,
    });
  }
}

/** Only a body that its encoding leaves bare can change its kind without being written again. */
function isPlainUtf8(message: Message): boolean {
  return message.bodyKind === "bytes" && codecFor(message.encoding).readBody === readPlainBody && isUtf8(message.body);
}
