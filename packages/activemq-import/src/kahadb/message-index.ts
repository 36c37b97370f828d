import type { ByteReader } from "@ferrymq/openwire/stored-form";
import { ImportError } from "../problems.ts";
import { readSubscription } from "./commands.ts";
import type { Location } from "./journal.ts";
import { merge } from "./merge.ts";
import type { PageFile } from "./page-file.ts";
import { Fields } from "./protobuf.ts";
import { SequenceSet } from "./sequence-set.ts";
import { readFlag, readList, readLocation, readLong, readOptional, readText, Tree } from "./trees.ts";

/** ActiveMQ 5.9 to 5.11 write 5; 6 gave locations a size; 7 added statistics. */
const OLDEST_VERSION = 5;
const NEWEST_VERSION = 7;

/** A message in a queue or topic. Sequences are the destination's own, and give its order. */
export interface Entry {
  readonly sequence: number;
  readonly messageId: string;
  readonly location: Location;
}

export interface Subscription {
  /** In OpenWire. */
  readonly info: Buffer;
  /** Of the record that made it, or that last repeated it. */
  readonly location: Location;
  /** What it has not acknowledged. It may also hold sequences that no message has. */
  readonly pending: SequenceSet;
}

/** One queue or topic. Its messages stay on disk. */
export interface IndexedDestination {
  readonly subscriptions: Map<string, Subscription>;
  sequenceOf(messageId: string): number | undefined;
  /** In order of sequence. */
  entries(): Iterable<Entry>;
}

export interface MessageIndex {
  readonly destinations: ReadonlyMap<string, IndexedDestination>;
  /** The index holds the effect of this record and all before it, and perhaps of later ones. */
  readonly lastApplied: Location | undefined;
  /** Transactions are not in the index until they commit. */
  readonly oldestOpenTransaction: Location | undefined;
}

/** Throws an `IndexDamage`, and so may what it returns. */
export function readMessageIndex(pages: PageFile, directory: string): MessageIndex {
  const { root, version, ...positions } = pages.read(0, readMetadata);
  if (version < 1 || version > 100) throw pages.damageAt(0);
  if (version > NEWEST_VERSION) {
    throw new ImportError(
      `The KahaDB in ${directory} has version ${version}, and this FerryMQ reads up to ${NEWEST_VERSION}`,
    );
  }
  if (version < OLDEST_VERSION) {
    throw new ImportError(
      `The KahaDB in ${directory} is from before ActiveMQ 5.9. Start and stop a later one on it first`,
    );
  }
  const roots = new Tree(pages, root, readText, (input) => readRoots(input, version));
  const destinations = new Map<string, IndexedDestination>();
  for (const [key, each] of roots.entries()) destinations.set(key, destinationAt(pages, each, version));
  return { destinations, ...positions };
}

function readMetadata(input: ByteReader): Omit<MessageIndex, "destinations"> & { root: number; version: number } {
  const [_state, root] = [input.int32(), input.int64()];
  const lastApplied = readOptional(input, readLocation);
  const oldestOpenTransaction = readOptional(input, readLocation);
  if (input.remaining > 0) readOptional(input, readLocation);
  return { root, lastApplied, oldestOpenTransaction, version: input.remaining > 0 ? input.int32() : 1 };
}

/** The first pages of one destination's structures. */
interface Roots {
  /** Messages of the default, lower and higher priorities, which share one series of sequences. */
  readonly orders: readonly number[];
  readonly messageIds: number;
  readonly topic?: { readonly subscriptions: number; readonly pending: number; readonly locations: number };
}

function readRoots(input: ByteReader, version: number): Roots {
  const [usual, _locations, messageIds] = [input.int64(), input.int64(), input.int64()];
  const topic = readOptional(input, () => {
    const [subscriptions, _lastAcknowledged] = [input.int64(), input.int64()];
    return { subscriptions, pending: input.int64(), locations: input.int64() };
  });
  const orders = [usual, input.int64(), input.int64()];
  if (version >= 7) input.int64();
  return { orders, messageIds, topic };
}

function destinationAt(pages: PageFile, { orders, messageIds, topic }: Roots, version: number): IndexedDestination {
  const readKeys = (input: ByteReader): Omit<Entry, "sequence"> => {
    const keys = { messageId: readText(input), location: readLocation(input) };
    if (version >= 6) input.int32();
    return keys;
  };
  function* entriesAt(root: number): Generator<Entry> {
    for (const [sequence, { messageId, location }] of new Tree(pages, root, readLong, readKeys).entries()) {
      yield { sequence, messageId, location };
    }
  }
  const sequences = new Tree(pages, messageIds, readText, readLong);
  return {
    subscriptions: topic === undefined ? new Map() : readSubscriptions(pages, topic),
    sequenceOf: (messageId) => sequences.get(messageId),
    entries: () => merge(orders.map(entriesAt), (first, second) => first.sequence - second.sequence),
  };
}

function readSubscriptions(pages: PageFile, roots: NonNullable<Roots["topic"]>): Map<string, Subscription> {
  const pending = readList(pages, roots.pending, readSequenceSet);
  const locations = readList(pages, roots.locations, readLocation);
  const commands = new Tree(pages, roots.subscriptions, readText, (input, bytes) => {
    const start = bytes.length - input.remaining;
    const fields = Fields.framed(bytes, start);
    input.bytes(fields.end - start);
    return readSubscription(fields);
  });
  const subscriptions = new Map<string, Subscription>();
  for (const [key, { info }] of commands.entries()) {
    if (info === undefined) throw pages.damageAt(roots.subscriptions);
    const location = locations.get(key) ?? { file: 0, offset: 0 };
    subscriptions.set(key, { info, location, pending: pending.get(key) ?? new SequenceSet() });
  }
  return subscriptions;
}

function readSequenceSet(input: ByteReader): SequenceSet {
  const set = new SequenceSet();
  for (let left = input.int32(); left > 0; left--) {
    if (readFlag(input)) set.append(input.int64(), input.int64());
    else set.append(input.int64());
  }
  return set;
}
