import { RefusalError } from "@ferrymq/commands";
import { FencedError, type Store } from "@ferrymq/store";
import type { Candidate } from "./candidate.ts";
import type { Mode, Role } from "./role.ts";
import { Term } from "./term.ts";

/** What a store tells the candidate that made it. */
interface StoreEvents {
  /** `open` is waiting for another broker to let go. The reason is shown to operators. */
  onWaiting(reason: string): void;
  /** It has lost its right to write (a `FencedError`) or has failed, whether or not a commit is running. */
  onLost(error: Error): void;
}

export interface StoreCandidateOptions {
  readonly mode: Mode;
  /**
   * Makes the store of one term. Its `open` waits until this broker holds the lock or lease, and its `close` may be
   * called at any time: it ends that wait, which then rejects. A commit that is fenced rejects with a `FencedError`.
   */
  newStore(events: StoreEvents): Store & { readonly epoch?: number };
}

/** For the modes in which the store itself admits one broker: by a file lock, or by a lease in a database. */
export class StoreCandidate implements Candidate {
  readonly mode: Mode;
  role: Role = { kind: "starting" };
  readonly #options: StoreCandidateOptions;
  #opening: Store | undefined;
  #isClosed = false;

  constructor(options: StoreCandidateOptions) {
    this.mode = options.mode;
    this.#options = options;
  }

  async win(): Promise<Term | undefined> {
    if (this.#isClosed) return undefined;
    let term: Term | undefined;
    let loss: Error | undefined;
    this.role = { kind: "starting" };
    const store = this.#options.newStore({
      onWaiting: (reason) => {
        this.role = { kind: "standby", reason };
      },
      onLost: (error) => {
        loss ??= error;
        term?.lose(error);
      },
    });
    this.#opening = store;
    try {
      const contents = await store.open();
      if (this.#isClosed) return undefined;
      term = new Term(store);
      term.setContents(contents);
      if (loss !== undefined) term.lose(loss);
      this.role = { kind: "master", epoch: store.epoch, slaves: [] };
      return term;
    } catch (error) {
      if (this.#isClosed) return undefined;
      // A lease can run out while the store is still being read.
      if (!(error instanceof FencedError) || this.mode !== "shared-database") throw error;
    } finally {
      this.#opening = undefined;
    }
    return this.win();
  }

  async promote(): Promise<void> {
    if (this.role.kind === "master") return;
    throw new RefusalError("invalid-command", "This broker takes over by itself, as soon as the master has stopped");
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.role = { kind: "stopped" };
    await this.#opening?.close();
  }
}
