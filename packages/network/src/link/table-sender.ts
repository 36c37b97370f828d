import type { Job } from "../jobs.ts";
import type { Advertisement, Update } from "../link-state/advertisement.ts";
import type { LinkStateTable } from "../link-state/table.ts";
import type { WireUpdate } from "../wire/frames.ts";
import type { FramedConnection, FrameSource } from "./framed-connection.ts";

/** A part ends with the entry that takes it past this much JSON. */
const PART_CHARACTERS = 64 * 1024;

/** Sends a peer the advertisements that it lacks. It takes them in together, however many frames they need. */
export class TableSender {
  /** Whether the peer understands a change that comes in several frames. */
  takesParts = false;
  readonly #table: LinkStateTable;
  readonly #connection: FramedConnection;
  readonly #entriesPerPart: number;
  /** The version of each broker's advertisement that the peer has, or will have once it has read what was sent. */
  readonly #peerVersions = new Map<string, number>();

  constructor(table: LinkStateTable, connection: FramedConnection, entriesPerPart: number) {
    this.#table = table;
    this.#connection = connection;
    this.#entriesPerPart = entriesPerPart;
  }

  #peerVersionOf(brokerId: string): number {
    return this.#peerVersions.get(brokerId) ?? 0;
  }

  notePeerHas(brokerId: string, version: number): void {
    this.#peerVersions.set(brokerId, Math.max(version, this.#peerVersionOf(brokerId)));
  }

  /** The table must not change meanwhile. `copies` lets several links share the whole advertisements that they need. */
  *sendChanges(copies: Map<Advertisement, Update>): Job {
    const updates: Update[] = [];
    for (const advertisement of this.#table.advertisements.values()) {
      const { brokerId, lastUpdate, status, version } = advertisement;
      const peerVersion = this.#peerVersionOf(brokerId);
      if (peerVersion >= version || status === "forgotten") continue;
      if (lastUpdate?.from !== peerVersion && !copies.has(advertisement)) {
        copies.set(advertisement, yield* advertisement.copy());
      }
      updates.push(lastUpdate?.from === peerVersion ? lastUpdate : (copies.get(advertisement) as Update));
      this.notePeerHas(brokerId, version);
    }
    if (updates.length > 0) this.#send(updates);
  }

  #send(updates: readonly Update[]): void {
    const parts = this.#partsOf(updates);
    const first = parts.next().value as Part;
    if (first.isLast) this.#connection.send({ type: "adverts", updates: first.updates });
    else this.#connection.send(this.takesParts ? inFrames(first, parts) : inOneFrame(first, parts));
  }

  *#partsOf(updates: readonly Update[]): Generator<Part> {
    let part: WireUpdate[] = [];
    let [entryCount, characters] = [0, 0];
    for (const { brokerId, from, to, entries, counts } of updates) {
      let facts: unknown[] = [];
      part.push({ brokerId, from, to, facts });
      for (const [index, { json }] of entries.entries()) {
        if (entryCount >= this.#entriesPerPart || characters >= PART_CHARACTERS) {
          yield { updates: part, isLast: false };
          facts = [];
          part = [{ brokerId, from, to, facts }];
          [entryCount, characters] = [0, 0];
        }
        facts.push([json, counts[index]]);
        entryCount++;
        characters += json.length;
      }
    }
    yield { updates: part, isLast: true };
  }
}

/** Each part but the first begins by going on with the update that the one before ended with. */
interface Part {
  readonly updates: WireUpdate[];
  readonly isLast: boolean;
}

function* inFrames(first: Part, rest: Iterable<Part>): FrameSource {
  yield { type: "adverts", updates: first.updates, more: true };
  for (const { updates, isLast } of rest) yield { type: "adverts", updates, more: !isLast };
}

/** For a broker of the first release. The frame's text is still made a part at a time. */
function* inOneFrame(first: Part, rest: Iterable<Part>): FrameSource {
  const parts = [Buffer.from('{"type":"adverts","updates":[')];
  let open: { readonly brokerId: string; isEmpty: boolean } | undefined;
  const append = ({ facts, ...heading }: WireUpdate): void => {
    let text = "";
    if (heading.brokerId !== open?.brokerId) {
      text += `${open === undefined ? "" : "]},"}${JSON.stringify(heading).slice(0, -1)},"facts":[`;
      open = { brokerId: heading.brokerId, isEmpty: true };
    }
    if (facts.length > 0) text += (open.isEmpty ? "" : ",") + JSON.stringify(facts).slice(1, -1);
    open.isEmpty &&= facts.length === 0;
    parts.push(Buffer.from(text));
  };
  first.updates.forEach(append);
  for (const { updates } of rest) {
    yield undefined;
    updates.forEach(append);
  }
  yield { type: "encoded", parts: [...parts, Buffer.from("]}]}")] };
}
