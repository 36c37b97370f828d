import { ALL_LEVELS, type Destination, NOBODY, type Result, type Send } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Addressing } from "../routing/addressing.ts";
import type { Route } from "../routing/destination.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import type { ClientConnection } from "./connection.ts";
import type { Traffic } from "./traffic.ts";

interface Parts {
  readonly addressing: Addressing;
  readonly config: Configuration;
  readonly generation: RouteGeneration;
  readonly pipeline: Pipeline;
  readonly traffic: Traffic;
  readonly warnings: Warnings;
}

/** The two halves of a client's send, between which flow control may make it wait. */
export class Sending {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Checks that the connection may send there. */
  routeFor(connection: ClientConnection, { message, alsoTo }: Send): Route {
    const { addressing, generation } = this.#parts;
    const { destination } = message;
    if (alsoTo !== undefined && alsoTo.length > 0)
      return addressing.routeForSender(connection, [destination, ...alsoTo]);
    const last = connection.lastRoute;
    if (destination === connection.lastDestination && last?.generation === generation.current) return last;
    connection.lastRoute = addressing.routeForOne(connection, destination);
    connection.lastDestination = destination;
    return connection.lastRoute;
  }

  /** There is room for the message, and no earlier one is held. */
  accept(connection: ClientConnection, send: Send, route: Route): Result | undefined {
    const { message } = send;
    this.#parts.traffic.countReceived(message);
    if (this.#parts.pipeline.submit(connection, message, route, send)) return undefined;
    if (message.persistent) this.#warnIfVirtual(message.destination);
    return NOBODY;
  }

  /** It was held, and its sender is no longer there to be told of the refusal. */
  countUndeliverable({ message }: Send): void {
    this.#parts.pipeline.countUndeliverable(message);
  }

  /** Whoever sends to a virtual topic expects queues behind it. */
  #warnIfVirtual(topic: Destination): void {
    const { virtualTopics } = this.#parts.config.settings;
    if (!virtualTopics.some(({ name }) => name.levels[0] !== ALL_LEVELS && name.covers(topic))) return;
    const message = "A message to a virtual topic found no consumer queue";
    this.#parts.warnings.warn("virtual-topic", { destination: topic.key }, message);
  }
}
