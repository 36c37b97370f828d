import { existsSync } from "node:fs";
import { ByteReader, WireError } from "@ferrymq/openwire/stored-form";
import { FormatError } from "../problems.ts";
import { adler32 } from "./adler32.ts";
import { BlockFile } from "./block-file.ts";

/** Two copies of the file's settings, as Java properties. The redo file has a header of the same size. */
const HEADER_BYTES = 4096;
/** A type, a transaction's number, the next page or this one's length, and an unused checksum. */
const PAGE_HEADER_BYTES = 21;
const NEXT_OFFSET = 9;
const PageType = { part: 1, end: 2 } as const;

/** Pages have no checksums, so damage shows only as something that makes no sense. */
export class IndexDamage extends Error {
  override readonly name = "IndexDamage";
  readonly where: string;

  constructor(path: string, offset: number, problem: string) {
    super(problem);
    this.where = `${path}, offset ${offset}`;
  }
}

/** KahaDB's index file. A value that is longer than a page goes on in a chain of them. */
export class PageFile {
  readonly wasClosedCleanly: boolean;
  readonly #file: BlockFile;
  readonly #pageBytes: number;
  /** After a crash: the last write's pages, which may not all have reached the file. */
  readonly #redone = new Map<number, number>();
  readonly #redo: BlockFile | undefined;

  /** Undefined if there is no such file, or it is empty. Throws an `IndexDamage`. */
  static open(pathWithoutSuffix: string): PageFile | undefined {
    const file = existsSync(`${pathWithoutSuffix}.data`) ? new BlockFile(`${pathWithoutSuffix}.data`) : undefined;
    return file === undefined || file.size === 0 ? undefined : new PageFile(file, `${pathWithoutSuffix}.redo`);
  }

  private constructor(file: BlockFile, redoPath: string) {
    const header = file.read(0, HEADER_BYTES).toString("latin1");
    file.close();
    this.#file = file;
    this.#pageBytes = Number(/^pageSize=(\d+)/m.exec(header)?.[1] ?? 0);
    if (this.#pageBytes <= PAGE_HEADER_BYTES) throw new IndexDamage(file.path, 0, "the index's header is damaged");
    this.wasClosedCleanly = !/^cleanShutdown=false/m.test(header);
    if (this.wasClosedCleanly || !existsSync(redoPath)) return;
    this.#redo = new BlockFile(redoPath);
    this.#findRedonePages(this.#redo);
  }

  get pageCount(): number {
    return Math.ceil(this.#file.size / this.#pageBytes) + this.#redone.size;
  }

  /** Reads the value that begins on a page. Throws an `IndexDamage`. */
  read<Value>(page: number, parse: (input: ByteReader, bytes: Buffer) => Value): Value {
    try {
      const bytes = this.#chainFrom(page);
      return parse(new ByteReader(bytes), bytes);
    } catch (error) {
      if (error instanceof WireError || error instanceof FormatError) throw this.damageAt(page);
      throw error;
    }
  }

  damageAt(page: number): IndexDamage {
    return new IndexDamage(this.#file.path, this.#offsetOf(page), "a page of the index is damaged");
  }

  /** It can still be read afterwards. */
  close(): void {
    this.#file.close();
    this.#redo?.close();
  }

  #offsetOf(page: number): number {
    return HEADER_BYTES + page * this.#pageBytes;
  }

  #chainFrom(first: number): Buffer {
    const parts: Buffer[] = [];
    for (let page = first; parts.length <= this.pageCount; ) {
      const bytes = this.#page(page);
      const next = new ByteReader(bytes, NEXT_OFFSET).int64();
      if (bytes[0] === PageType.end) return Buffer.concat([...parts, bytes.subarray(PAGE_HEADER_BYTES, next)]);
      if (bytes[0] !== PageType.part) break;
      parts.push(bytes.subarray(PAGE_HEADER_BYTES));
      page = next;
    }
    throw new FormatError("a page is free, or its chain has no end");
  }

  #page(page: number): Buffer {
    if (page < 0 || page > this.pageCount) throw new FormatError("there is no such page");
    const redoneAt = this.#redone.get(page);
    if (redoneAt === undefined) return this.#file.read(this.#offsetOf(page), this.#pageBytes);
    return (this.#redo as BlockFile).read(redoneAt, this.#pageBytes);
  }

  /** Pages go to the redo file first. If its checksum fails, that write never reached the index either. */
  #findRedonePages(redo: BlockFile): void {
    if (redo.size < HEADER_BYTES) return;
    const header = new ByteReader(redo.read(8, 12));
    const [expected, count] = [header.int64(), header.int32()];
    const stride = 8 + this.#pageBytes;
    if (HEADER_BYTES + count * stride > redo.size) return;
    let checksum = 1;
    for (let index = 0; index < count; index++) {
      const offset = HEADER_BYTES + index * stride;
      const entry = redo.read(offset, stride);
      this.#redone.set(new ByteReader(entry).int64(), offset + 8);
      checksum = adler32(entry.subarray(8), checksum);
    }
    if (checksum !== expected) this.#redone.clear();
  }
}
