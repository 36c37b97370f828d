import { type Destination, type DestinationKind, destinationNamed, splitAddress } from "@ferrymq/commands";

/** The position of a kind is its number in the annotations `x-opt-jms-dest` and `x-opt-jms-reply-to`. */
export const KINDS_BY_JMS_TYPE: readonly DestinationKind[] = ["queue", "topic", "temp-queue", "temp-topic"];

/** The terminus capabilities by which clients say what kind of node they mean. */
export const CAPABILITY_OF_KIND: Record<DestinationKind, string> = {
  queue: "queue",
  topic: "topic",
  "temp-queue": "temporary-queue",
  "temp-topic": "temporary-topic",
};

export interface NodeAddress {
  /** At least one. */
  readonly destinations: readonly Destination[];
  /** ActiveMQ's destination options, such as `consumer.priority`. */
  readonly options: URLSearchParams;
}

/** Reads `a,topic://b?consumer.priority=5`. A prefix decides a name's kind; without one it is `defaultKind`. */
export function parseAddress(text: string, defaultKind: DestinationKind): NodeAddress {
  const { names, options } = splitAddress(text);
  // As in ActiveMQ, `topic://a,b` names two topics.
  const kind = kindFromPrefix(names[0]) ?? defaultKind;
  return { destinations: names.map((name) => destinationNamed(name, kind)), options };
}

export function kindFromPrefix(address: string): DestinationKind | undefined {
  return KINDS_BY_JMS_TYPE.find((kind) => address.startsWith(`${kind}://`));
}

export function kindFromCapabilities(capabilities: readonly string[]): DestinationKind {
  const stated = KINDS_BY_JMS_TYPE.find((kind) => capabilities.includes(CAPABILITY_OF_KIND[kind]));
  return stated ?? (capabilities.includes("shared") ? "topic" : "queue");
}
