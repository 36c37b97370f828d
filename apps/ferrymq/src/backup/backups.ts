import { on } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { RefusalError } from "@ferrymq/commands";
import type { Term } from "@ferrymq/ha";
import type { HeldFiles } from "@ferrymq/store";
import type { Totals } from "./export.ts";
import type { SnapshotSource, StoreLocation } from "./snapshot-source.ts";

const THREAD_FILE = join(import.meta.dirname, "backup-thread.js");
const DISK_CHECK_MS = 1000;
/** While the broker's thread is at work for more than this share of the time, a backup makes way. */
const BUSY_SHARE = 0.1;
/** It then rests this many times as long as it has worked, and so takes a fifth of one core at most. */
const REST_FACTOR = 4;
const MAX_REST_MS = 2000;

interface Backup extends Totals {
  readonly pieces: AsyncIterable<Uint8Array>;
  readonly signal: AbortSignal;
  close(): Promise<void>;
}

/** Backs up the store of one term while its core goes on serving, one backup at a time. */
export class Backups {
  readonly #term: Term;
  readonly #location: StoreLocation | undefined;
  #running: RunningBackup | undefined;

  constructor(term: Term, location: StoreLocation | undefined) {
    this.#term = term;
    this.#location = location;
  }

  /** It holds every commit that had resolved before the call. The caller must close it. */
  async begin(): Promise<Backup> {
    if (this.#location === undefined) {
      throw new RefusalError("invalid-command", "This broker has persistent: false, so it has nothing to back up");
    }
    if (this.#running !== undefined) throw new RefusalError("in-use", "Another backup is running");
    const running = new RunningBackup(this.#term);
    this.#running = running;
    const close = async (): Promise<void> => {
      await running.end("The backup was closed");
      if (this.#running === running) this.#running = undefined;
    };
    try {
      return { ...(await running.start(this.#location)), pieces: running.pieces(), signal: running.signal, close };
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** Call it before the term is closed: whoever opens the journal next knows of no hold on its files. */
  async stop(): Promise<void> {
    await this.#running?.end("The broker no longer serves clients");
  }
}

class RunningBackup {
  readonly #term: Term;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #held: HeldFiles | undefined;
  #diskCheck: NodeJS.Timeout | undefined;
  #thread: Worker | undefined;
  #answers: AsyncIterator<unknown[]> | undefined;

  constructor(term: Term) {
    this.#term = term;
  }

  async start(location: StoreLocation): Promise<Totals> {
    if (location.kind === "journal") this.#held = await this.#term.holdFiles();
    const source: SnapshotSource = { ...location, files: (await this.#held?.list()) ?? [] };
    this.signal.throwIfAborted();
    this.#thread = new Worker(THREAD_FILE, { workerData: source, execArgv: [] });
    this.#thread.on("error", (error) => void this.end(error.message));
    this.#answers = on(this.#thread, "message", { signal: this.signal });
    this.#endIfDiskFills();
    return this.#answer<Totals>();
  }

  async *pieces(): AsyncGenerator<Uint8Array> {
    for (;;) {
      const before = performance.eventLoopUtilization();
      this.#thread?.postMessage("next");
      const piece = await this.#answer<Uint8Array | null>();
      if (piece === null) return;
      const { active, idle, utilization } = performance.eventLoopUtilization(before);
      yield piece;
      if (utilization > BUSY_SHARE) await sleep(Math.min((active + idle) * REST_FACTOR, MAX_REST_MS));
    }
  }

  /** May be called again. */
  async end(reason: string): Promise<void> {
    this.#controller.abort(new RefusalError("unavailable", reason));
    clearInterval(this.#diskCheck);
    await this.#thread?.terminate();
    this.#held?.release();
  }

  async #answer<Answer>(): Promise<Answer> {
    try {
      return (await this.#answers?.next())?.value[0];
    } finally {
      // What was read after the files were let go, or before a fault, must not be taken for a whole backup.
      this.signal.throwIfAborted();
    }
  }

  /** Held files are not compacted. A disk that was full already is no reason to refuse the operator a backup. */
  #endIfDiskFills(): void {
    const isFull = (): boolean => (this.#term.freeBytes ?? Infinity) <= 0;
    if (isFull()) return;
    this.#diskCheck = setInterval(() => {
      if (isFull()) void this.end("The disk has filled up, and no space can be freed while a backup runs");
    }, DISK_CHECK_MS);
  }
}
