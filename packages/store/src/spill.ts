import type { Log } from "@ferrymq/commands";
import { Catalog } from "./catalog/catalog.ts";
import type { Operation, Page, PageRequest, Store, StoreContents } from "./contract.ts";
import { Directory } from "./disk/directory.ts";
import { FreeSpace } from "./disk/free-space.ts";
import { nodeDisk } from "./disk/node-disk.ts";
import { Pauses, systemAlarms } from "./disk/pauses.ts";
import { ignoreMissing, isOutOfSpace } from "./errors.ts";
import { BATCH_HEADER_BYTES, BatchKind, type BatchStamp } from "./format/batch-header.ts";
import { BatchWriter } from "./format/batch-writer.ts";
import { StoredMessageCodec } from "./format/message-codec.ts";
import { OperationApplier } from "./format/operations.ts";
import { type FileStoreOptions, segmentBytesOf } from "./options.ts";
import { Compactor } from "./segments/compaction.ts";
import { Housekeeper } from "./segments/housekeeper.ts";
import { PageReader } from "./segments/page-reader.ts";
import { type OpenSegment, parseSegmentName, type Segment, SegmentSet } from "./segments/segment-set.ts";
import { newStoreId } from "./store-id.ts";

/** Nothing replays a spilled batch, so none needs a position. */
const STAMP: BatchStamp = { kind: BatchKind.operations, epoch: 0, position: 0, syncedPosition: 0 };

/** Room on disk for what need not survive a restart. It is never synced, and has no files while it holds nothing. */
export class Spill implements Store {
  readonly #log: Log;
  readonly #segmentBytes: number;
  readonly #catalog = new Catalog();
  readonly #applier = new OperationApplier(this.#catalog);
  readonly #pauses: Pauses;
  readonly #segments: SegmentSet;
  readonly #space: FreeSpace;
  readonly #writer: BatchWriter;
  readonly #reader: PageReader;
  readonly #compactor: Compactor;
  readonly #housekeeper: Housekeeper;
  #active: OpenSegment | undefined;
  /** Segments from this number on may still be written by commits. */
  #firstUnsealed = Infinity;
  #releasedAtLastRound = 0;
  #isOpen = false;
  #failure: unknown;

  constructor(options: FileStoreOptions) {
    const { log } = options;
    const directory = new Directory(options.disk ?? nodeDisk, options.directory);
    const pauses = new Pauses(options.clock ?? systemAlarms);
    const segments = new SegmentSet(directory, newStoreId());
    const codec = new StoredMessageCodec(segments.storeId);
    this.#log = log;
    this.#segmentBytes = segmentBytesOf(options);
    this.#pauses = pauses;
    this.#segments = segments;
    this.#space = new FreeSpace({ directory, log, pauses, ballastBytes: 0 });
    this.#writer = new BatchWriter(codec, (bytes, offset) => this.#write(bytes, offset));
    this.#reader = new PageReader(this.#catalog, segments, codec);
    this.#compactor = new Compactor({
      messages: this.#catalog.messages,
      segments,
      segmentBytes: this.#segmentBytes,
      kind: "spill",
      log,
      isStopping: () => pauses.isEnded,
    });
    this.#housekeeper = new Housekeeper(
      () => this.#reclaim(),
      pauses,
      (error) => this.#fail(error),
    );
  }

  get usedBytes(): number {
    return this.#catalog.usedBytes;
  }

  /** Space is no longer measured after a failure. A send must then reach `commit`, which stops the broker. */
  get isFull(): boolean {
    return this.#failure === undefined && this.#space.isLow;
  }

  async open(): Promise<StoreContents> {
    await this.#segments.directory.make();
    await this.#removeFiles();
    await this.#space.measure(0);
    this.#isOpen = true;
    void this.#housekeeper.keepRunning();
    return { id: this.#segments.storeId, records: new Map(), backlogs: new Map() };
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    if (this.#failure !== undefined) throw this.#failure;
    if (!this.#isOpen) throw new Error("The spill area is not open");
    try {
      await this.#append(operations);
    } catch (error) {
      this.#failure = error;
      throw error;
    }
    const { releasedBytes } = this.#catalog.messages;
    if (releasedBytes - this.#releasedAtLastRound >= this.#segmentBytes / 4) void this.#housekeeper.run();
  }

  read(request: PageRequest): Promise<Page> {
    return this.#isOpen ? this.#reader.read(request) : Promise.reject(new Error("The spill area is not open"));
  }

  /** Frees what disk it can now, rather than within a second. */
  tidy(): Promise<void> {
    return this.#housekeeper.run();
  }

  async close(): Promise<void> {
    this.#pauses.end();
    // Until it is opened, the directory may be another broker's.
    if (!this.#isOpen) return;
    this.#isOpen = false;
    await this.#housekeeper.settled();
    await this.#reader.drained();
    await this.#segments.closeReaders();
    await this.#seal();
    await this.#removeFiles();
  }

  async #append(operations: readonly Operation[]): Promise<void> {
    const stored = await this.#writer.encode(operations);
    if (this.#writer.hasMessages) {
      const { segment, salt } = await this.#activeSegment();
      const length = await this.#writer.finish(salt, STAMP);
      await this.#applier.apply(stored, segment.number, segment.length + BATCH_HEADER_BYTES);
      segment.length += length;
      this.#space.spend(length);
    } else {
      await this.#applier.apply(stored, 0, 0);
    }
    if (this.#active !== undefined && this.#isSpent(this.#active.segment)) await this.#seal();
  }

  #isSpent({ number, length }: Segment): boolean {
    if (length >= this.#segmentBytes || this.#catalog.messages.liveBytesIn(number) === 0) return true;
    return this.#space.isLow && this.#compactor.isWasteful(number, length);
  }

  async #write(bytes: Buffer, offsetInBatch: number): Promise<void> {
    const { segment, file } = await this.#activeSegment();
    await this.#space.insist(() => file.write(bytes, segment.length + offsetInBatch));
  }

  async #activeSegment(): Promise<OpenSegment> {
    if (this.#active === undefined) {
      this.#firstUnsealed = this.#segments.nextNumber;
      this.#active = await this.#space.insist(async () => {
        // A cleaner of temporary files may have taken the directory while it was empty.
        await this.#segments.directory.make();
        return this.#segments.create("spill");
      });
    }
    return this.#active;
  }

  async #seal(): Promise<void> {
    const file = this.#active?.file;
    this.#active = undefined;
    await file?.close();
    this.#firstUnsealed = Infinity;
  }

  async #reclaim(): Promise<boolean> {
    const { messages } = this.#catalog;
    this.#releasedAtLastRound = messages.releasedBytes;
    const active = this.#active?.segment;
    const sealed = this.#segments
      .all()
      .filter((segment) => (active === undefined ? segment.number < this.#firstUnsealed : segment !== active));
    const dead = sealed.filter((segment) => messages.liveBytesIn(segment.number) === 0);
    await this.#reader.settled();
    for (const segment of dead) await this.#segments.remove(segment);
    await this.#space.measure(0).catch(ignoreMissing);
    if (dead.length > 0) return true;

    const { sparse } = this.#compactor.plan(sealed, this.#space);
    try {
      await this.#compactor.empty(this.#compactor.firstHolding(sparse, this.#segmentBytes / 2));
      return sparse.length > 0;
    } catch (error) {
      if (isOutOfSpace(error)) return false;
      throw error;
    }
  }

  async #removeFiles(): Promise<void> {
    const { directory } = this.#segments;
    for (const name of (await directory.list().catch(ignoreMissing)) ?? []) {
      if (parseSegmentName(name)?.kind === "spill") await directory.remove(name);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    this.#log.error({ err: error, directory: this.#segments.directory.path }, "The spill area has failed");
  }
}
