import { Destination, type DestinationKind, splitDestinationList } from "./destination.ts";

/** What a client writes to name destinations, taken apart: `a, topic://b?consumer.priority=5`. */
export interface Address {
  /** At least one, each as the client's protocol spells it. */
  readonly names: readonly string[];
  /** ActiveMQ's destination options. */
  readonly options: URLSearchParams;
}

/** As in ActiveMQ, `?` starts the options, and spaces round a name are no part of it. */
export function splitAddress(text: string): Address {
  const mark = text.indexOf("?");
  const names = mark < 0 ? text : text.slice(0, mark);
  return {
    names: splitDestinationList(names.trim()),
    options: new URLSearchParams(mark < 0 ? "" : text.slice(mark + 1).trim()),
  };
}

/** One of an address's names, which is of `defaultKind` unless it has a prefix such as `topic://`. */
export function destinationNamed(name: string, defaultKind: DestinationKind = "queue"): Destination {
  return Destination.parse(name.replace(/^((?:temp-)?(?:queue|topic):\/\/)\s+/, "$1"), defaultKind);
}

/** The destinations of an address whose options mean nothing here. A reply goes to the first. */
export function destinationsIn(address: string, defaultKind: DestinationKind = "queue"): Destination[] {
  return splitAddress(address).names.map((name) => destinationNamed(name, defaultKind));
}
