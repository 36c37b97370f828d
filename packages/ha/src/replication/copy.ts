import { join } from "node:path";
import { newNonce } from "@ferrymq/broker-wire";
import type { Log } from "@ferrymq/commands";
import {
  Directory,
  type Disk,
  type DiskLock,
  durableSync,
  type FileStoreOptions,
  ignoreMissing,
  isJournalFile,
  Journal,
  NewerFormatError,
  nodeDisk,
  StoreLockedError,
} from "@ferrymq/store";
import { z } from "zod";
import { standing } from "../link/messages.ts";
import { DEFAULT_RECENT_BYTES, RecentBatches } from "./recent-batches.ts";

export const COPY_STATE_NAME = "replica.json";
const STATE_FORMAT = 1;
/** Holds a replaced copy with batches that its master may lack, until the next such copy. */
const SET_ASIDE = "set-aside";
/** Holds a copy that was merely behind, until every message of its replacement has been checked. */
const OUTDATED = "outdated";

const copyState = z.object({
  format: z.literal(STATE_FORMAT),
  /** Unlike the store's id, this differs from one copy to the next. */
  id: z.string(),
  /** The highest that it has led or accepted. It follows no master with a lower one. */
  epoch: z.int(),
  standing,
  /** While it is being replaced: the store that it was a copy of, and the folder that its files go to. */
  storeId: z.string().optional(),
  clearingTo: z.enum([SET_ASIDE, OUTDATED]).optional(),
  /** In a pair: the other copy's id, its broker's address, and the key that a `masterConnector` was given. */
  partner: z.string().optional(),
  peer: z.string().optional(),
  key: z.string().optional(),
});
export type CopyState = z.output<typeof copyState>;

export interface CopyOptions extends FileStoreOptions {
  readonly recentBytes?: number;
}

/** A journal and the batches that it has just taken. */
export interface OpenJournal {
  readonly storeId: string;
  readonly journal: Journal;
  readonly recent: RecentBatches;
}

/** This broker's copy of a replicated store: a journal that stays open from term to term, and its saved state. */
export class Copy {
  state: CopyState = { format: STATE_FORMAT, id: newNonce(), epoch: 0, standing: "new" };
  /** Undefined while it is being replaced. */
  current: OpenJournal | undefined;
  readonly directory: Directory;
  readonly #options: CopyOptions;
  readonly #onFault: (error: Error) => void;
  readonly #disk: Disk;
  readonly #log: Log;
  #lock: DiskLock | undefined;
  #saving: Promise<void> = Promise.resolve();
  #retiring: Promise<void> | undefined;
  /** The current journal is damaged, so the one before it is not given up for it. */
  #keepsOutdated = false;
  #isClosing = false;

  /** `onFault` is told if the journal fails between commits. */
  constructor(options: CopyOptions, onFault: (error: Error) => void) {
    this.#onFault = onFault;
    this.#options = options;
    this.#disk = options.disk ?? nodeDisk;
    this.#log = options.log;
    this.directory = new Directory(this.#disk, options.directory);
  }

  /** Undefined if it has never held anything, so that any store may take its place. */
  get storeId(): string | undefined {
    if (this.current === undefined) return this.state.storeId;
    return this.current.recent.head.position === 0 ? undefined : this.current.storeId;
  }

  /** A journal that ran in another mode before may hold higher epochs than the saved state. */
  nextEpoch(least: number): number {
    const last = this.current?.recent.head;
    return last === undefined || last.position === 0 ? least : Math.max(least, last.epoch + 1);
  }

  async open(): Promise<void> {
    const { directory } = this;
    await directory.make();
    // The journal's own lock is released while its files are replaced.
    this.#lock = await this.#disk.tryLock(directory.pathOf("replica.lock"));
    if (this.#lock === undefined) throw new StoreLockedError(directory.path);
    const saved = await directory.readSmall(COPY_STATE_NAME).catch(ignoreMissing);
    // If the journal was deleted, the saved state describes files that are gone, and must not be used.
    const hasFiles = (await directory.list()).some(isJournalFile);
    const state = saved && parseState(saved, directory.pathOf(COPY_STATE_NAME));
    const isBeingReplaced = state?.standing === "clearing" || state?.standing === "incomplete";
    if (state !== undefined && (hasFiles || isBeingReplaced)) this.state = state;
    // It remembers the other broker, though, so that it does not start an empty store beside the real one.
    else if (state?.peer !== undefined) await this.save({ standing: "incomplete", peer: state.peer, key: state.key });
    else if (!hasFiles) await this.save({});
    if (!isBeingReplaced && this.state.standing !== "incomplete") await this.#openJournal();
    await this.save({});
    if (this.current !== undefined) this.#startRetiring(this.current.journal);
  }

  /** Resolves once the change is durable, and only then shows it. After a failure, every later one fails too. */
  save(changes: Partial<CopyState>): Promise<void> {
    this.#saving = this.#saving.then(async () => {
      const state = { ...this.state, ...changes };
      const bytes = Buffer.from(`${JSON.stringify(state, null, 2)}\n`);
      await this.directory.publish(COPY_STATE_NAME, (file) => file.write(bytes, 0));
      this.state = state;
    });
    return this.#saving;
  }

  /**
   * Makes way for the master's files. From here until `finishReplacing`, even over a crash, it is never promoted.
   * `changes` are saved in the same step.
   */
  async beginReplacing(mayHaveDiverged: boolean, changes: Partial<CopyState> = {}): Promise<void> {
    await this.#retiring;
    const { storeId, current } = this;
    if (current !== undefined) {
      const isWorthKeeping = mayHaveDiverged && storeId !== undefined;
      const clearingTo = isWorthKeeping || this.#keepsOutdated ? SET_ASIDE : OUTDATED;
      await this.#empty(this.#folder(clearingTo));
      await this.save({ standing: "clearing", storeId, clearingTo, ...changes });
      this.current = undefined;
      await current.journal.close();
    }
    if (this.state.standing === "clearing") {
      await this.#moveFilesTo(this.state.clearingTo ?? SET_ASIDE);
      await this.save({ standing: "incomplete", clearingTo: undefined });
    }
    await this.#empty(this.directory);
  }

  async writeFile(name: string, offset: number, bytes: Buffer): Promise<void> {
    await this.directory.withFile(name, offset === 0 ? "create" : "update", async (file) => {
      await file.write(bytes, offset);
      // Syncing as it goes leaves little for the end, when the master may be waiting.
      await durableSync(file.sync());
    });
  }

  async finishReplacing(): Promise<OpenJournal> {
    await durableSync(this.directory.sync());
    const current = await this.#openJournal();
    await this.save({ standing: "stale", storeId: undefined });
    this.#startRetiring(current.journal);
    return current;
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    try {
      await this.#saving.catch(() => {});
      await this.current?.journal.close();
    } finally {
      await this.#retiring;
      await this.#lock?.release();
    }
  }

  async #openJournal(): Promise<OpenJournal> {
    const journal = new Journal({ ...this.#options, onLost: this.#onFault });
    const { id } = await journal.open();
    const recent = new RecentBatches(journal.last, this.#options.recentBytes ?? DEFAULT_RECENT_BYTES);
    this.current = { storeId: id, journal, recent };
    return this.current;
  }

  /** In the background, since the master may be waiting. After a stop or a crash, the next start does it again. */
  #startRetiring(replacement: Journal): void {
    this.#retiring = this.#retireOutdated(replacement).catch((error) => {
      if (!this.#isClosing) this.#onFault(error);
    });
  }

  /** The master's files are copied unread, and damage in them must not cost the only sound copy of a message. */
  async #retireOutdated(replacement: Journal): Promise<void> {
    const outdated = this.#folder(OUTDATED);
    if ((await this.#journalFilesIn(outdated)).length === 0) return;
    const damage = await replacement.findDamage();
    this.#keepsOutdated = damage !== undefined;
    if (damage === undefined) return this.#empty(outdated);
    const fields = { ...damage, directory: outdated.path };
    this.#log.error(fields, "The copy from the master is damaged, so this broker keeps its earlier one too");
  }

  async #journalFilesIn(folder: Directory): Promise<string[]> {
    return ((await folder.list().catch(ignoreMissing)) ?? []).filter(isJournalFile);
  }

  #folder(name: string): Directory {
    return new Directory(this.#disk, join(this.directory.path, name));
  }

  async #empty(folder: Directory): Promise<void> {
    for (const name of await this.#journalFilesIn(folder)) await folder.remove(name);
  }

  async #moveFilesTo(folderName: string): Promise<void> {
    const folder = this.#folder(folderName);
    await folder.make();
    for (const name of (await this.directory.list()).filter(isJournalFile)) {
      await this.#disk.rename(this.directory.pathOf(name), folder.pathOf(name));
    }
    await durableSync(folder.sync());
    await durableSync(this.directory.sync());
    if (folderName !== SET_ASIDE) return;
    this.#log.warn(
      { directory: folder.path },
      "Set this broker's journal aside: it may end in batches that the master lacks",
    );
  }
}

function parseState(bytes: Buffer, file: string): CopyState {
  let found: { format?: number } | undefined;
  try {
    found = JSON.parse(bytes.toString());
    return copyState.parse(found);
  } catch (cause) {
    if (Number(found?.format) > STATE_FORMAT) throw new NewerFormatError(file, Number(found?.format), STATE_FORMAT);
    throw new Error(`${file} is damaged. Move its directory away, and the master will send a new copy`, { cause });
  }
}
