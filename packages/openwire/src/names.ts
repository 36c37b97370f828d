import { type Destination, destinationsIn, RefusalError } from "@ferrymq/commands";
import { WireError } from "./wire/bytes.ts";
import type { Wire, WireDestination } from "./wire/structures.ts";

// The marshal caches work by object identity, so each destination is always translated to the same object.
const parsedDestinations = new WeakMap<WireDestination, Destination[]>();
const wireDestinations = new WeakMap<Destination, WireDestination>();
let lastProducer: { readonly id: Wire<"producerId">; readonly name: string } | undefined;

const PRODUCER_NAME = /^(.*):(-?\d{1,15}):(-?\d{1,15})$/s;

/** For a field without which its command means nothing. */
export function required<Value>(value: Value | null, what: string): Value {
  if (value === null) throw new WireError(`A command lacks its ${what}`);
  return value;
}

/** One destination, or the parts of a composite one. */
export function destinationsOf(wire: WireDestination | null): Destination[] {
  if (wire === null) throw new RefusalError("invalid-destination", "No destination was given");
  let destinations = parsedDestinations.get(wire);
  if (destinations === undefined) {
    destinations = destinationsIn(wire.name ?? "", wire.kind);
    parsedDestinations.set(wire, destinations);
  }
  return destinations;
}

export function toWireDestination(destination: Destination): WireDestination {
  let wire = wireDestinations.get(destination);
  if (wire === undefined) {
    wire = { kind: destination.kind, name: destination.name } as WireDestination;
    wireDestinations.set(destination, wire);
  }
  return wire;
}

export function toWireDestinations(destinations: readonly Destination[]): WireDestination {
  const [first] = destinations;
  if (destinations.length === 1) return toWireDestination(first);
  const names = destinations.map((each) => (each.kind === first.kind ? each.name : each.key));
  return { kind: first.kind, name: names.join(",") } as WireDestination;
}

/** As the client prints it. With a colon and a sequence number, it makes a JMSMessageID. */
export function producerName(id: Wire<"producerId">): string {
  // The same string each time spares every later look-up by name the work of hashing it.
  if (lastProducer?.id !== id) lastProducer = { id, name: `${id.connectionId}:${id.sessionId}:${id.value}` };
  return lastProducer.name;
}

/** Undefined if the name has another shape. */
export function parseProducerName(name: string): Wire<"producerId"> | undefined {
  const parts = PRODUCER_NAME.exec(name);
  if (parts === null) return undefined;
  return { kind: "producerId", connectionId: parts[1], sessionId: Number(parts[2]), value: Number(parts[3]) };
}
