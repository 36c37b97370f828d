import type { Clock, Message, Timer } from "@ferrymq/commands";
import type { BacklogId, EntryState, Operation, Placement, Store } from "@ferrymq/store/contract";
import { Hook } from "./hook.ts";
import type { MemoryBudget } from "./memory-budget.ts";
import type { Task, Turns } from "./turns.ts";
import type { BatchNumber, UnitOfWork } from "./unit-of-work.ts";

/** Sends wait while this much is on its way to a disk, so that a slow disk slows producers instead of filling memory. */
export const MAX_PENDING_BYTES = 8 * 1024 * 1024;
/** What a batch spends on each further backlog of a message, here and in the store. */
export const PLACEMENT_BYTES = 80;

/** Evaluated when the batch is sealed, so a record that changes many times in one batch is written once. */
export type RecordValue = string | undefined | (() => string | undefined);

interface Parts {
  readonly clock: Clock;
  readonly turns: Turns;
  readonly memory: MemoryBudget;
  /** Is told of each write. The spill area has none, since no promise rests on it. */
  readonly work?: UnitOfWork;
}

/**
 * Writes to a store in batches. Whatever is written during one commit shares the next, with no timer for anything that
 * is awaited. A batch is never sealed in the middle of a turn, so all that one turn writes is atomic.
 */
export class GroupCommit {
  readonly medium: Store;
  readonly committed = new Hook<[]>();
  durable: BatchNumber = 0;
  /** The newest batch with anything in it. */
  lastWritten: BatchNumber = 0;
  /** The size of the messages that are not durable yet, with their placements. */
  pendingBytes = 0;

  readonly #parts: Parts;
  readonly #lingerMs: number;
  #open: BatchNumber = 1;
  #operations: Operation[] = [];
  #records = new Map<string, RecordValue>();
  #lastAdded: Message | undefined;
  #lastPlacements: Placement[] = [];
  #waitingForOpen: Task[] = [];
  #waitingForRunning: Task[] = [];
  #state: "idle" | "due" | "committing" | "closed" = "idle";
  /** The open batch has more than removals that nobody waits for. */
  #isUrgent = false;
  #linger: Timer | undefined;
  #running: Promise<void> = Promise.resolve();

  constructor(medium: Store, parts: Parts, lingerMs = 0) {
    this.medium = medium;
    this.#parts = parts;
    this.#lingerMs = lingerMs;
  }

  get usedBytes(): number {
    return this.medium.usedBytes + this.pendingBytes;
  }

  get isBusy(): boolean {
    return this.pendingBytes > MAX_PENDING_BYTES;
  }

  /** A master that wakes from a pause meets its clients' input before any timer can tell it that it has been replaced. */
  get isOutOfService(): boolean {
    return this.#parts.turns.isStopped || this.medium.isDeposed === true;
  }

  /** Placing one message in several backlogs in a row stores its body once. */
  place(message: Message, backlog: BacklogId, state: EntryState): BatchNumber {
    this.#add(message, backlog, state);
    this.#parts.work?.noteMessageStored();
    return this.#noteWrite(true);
  }

  /** For a message that a crash may take back, so that no delivery or confirmation waits for it. */
  placeInPassing(message: Message, backlog: BacklogId): BatchNumber {
    this.#add(message, backlog, 0);
    return this.#plan(this.#lingerMs === 0 || this.pendingBytes > MAX_PENDING_BYTES / 8);
  }

  write(operation: Operation): BatchNumber {
    this.#operations.push(operation);
    return this.#noteWrite(operation.kind !== "remove" || this.#lingerMs === 0);
  }

  setRecord(key: string, value: RecordValue): BatchNumber {
    this.#records.set(key, value);
    return this.#noteWrite(true);
  }

  whenDurable(batch: BatchNumber, task: Task): void {
    if (batch <= this.durable) {
      this.#parts.turns.schedule(task);
    } else if (batch < this.#open) {
      this.#waitingForRunning.push(task);
    } else {
      this.#waitingForOpen.push(task);
      this.#hurry();
    }
  }

  /** Runs the action once all that has been written so far is durable. */
  afterWrites(action: () => void): void {
    this.whenDurable(this.lastWritten, { run: action });
  }

  /** Never settles if the store fails. */
  untilDurable(): Promise<void> {
    return new Promise((resolve) => this.afterWrites(resolve));
  }

  /** Commits and reports nothing more, because after a fault the open batch may hold half of a change. */
  close(): Promise<void> {
    this.#state = "closed";
    this.#linger?.cancel();
    return this.#running;
  }

  #add(message: Message, backlog: BacklogId, state: EntryState): void {
    const isSameMessage = message === this.#lastAdded;
    const bytes = isSameMessage ? PLACEMENT_BYTES : message.size;
    this.pendingBytes += bytes;
    this.#parts.memory.take(bytes);
    if (isSameMessage) {
      this.#lastPlacements.push({ backlog, state });
      return;
    }
    this.#lastAdded = message;
    this.#lastPlacements = [{ backlog, state }];
    this.#operations.push({ kind: "add", message, placements: this.#lastPlacements });
  }

  #noteWrite(isUrgent: boolean): BatchNumber {
    this.#parts.work?.noteWrite(this.#open);
    return this.#plan(isUrgent);
  }

  #plan(isUrgent: boolean): BatchNumber {
    this.lastWritten = this.#open;
    if (isUrgent) this.#hurry();
    else if (this.#state === "idle") this.#commitSoon();
    return this.#open;
  }

  #hurry(): void {
    this.#isUrgent = true;
    if (this.#state !== "idle") return;
    this.#state = "due";
    this.#parts.clock.defer(() => this.#commit());
  }

  #commitSoon(): void {
    this.#linger ??= this.#parts.clock.after(this.#lingerMs, () => this.#hurry());
  }

  #commit(): void {
    if (this.#state === "closed") return;
    this.#isUrgent = false;
    this.#linger?.cancel();
    this.#linger = undefined;
    const operations = this.#operations;
    for (const [key, value] of this.#records) {
      operations.push({ kind: "record", key, value: typeof value === "function" ? value() : value });
    }
    const batch = this.#open++;
    const bytes = this.pendingBytes;
    this.#operations = [];
    // `clear` would link the map's old table to its new one, and such a chain survives until a full collection.
    if (this.#records.size > 0) this.#records = new Map();
    this.#lastAdded = undefined;
    this.#waitingForRunning = this.#waitingForOpen;
    this.#waitingForOpen = [];
    this.#state = "committing";
    this.#running = this.medium.commit(operations).then(() => this.#onCommitted(batch, bytes), this.#parts.turns.fail);
  }

  #onCommitted(batch: BatchNumber, bytes: number): void {
    if (this.#state === "closed") return;
    const { memory, turns } = this.#parts;
    const tasks = this.#waitingForRunning;
    this.#waitingForRunning = [];
    this.durable = batch;
    this.pendingBytes -= bytes;
    this.#state = "idle";
    // The disk starts on the next batch while this one's messages are confirmed and delivered.
    if (this.#isUrgent) this.#commit();
    else if (this.lastWritten > batch) this.#commitSoon();
    turns.run(() => {
      memory.give(bytes);
      for (const task of tasks) turns.schedule(task);
      this.committed.emit();
    });
  }
}
