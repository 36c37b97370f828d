import { join } from "node:path";
import type { Disk, DiskFile, DiskLock, DiskSpace, OpenMode } from "./disk.ts";

export const UNFINISHED_SUFFIX = ".tmp";

const COPY_PIECE_BYTES = 4 * 1024 * 1024;

/** Keeps a master that has been replaced from changing a directory that it shares. */
export interface Fence {
  /** Unique to one master, and part of the name of each file that it has not finished. */
  readonly tag: string;
  /** Rejects if another master has taken over. */
  check(): Promise<void>;
}

/** One directory of a disk, with files known by name. */
export class Directory {
  readonly path: string;
  fence: Fence | undefined;
  readonly #disk: Disk;

  constructor(disk: Disk, path: string) {
    this.#disk = disk;
    this.path = path;
  }

  pathOf(name: string): string {
    return join(this.path, name);
  }

  make(): Promise<void> {
    return this.#disk.makeDirectory(this.path);
  }

  list(): Promise<string[]> {
    return this.#disk.list(this.path);
  }

  sync(): Promise<void> {
    return this.#disk.syncDirectory(this.path);
  }

  space(): Promise<DiskSpace> {
    return this.#disk.space(this.path);
  }

  tryLock(): Promise<DiskLock | undefined> {
    return this.#disk.tryLock(this.pathOf("lock"));
  }

  open(name: string, mode: OpenMode): Promise<DiskFile> {
    return this.#disk.open(this.pathOf(name), mode);
  }

  readSmall(name: string): Promise<Buffer> {
    return this.#disk.readSmall(this.pathOf(name));
  }

  async remove(name: string): Promise<void> {
    await this.fence?.check();
    return this.#disk.remove(this.pathOf(name));
  }

  async withFile<Result>(name: string, mode: OpenMode, use: (file: DiskFile) => Promise<Result>): Promise<Result> {
    const file = await this.open(name, mode);
    try {
      return await use(file);
    } finally {
      await file.close();
    }
  }

  /** After any crash, the name holds either what it held before or all that `fill` wrote. */
  async publish(name: string, fill: (file: DiskFile) => Promise<void>): Promise<void> {
    const unfinished = (this.fence === undefined ? name : `${name}~${this.fence.tag}`) + UNFINISHED_SUFFIX;
    try {
      await this.withFile(unfinished, "create", async (file) => {
        await fill(file);
        await durableSync(file.sync());
      });
      await this.fence?.check();
      await this.#disk.rename(this.pathOf(unfinished), this.pathOf(name));
    } catch (error) {
      await this.#disk.remove(this.pathOf(unfinished));
      await this.fence?.check();
      throw error;
    }
    await durableSync(this.sync());
  }

  /** Publishes a part of one file as another. */
  copy(from: string, offset: number, length: number, to: string): Promise<void> {
    return this.withFile(from, "read", (source) =>
      this.publish(to, (target) => copyBytes(source, offset, length, target, 0)),
    );
  }
}

/** Hides the error's code, so that a sync that found the disk full is not tried again as a write would be. */
export async function durableSync(syncing: Promise<void>): Promise<void> {
  try {
    await syncing;
  } catch (cause) {
    throw new Error(`The disk failed to sync: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

export async function copyBytes(
  source: DiskFile,
  sourceOffset: number,
  length: number,
  target: DiskFile,
  targetOffset: number,
): Promise<void> {
  for (let done = 0; done < length; done += COPY_PIECE_BYTES) {
    const bytes = await source.read(sourceOffset + done, Math.min(COPY_PIECE_BYTES, length - done));
    await target.write(bytes, targetOffset + done);
  }
}
