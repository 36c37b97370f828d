import { close, fdatasync, fstat, ftruncate, open, read, readFileSync, type StatsFs, write, writeSync } from "node:fs";
import { mkdir, readdir, rename, rm, statfs } from "node:fs/promises";
import { dirname, resolve, toNamespacedPath } from "node:path";
import { promisify } from "node:util";
import { RunningCalls } from "../running-calls.ts";
import type { Disk, DiskFile, DiskSpace, OpenMode } from "./disk.ts";
import { tryLockFile } from "./file-lock.ts";
import { syncDirectory, whenNotInUse } from "./file-names.ts";

const FLAGS: Record<OpenMode, string> = { read: "r", update: "r+", create: "w+" };

const MAX_CALL_BYTES = 1024 ** 3;
/** In place of a descriptor, so that a late call fails instead of reaching the next file that gets the number. */
const CLOSED = -1;

/** Linux's `FUSE_SUPER_MAGIC`, which virtiofs has too. */
const FUSE_TYPE = 0x65735546;
const USUAL_BLOCK_BYTES = 4096;

// A `FileHandle` is slow to make. Each of its calls allocates array buffers, which can cost milliseconds while V8 is marking.
const openFile = promisify(open);
const closeFile = promisify(close);
const statFile = promisify(fstat);
const truncateFile = promisify(ftruncate);
const readAt = promisify(read);
const writeAt = promisify(write);
const syncData = promisify(fdatasync);

class NodeFile implements DiskFile {
  #descriptor: number;
  readonly #calls = new RunningCalls();

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
  }

  async size(): Promise<number> {
    return (await this.#calls.add(statFile(this.#descriptor))).size;
  }

  async read(offset: number, length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    for (let done = 0; done < length; ) {
      const wanted = Math.min(length - done, MAX_CALL_BYTES);
      const { bytesRead } = await this.#calls.add(readAt(this.#descriptor, bytes, done, wanted, offset + done));
      if (bytesRead === 0) return bytes.subarray(0, done);
      done += bytesRead;
    }
    return bytes;
  }

  async write(bytes: Buffer, offset: number, isUrgent = false): Promise<void> {
    for (let done = 0; done < bytes.length; ) {
      const wanted = Math.min(bytes.length - done, MAX_CALL_BYTES);
      if (isUrgent) done += writeSync(this.#descriptor, bytes, done, wanted, offset + done);
      else done += (await this.#calls.add(writeAt(this.#descriptor, bytes, done, wanted, offset + done))).bytesWritten;
    }
  }

  truncate(length: number): Promise<void> {
    return this.#calls.add(truncateFile(this.#descriptor, length));
  }

  sync(): Promise<void> {
    return this.#calls.add(syncData(this.#descriptor));
  }

  /** A call that is still queued would otherwise reach whichever file gets this descriptor next. */
  async close(): Promise<void> {
    // Not `drained`: another call could start between its last look and the next line.
    while (this.#calls.count > 0) await this.#calls.settled();
    const descriptor = this.#descriptor;
    this.#descriptor = CLOSED;
    if (descriptor !== CLOSED) await closeFile(descriptor);
  }
}

/**
 * The counts are in units of `frsize`, which Node does not give. That is `bsize` too, except on FUSE, where `bsize`
 * may be a transfer size 256 times as large. Too small a unit is the safe mistake: it costs a tenth of the disk.
 */
export function spaceOf({ type, bsize, bavail, blocks }: StatsFs): DiskSpace {
  const unit = type === FUSE_TYPE ? Math.min(bsize, USUAL_BLOCK_BYTES) : bsize;
  return { freeBytes: bavail * unit, totalBytes: blocks * unit };
}

/** The real file system. Messages are private, so other users get no access to what it creates. */
export const nodeDisk: Disk = {
  async makeDirectory(directory) {
    const firstMade = await mkdir(directory, { recursive: true, mode: 0o750 });
    if (firstMade === undefined) return;
    // On Windows, some releases of Node give that path in its long form.
    const [first, last] = [firstMade, directory].map((path) => toNamespacedPath(resolve(path)));
    for (let made = last; made.length >= first.length; made = dirname(made)) {
      await syncDirectory(dirname(made));
    }
  },
  list: (directory) => readdir(directory),
  syncDirectory,
  space: async (directory) => spaceOf(await statfs(directory)),
  open: async (path, mode) => new NodeFile(await whenNotInUse(() => openFile(path, FLAGS[mode], 0o640))),
  readSmall: async (path) => readFileSync(path),
  rename: (from, to) => whenNotInUse(() => rename(from, to)),
  remove: (path) => whenNotInUse(() => rm(path, { force: true })),
  tryLock: tryLockFile,
};
