import { randomBytes } from "node:crypto";
import type { Log } from "@ferrymq/commands";
import { isOutOfSpace } from "../errors.ts";
import type { Directory } from "./directory.ts";
import type { Sleeper } from "./sleeper.ts";

const MAX_RESERVE_BYTES = 512 * 1024 * 1024;
const RESERVED_SHARE = 0.1;
const RETRY_MS = 250;

export const RESERVE_FILE_NAME = "ballast";
/** Room for the batch that finds the disk full, and for the removals that then free some of it. */
const MAX_RESERVE_FILE_BYTES = 16 * 1024 * 1024;
const FILLER_BYTES = 256 * 1024;

export interface FreeSpaceOptions {
  readonly directory: Directory;
  readonly log: Log;
  readonly sleeper: Sleeper;
  readonly segmentBytes: number;
  /** Whether to keep a reserve file, which is deleted to make room when a write finds the disk full. */
  wantsReserveFile(): boolean;
}

/**
 * Knows when the disk is nearly full, and retries a write that does not fit. The file system's figure is only an
 * estimate: quotas and virtual disks make it too high. So after a write has failed, only a write proves there is room.
 */
export class FreeSpace {
  readonly #options: FreeSpaceOptions;
  readonly #reserveFileBytes: number;
  #freeBytes = Infinity;
  #reserveBytes = 0;
  #wasLow = false;
  #hasReserveFile = false;
  /** How often the disk was found full, and how many of those times came before the last proof of room. */
  #timesFull = 0;
  #timesFullAtProof = 0;

  constructor(options: FreeSpaceOptions) {
    this.#options = options;
    this.#reserveFileBytes = Math.min(MAX_RESERVE_FILE_BYTES, Math.ceil(options.segmentBytes / 2));
  }

  get freeBytes(): number {
    return this.#freeBytes;
  }

  /** What may still be written before space is low. */
  get usableBytes(): number {
    return this.isLow ? 0 : this.#freeBytes - this.#reserveBytes;
  }

  get isLow(): boolean {
    return this.#freeBytes < this.#reserveBytes || this.#needsProof;
  }

  /** Keeps the estimate current between measurements. */
  spend(bytes: number): void {
    this.#freeBytes -= bytes;
  }

  /** `neededBytes` is what maintenance must be able to write, on top of the usual reserve. */
  async measure(neededBytes: number): Promise<void> {
    const { freeBytes, totalBytes } = await this.#options.directory.space();
    // Some network file systems report no size at all.
    this.#freeBytes = totalBytes === 0 ? Infinity : freeBytes;
    this.#reserveBytes = Math.min(MAX_RESERVE_BYTES, totalBytes * RESERVED_SHARE) + neededBytes;
    if (this.#needsProof && this.#freeBytes >= this.#reserveBytes) await this.#proveRoom();
    await this.#updateReserveFile();
    this.#logChange();
  }

  /** Repeats a write until the disk has room for it, or the store closes. */
  async retryWhileFull<Result>(write: () => Promise<Result>): Promise<Result> {
    const { directory, log, sleeper } = this.#options;
    for (let failures = 0; ; failures++) {
      try {
        return await write();
      } catch (error) {
        if (!isOutOfSpace(error)) throw error;
        if (failures === 1) log.error({ directory: directory.path }, "The disk is full: waiting for space");
        await this.noteFull();
        if (failures > 0 && !(await sleeper.sleep(RETRY_MS))) throw error;
      }
    }
  }

  /** A write has found the disk full. */
  async noteFull(): Promise<void> {
    this.#timesFull++;
    this.#freeBytes = 0;
    await this.#removeReserveFile();
  }

  get #needsProof(): boolean {
    return this.#timesFull > this.#timesFullAtProof;
  }

  /** Tries to write the reserve file twice over, so that sends resume only if there is room for it and for them. */
  async #proveRoom(): Promise<void> {
    const timesFull = this.#timesFull;
    const wanted = Math.min(2 * this.#reserveFileBytes, Math.floor(this.#freeBytes / 2));
    const written = await this.#fillReserveFile(wanted);
    await this.#removeReserveFile();
    if (written === wanted) this.#timesFullAtProof = timesFull;
    else this.#freeBytes = written;
  }

  async #updateReserveFile(): Promise<void> {
    const bytes = this.#reserveFileBytes;
    if (!this.#options.wantsReserveFile()) {
      if (this.#hasReserveFile) await this.#removeReserveFile();
    } else if (!this.#hasReserveFile && this.usableBytes >= bytes) {
      // Set first, because a write that fails meanwhile removes the file.
      this.#hasReserveFile = true;
      if ((await this.#fillReserveFile(bytes)) === bytes) this.spend(bytes);
      else await this.noteFull();
    }
  }

  /** Resolves to how many bytes fitted. They are random, since zeros take no room on a disk that compresses. */
  async #fillReserveFile(bytes: number): Promise<number> {
    const filler = randomBytes(Math.min(FILLER_BYTES, this.#reserveFileBytes));
    let written = 0;
    try {
      await this.#options.directory.withFile(RESERVE_FILE_NAME, "create", async (file) => {
        while (written < bytes) {
          const piece = filler.subarray(0, bytes - written);
          await file.write(piece, written);
          written += piece.length;
        }
      });
      return written;
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
      // A network file system may report it only when the file is closed.
      return written === bytes ? 0 : written;
    }
  }

  #removeReserveFile(): Promise<void> {
    this.#hasReserveFile = false;
    return this.#options.directory.remove(RESERVE_FILE_NAME);
  }

  #logChange(): void {
    if (this.isLow === this.#wasLow) return;
    this.#wasLow = this.isLow;
    const { directory, log } = this.#options;
    const fields = { directory: directory.path, freeBytes: this.#freeBytes };
    if (this.isLow) log.warn(fields, "The disk is nearly full, so sends that need it must wait");
    else log.info(fields, "The disk has room again");
  }
}
