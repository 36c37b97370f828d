import { readdirSync } from "node:fs";
import { join } from "node:path";
import { FormatError, type Problems } from "../problems.ts";
import { BATCH_HEADER_BYTES, checkBatches, DATA_RECORD, type Flaw, RECORD_HEADER_BYTES } from "./batches.ts";
import { BlockFile } from "./block-file.ts";
import { CommandType } from "./commands.ts";

const FILE_NAME = /^db-(\d+)\.log$/;

export interface Location {
  readonly file: number;
  readonly offset: number;
}

export interface JournalRecord {
  readonly location: Location;
  readonly data: Buffer;
}

interface JournalFile {
  readonly bytes: BlockFile;
  end: number;
  flaws: readonly Flaw[];
}

export function compareLocations(first: Location, second: Location): number {
  return first.file - second.file || first.offset - second.offset;
}

export function journalFilesIn(directory: string): { number: number; path: string }[] {
  const names = readdirSync(directory).filter((name) => FILE_NAME.test(name));
  const files = names.map((name) => ({ number: Number(FILE_NAME.exec(name)?.[1]), path: join(directory, name) }));
  return files.sort((first, second) => first.number - second.number);
}

/** The numbered files of one KahaDB, scheduler or transaction store. */
export class Journal {
  readonly directory: string;
  readonly #problems: Problems;
  /** In order of number. */
  readonly #files = new Map<number, JournalFile>();
  readonly #missingFiles = new Set<number>();
  #open: BlockFile | undefined;
  /** After a crash, the file that was being written. What is missing from its end was never synced. */
  #interrupted: number | undefined;

  constructor(directory: string, problems: Problems) {
    this.directory = directory;
    this.#problems = problems;
    for (const { number, path } of journalFilesIn(directory)) {
      this.#files.set(number, { bytes: new BlockFile(path), end: 0, flaws: [] });
    }
  }

  /** Reads every file through, and reports its damage. It comes before any other use. */
  check(wasStoppedCleanly: boolean, onChecked: (bytes: number) => void): void {
    for (const file of this.#files.values()) {
      Object.assign(file, checkBatches(this.#use(file)));
      onChecked(file.bytes.size);
    }
    if (!wasStoppedCleanly) this.#interrupted = [...this.#files].findLast(([, file]) => this.#takesWrites(file))?.[0];
    for (const [number, { flaws }] of this.#files) {
      for (const { offset, next, problem } of flaws) {
        const where = this.describe({ file: number, offset });
        const isTorn = next === undefined && this.#isUnsynced({ file: number, offset });
        if (isTorn) this.#problems.note(`${where}: ActiveMQ did not finish this last write, which is left out`);
        else this.#problems.report(where, problem);
      }
    }
  }

  hasFile(number: number): boolean {
    return this.#files.has(number);
  }

  describe({ file, offset }: Location): string {
    return `${this.#files.get(file)?.bytes.path ?? this.#pathOf(file)}, offset ${offset}`;
  }

  /** Every sound record from there on, or from the start. */
  *records(from: Location = { file: 0, offset: 0 }): Generator<JournalRecord> {
    for (const [number, file] of this.#files) {
      if (number < from.file) continue;
      for (let offset = number === from.file ? from.offset : 0; offset < file.end; ) {
        const flaw = flawAt(file, offset);
        if (flaw !== undefined) {
          offset = flaw.next ?? file.end;
          continue;
        }
        const { type, data } = this.#recordAt(file, offset);
        if (type === DATA_RECORD) yield { location: { file: number, offset }, data };
        offset += RECORD_HEADER_BYTES + data.length;
      }
    }
  }

  /** Whether a live message's record is there to be read. If not, that is reported and counted. */
  holdsMessage(location: Location): boolean {
    const file = this.#files.get(location.file);
    if (file !== undefined && location.offset < file.end && flawAt(file, location.offset) === undefined) return true;
    // The index may be written ahead of the journal.
    if (this.#isUnsynced(location)) return false;

    if (file === undefined && !this.#missingFiles.has(location.file)) {
      this.#missingFiles.add(location.file);
      this.#problems.report(this.#pathOf(location.file), "the file is missing, and held messages");
    } else if (file !== undefined && flawAt(file, location.offset) === undefined) {
      this.#problems.report(this.describe(location), "the file ends before this message");
    }
    this.#problems.lostMessages++;
    return false;
  }

  /** Throws a `FormatError` if no record begins there. */
  read({ file, offset }: Location): Buffer {
    const { type, data } = this.#recordAt(this.#files.get(file) as JournalFile, offset);
    if (type !== DATA_RECORD) throw new FormatError("no record begins there");
    return data;
  }

  /** It can still be read afterwards. */
  close(): void {
    this.#open?.close();
  }

  #pathOf(number: number): string {
    return join(this.directory, `db-${number}.log`);
  }

  #use({ bytes }: JournalFile): BlockFile {
    if (bytes !== this.#open) this.close();
    this.#open = bytes;
    return bytes;
  }

  #recordAt(file: JournalFile, offset: number): { type: number; data: Buffer } {
    const bytes = this.#use(file);
    const header = bytes.read(offset, RECORD_HEADER_BYTES);
    const size = offset < 0 || header.length < RECORD_HEADER_BYTES ? 0 : header.readUInt32BE(0);
    if (size < RECORD_HEADER_BYTES || offset + size > file.end) throw new FormatError("no record begins there");
    return { type: header[4], data: bytes.read(offset, size).subarray(RECORD_HEADER_BYTES) };
  }

  /** A file that is made ahead of time, or for old acknowledgements, may have a higher number than the one in use. */
  #takesWrites(file: JournalFile): boolean {
    const [firstCommand] = this.#use(file).read(BATCH_HEADER_BYTES + RECORD_HEADER_BYTES, 1);
    return file.end > 0 && firstCommand !== CommandType.rewrittenFile;
  }

  #isUnsynced({ file, offset }: Location): boolean {
    const end = this.#files.get(file)?.end;
    return this.#interrupted !== undefined && file >= this.#interrupted && end !== undefined && offset >= end;
  }
}

function flawAt({ flaws }: JournalFile, offset: number): Flaw | undefined {
  return flaws.find((flaw) => flaw.offset <= offset && offset < (flaw.next ?? Infinity));
}
