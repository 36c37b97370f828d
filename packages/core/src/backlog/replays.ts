import type { Message, Qos } from "@ferrymq/commands";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs, Wait } from "../kernel/jobs.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";

/** A kept replay enters its backlog in chunks, because each needs a sync. */
const CHUNK_COUNT = 256;
/** Of memory or of disk. */
const CHUNK_COUNT_WHEN_SHORT = 4;
const CHUNK_BYTES = 256 * 1024;
const STEPS_AT_ONCE = 64;

/** Earlier messages, retained ones or a history's, that a new filter starts with. They are found as the consumer takes them. */
export interface Replay {
  /** A replay replaces an unfinished one with the same key. */
  readonly key: string;
  /** Waiting messages up to this sequence go before it, and later ones wait for its end. */
  readonly follows: number;
  /** Those that are left. Gives undefined for each step of searching, and a `Wait` for each read. */
  messages(): Generator<Message | Wait | undefined, void, void>;
  /** For the message that it has just given. */
  readonly maxQos: Qos;
  /** Whether consumers are told that these messages are not new. */
  readonly isMarked: boolean;
  /** If it survives a restart, so do its copies of messages that are not persistent, since it will not give them again. */
  readonly storesAll?: boolean;
  /** The message as it enters the backlog, with a new sequence. */
  copyOf(message: Message): Message;
  /** If it survives a restart: stores how far it has got, in the batch of the copies, or that it is over. */
  readonly savePosition?: (isOver: boolean) => void;
  /** Whether nobody who is left in the subscription may read a message that it gave earlier. */
  isOrphan?(message: Message): boolean;
  /** It has run out, or been cancelled. */
  onEnded?(): void;
}

/** A backlog, as its replays see it. */
export interface ReplayBacklog {
  readonly parts: { readonly jobs: Jobs; readonly memory: MemoryBudget; readonly store: GroupCommit };
  /** Returns false if the message was delivered on the spot instead. */
  addReplayed(original: Message, replay: Replay): boolean;
  onReplaysOver(): void;
  wake(): void;
}

/** One backlog's replays, in order. Only a few of their messages are in the backlog at a time, however many there are. */
export class Replays {
  current: Replay | undefined;
  readonly #backlog: ReplayBacklog;
  readonly #byKey = new Map<string, Replay>();
  #started: Replay | undefined;
  #search: ReturnType<Replay["messages"]> | undefined;
  #isWaiting = false;
  #highestFollows = 0;

  constructor(backlog: ReplayBacklog) {
    this.#backlog = backlog;
  }

  add(replay: Replay): void {
    this.cancel(replay.key);
    this.#byKey.set(replay.key, replay);
    if (replay.follows < this.#highestFollows) this.#putBeforeLater(replay);
    else this.#highestFollows = replay.follows;
    this.current ??= replay;
  }

  has(replay: Replay): boolean {
    return this.#byKey.get(replay.key) === replay;
  }

  cancel(key: string): void {
    const replay = this.#byKey.get(key);
    if (replay === undefined) return;
    this.#byKey.delete(key);
    replay.savePosition?.(true);
    replay.onEnded?.();
    if (replay !== this.current) return;
    this.suspend();
    this.current = this.#byKey.values().next().value;
    if (this.current === undefined) this.#backlog.onReplaysOver();
  }

  /** Gives up the memory of the search, which starts again from where the replay has got to. */
  suspend(): void {
    this.#search?.return();
    this.#search = undefined;
  }

  /** Those that had begun by this sequence. */
  cancelAll(upTo = Infinity): void {
    for (const { follows, key } of this.#byKey.values()) if (follows <= upTo) this.cancel(key);
  }

  /**
   * Moves the current replay's next messages into the backlog, or ends it. Returns false if it could do neither yet,
   * and then wakes the backlog when it can.
   */
  feed(): boolean {
    const backlog = this.#backlog;
    const { jobs, memory, store } = backlog.parts;
    const replay = this.current;
    if (replay === undefined || this.#isWaiting) return false;
    this.#started = replay;
    const isKept = replay.savePosition !== undefined;
    if (isKept && store.isBusy) return this.#waitFor((resume) => store.afterWrites(resume));

    const chunkCount = memory.isHalfFull || store.medium.isFull ? CHUNK_COUNT_WHEN_SHORT : CHUNK_COUNT;
    let [count, bytes] = [0, 0];
    this.#search ??= replay.messages();
    for (let steps = 1; count < (isKept ? chunkCount : 1) && bytes < CHUNK_BYTES; steps++) {
      const { done, value: message } = this.#search.next();
      if (done) {
        this.cancel(replay.key);
        jobs.charge(steps + 8);
        if (this.current !== undefined && jobs.isSliceOver) this.#waitFor((resume) => jobs.later({ run: resume }));
        return true;
      }
      if (typeof message === "function") {
        this.#waitFor(message);
        if (count === 0) return false;
        break;
      }
      if (message !== undefined && backlog.addReplayed(message, replay)) {
        count++;
        bytes += message.size;
      } else if (steps % STEPS_AT_ONCE === 0) {
        jobs.charge(STEPS_AT_ONCE);
        if (jobs.isSliceOver) break;
      }
    }
    if (count === 0) return this.#waitFor((resume) => jobs.later({ run: resume }));
    jobs.charge(count);
    replay.savePosition?.(false);
    return true;
  }

  /** The last message that was fed has been taken. Looking for the next at once also finds the replay's end. */
  feedAhead(): void {
    if (this.current === this.#started) this.feed();
  }

  /** Those that follow later messages would let through what has to wait for this one. */
  #putBeforeLater({ follows }: Replay): void {
    for (const later of [...this.#byKey.values()].filter((other) => other.follows > follows)) {
      this.#byKey.delete(later.key);
      this.#byKey.set(later.key, later);
    }
    const [first] = this.#byKey.values();
    if (first !== this.current) this.suspend();
    this.current = first;
  }

  #waitFor(wait: Wait): false {
    this.#isWaiting = true;
    wait(() => {
      this.#isWaiting = false;
      this.#backlog.wake();
    });
    return false;
  }
}
