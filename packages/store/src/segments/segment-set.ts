import type { Directory } from "../disk/directory.ts";
import type { DiskFile } from "../disk/disk.ts";
import { encodeFileHeader, FILE_HEADER_BYTES, LOG_START, type LogPoint, newSalt } from "../format/file-header.ts";

/**
 * A `log` holds batches, a `pack` the frames that compaction copied, and an `index` pages of the catalog. The spill
 * area has kinds of its own, which are never synced.
 */
export type SegmentKind = "log" | "pack" | "index" | "spill" | "spill-index";

export interface Segment {
  /** Never used twice in one store, whatever the kind. */
  readonly number: number;
  readonly kind: SegmentKind;
  length: number;
}

/** A segment that is being written. */
export interface OpenSegment {
  readonly segment: Segment;
  readonly file: DiskFile;
  readonly salt: number;
}

interface Reader {
  readonly opening: Promise<DiskFile>;
  users: number;
  /** The number of the last read that used it. */
  lastRead: number;
}

const NAME = /^(\d{10})\.(log|pack|index|spill|spill-index)$/;
const MAX_IDLE_READERS = 16;

export function segmentName({ number, kind }: Pick<Segment, "number" | "kind">): string {
  return `${String(number).padStart(10, "0")}.${kind}`;
}

export function parseSegmentName(name: string): Pick<Segment, "number" | "kind"> | undefined {
  const match = NAME.exec(name);
  return match === null ? undefined : { number: Number(match[1]), kind: match[2] as SegmentKind };
}

export function isSpillKind(kind: SegmentKind): boolean {
  return kind === "spill" || kind === "spill-index";
}

/** The segment files of one store: makes them, reads them through a few shared descriptors, and deletes them. */
export class SegmentSet {
  readonly directory: Directory;
  readonly storeId: string;
  #nextNumber: number;
  readonly #segments = new Map<number, Segment>();
  readonly #readers = new Map<number, Reader>();
  #readCount = 0;

  constructor(directory: Directory, storeId: string, segments: readonly Segment[] = [], nextNumber = 1) {
    this.directory = directory;
    this.storeId = storeId;
    this.#nextNumber = nextNumber;
    for (const segment of segments) this.#segments.set(segment.number, segment);
  }

  get nextNumber(): number {
    return this.#nextNumber;
  }

  get(number: number): Segment | undefined {
    return this.#segments.get(number);
  }

  all(): Segment[] {
    return [...this.#segments.values()];
  }

  pathOf(number: number): string {
    return this.directory.pathOf(this.#nameOf(number));
  }

  /** For a file that will be written later. */
  takeNumber(): number {
    return this.#nextNumber++;
  }

  /** Makes a segment that has only its header, and opens it. */
  async create(kind: SegmentKind, follows: LogPoint = LOG_START): Promise<OpenSegment> {
    const segment = { number: this.takeNumber(), kind, length: FILE_HEADER_BYTES };
    const salt = newSalt();
    const header = encodeFileHeader({ storeId: this.storeId, number: segment.number, salt, follows });
    await this.#make(segment, (file) => file.write(header, 0));
    const file = await this.directory.open(segmentName(segment), "update");
    this.#segments.set(segment.number, segment);
    return { segment, file, salt };
  }

  /** Makes a file that is whole once `fill` has written it, header and all. */
  async write(named: Pick<Segment, "number" | "kind">, fill: (file: DiskFile) => Promise<void>): Promise<void> {
    const segment = { ...named, length: 0 };
    await this.#make(segment, async (file) => {
      await fill(file);
      segment.length = await file.size();
    });
    this.#segments.set(segment.number, segment);
  }

  async read(number: number, offset: number, length: number): Promise<Buffer> {
    const reader = this.#readers.get(number) ?? {
      opening: this.directory.open(this.#nameOf(number), "read"),
      users: 0,
      lastRead: 0,
    };
    this.#readers.set(number, reader);
    reader.lastRead = ++this.#readCount;
    reader.users++;
    try {
      return await (await reader.opening).read(offset, length);
    } finally {
      reader.users--;
      if (this.#readers.size > MAX_IDLE_READERS) await this.#closeIdlestReader();
    }
  }

  /** Nobody may be reading it. */
  async remove(segment: Segment): Promise<void> {
    await this.#closeReader(segment.number);
    await this.directory.remove(segmentName(segment));
    this.#segments.delete(segment.number);
  }

  async closeReaders(): Promise<void> {
    for (const number of this.#readers.keys()) await this.#closeReader(number);
  }

  async #make(segment: Segment, fill: (file: DiskFile) => Promise<void>): Promise<void> {
    const name = segmentName(segment);
    if (!isSpillKind(segment.kind)) return this.directory.publish(name, fill);
    try {
      // A cleaner of temporary files may have taken the directory while it was empty.
      await this.directory.make();
      await this.directory.withFile(name, "create", fill);
    } catch (error) {
      await this.directory.remove(name);
      throw error;
    }
  }

  #nameOf(number: number): string {
    return segmentName(this.#segments.get(number) ?? { number, kind: "log" });
  }

  async #closeIdlestReader(): Promise<void> {
    let idlest: number | undefined;
    let oldestRead = Infinity;
    for (const [number, { users, lastRead }] of this.#readers) {
      if (users > 0 || lastRead > oldestRead) continue;
      idlest = number;
      oldestRead = lastRead;
    }
    if (idlest !== undefined) await this.#closeReader(idlest);
  }

  async #closeReader(number: number): Promise<void> {
    const reader = this.#readers.get(number);
    this.#readers.delete(number);
    // Whoever wanted the file has already been told if it failed to open.
    const file = await reader?.opening.catch(() => undefined);
    await file?.close();
  }
}
