import { type Connection, Destination, type DestinationKind, NO_REF, splitAddress } from "@ferrymq/commands";
import type { Frame } from "./frame.ts";
import { Header } from "./headers.ts";
import { ProtocolError } from "./syntax.ts";

const PREFIXES: Record<DestinationKind, string> = {
  queue: "/queue/",
  topic: "/topic/",
  "temp-queue": "/remote-temp-queue/",
  "temp-topic": "/remote-temp-topic/",
};
const KINDS = Object.keys(PREFIXES) as DestinationKind[];

/** How `/temp-queue/x` and `/temp-topic/x`, a connection's names for its own, start. */
export const OWN_TEMPORARY_PREFIX = "/temp-";

const MAX_TEMPORARY_NAME_LENGTH = 1024;
const MAX_CACHED_DESTINATIONS = 16_384;
const MAX_CACHED_LIST_LENGTH = 512;

/** The destinations that recent headers named. All connections share it, and it starts afresh when it is full. */
class RecentLists {
  readonly #lists = new Map<string, readonly Destination[]>();
  #destinationCount = 0;

  get(text: string): readonly Destination[] | undefined {
    return this.#lists.get(text);
  }

  add(text: string, list: readonly Destination[]): void {
    if (this.#lists.has(text)) return;
    if (this.#destinationCount >= MAX_CACHED_DESTINATIONS) {
      this.#lists.clear();
      this.#destinationCount = 0;
    }
    this.#lists.set(text, list);
    this.#destinationCount += list.length;
  }
}

const recentLists = new RecentLists();

/** The name that means the same on every connection. */
export function publicName(destination: Destination): string {
  return PREFIXES[destination.kind] + destination.name;
}

/** Undefined for a name with no known prefix. */
export function readPublicName(name: string): Destination | undefined {
  const kind = KINDS.find((candidate) => name.startsWith(PREFIXES[candidate]));
  return kind === undefined ? undefined : Destination.named(kind, name.slice(PREFIXES[kind].length).trimStart());
}

/** Destination names as one connection spells them. */
export class DestinationNames {
  readonly #connection: Connection;
  #temporaryByOwnName: Map<string, Destination> | undefined;
  #ownNameByPublicName: Map<string, string> | undefined;
  #lastRaw: string | undefined;
  #lastList: readonly Destination[] = [];

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  get ownsTemporaries(): boolean {
    return this.#temporaryByOwnName !== undefined;
  }

  /** The frame's `destination`. A producer mostly repeats the last one, which a comparison of bytes finds. */
  ofFrame(frame: Frame): readonly Destination[] {
    if (this.#lastRaw !== undefined && frame.valueIs(Header.destination, this.#lastRaw)) return this.#lastList;
    const text = frame.requiredText(Header.destination);
    const list = recentLists.get(text) ?? splitAddress(text).names.map((name) => this.#read(name));
    if (text.length <= MAX_CACHED_LIST_LENGTH) {
      if (!text.includes(OWN_TEMPORARY_PREFIX)) recentLists.add(text, list);
      this.#lastRaw = frame.raw(Header.destination);
      this.#lastList = list;
    }
    return list;
  }

  /** A name that others can use, for one that may be this connection's own. */
  toPublic(name: string): string {
    const temporary = this.#ownTemporary(name.split("?", 1)[0].trim());
    return temporary === undefined ? name : publicName(temporary);
  }

  toOwn(name: string): string {
    return this.#ownNameByPublicName?.get(name) ?? name;
  }

  #read(name: string): Destination {
    return this.#ownTemporary(name) ?? readPublicName(name) ?? Destination.named("queue", name);
  }

  /** The first mention makes it. */
  #ownTemporary(name: string): Destination | undefined {
    if (!name.startsWith("/temp-queue/") && !name.startsWith("/temp-topic/")) return undefined;
    this.#temporaryByOwnName ??= new Map();
    this.#ownNameByPublicName ??= new Map();
    let destination = this.#temporaryByOwnName.get(name);
    if (destination === undefined) {
      if (name.length > MAX_TEMPORARY_NAME_LENGTH) {
        throw new ProtocolError(`The name of a temporary destination may have ${MAX_TEMPORARY_NAME_LENGTH} characters`);
      }
      const kind = name.startsWith("/temp-queue/") ? "temp-queue" : "temp-topic";
      destination = Destination.named(kind, `${this.#connection.id}:${this.#temporaryByOwnName.size + 1}`);
      this.#temporaryByOwnName.set(name, destination);
      this.#ownNameByPublicName.set(publicName(destination), name);
      this.#connection.submit({ kind: "createDestination", ref: NO_REF, destination });
    }
    return destination;
  }
}
