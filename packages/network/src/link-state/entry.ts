import { Destination } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import { type Entry, parseEntry } from "../wire/entries.ts";
import { compileInterest } from "../wire/fields.ts";
import { Edge } from "./edge.ts";

/** Topic subscriptions are most of a large table, so only this much of one is kept beside its JSON. */
interface TopicValue {
  readonly kind: "topic";
  readonly durable: boolean;
}

const DURABLE_TOPIC: TopicValue = { kind: "topic", durable: true };
const PLAIN_TOPIC: TopicValue = { kind: "topic", durable: false };

type Value = Exclude<Entry, { readonly kind: "topic" }> | TopicValue;
export type EntryKind = Value["kind"];

/** An entry of a broker's advertisement, parsed for use. */
export interface TableEntry<Kind extends EntryKind = EntryKind> {
  readonly brokerId: string;
  readonly json: string;
  readonly value: Value & { readonly kind: Kind };
  /** How many equal ones the broker has. 0 once it is withdrawn. */
  count: number;
  /** Whether look-ups find it. */
  isIndexed: boolean;
  /** The number of the last comparison that found it in an update. */
  seenIn: number;
  /** A topic subscription lets go of it once it is indexed. */
  destination: Destination | undefined;
  readonly selector: Selector | undefined;
  readonly edge: Edge | undefined;
}

/** Throws on an entry that could not be used later, so that it fails here, and not in the middle of the core's work. */
export function toTableEntry(brokerId: string, json: string): TableEntry {
  const entry = parseEntry(json);
  const interest = "destination" in entry ? compileInterest(entry) : undefined;
  const edge = entry.kind === "edge" && entry.to !== undefined ? new Edge(brokerId, entry) : undefined;
  if (entry.kind !== "topic") return newEntry(brokerId, json, entry, interest, edge);
  return newEntry(brokerId, json, entry.durable ? DURABLE_TOPIC : PLAIN_TOPIC, interest);
}

/** A broker never looks up its own topic subscriptions, so it does not parse them. */
export function toOwnTableEntry(brokerId: string, json: string): TableEntry {
  return isOfKind(json, 0, "topic") ? newEntry(brokerId, json, PLAIN_TOPIC) : toTableEntry(brokerId, json);
}

function newEntry(
  brokerId: string,
  json: string,
  value: Value,
  interest?: Pick<TableEntry, "destination" | "selector">,
  edge?: Edge,
): TableEntry {
  const { destination, selector } = interest ?? {};
  return { brokerId, json, value, count: 0, isIndexed: false, seenIn: 0, destination, selector, edge };
}

const OPENINGS = { topic: '{"kind":"topic",', queue: '{"kind":"queue",', client: '{"kind":"client",' };

/** Tells, without parsing, the kind of the JSON that starts at `offset`. It may wrongly say no, and never yes. */
export function isOfKind(text: string, offset: number, kind: keyof typeof OPENINGS): boolean {
  return text.startsWith(OPENINGS[kind], offset);
}

export function destinationOf({ destination, json }: TableEntry): Destination {
  return destination ?? Destination.parse(JSON.parse(json).destination);
}

/** Whether it still counts after its broker has been away for long. */
export function isLasting({ value }: TableEntry): boolean {
  if (value.kind === "topic") return value.durable;
  if (value.kind === "group") return value.plan.durable;
  return value.kind !== "temporary" && value.kind !== "queue" && value.kind !== "group-member";
}

/** Whether it describes its broker as a whole, and not what some client wants. A broker has few such entries. */
export function isAboutBroker({ value: { kind } }: TableEntry): boolean {
  return kind === "edge" || kind === "broker" || kind === "moves" || kind === "stalled";
}
