import { type RecordChange, RefusalError } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget } from "../kernel/heap-budget.ts";
import type { Job } from "../kernel/jobs.ts";
import { pairName, type Recovered, recordKey, referredTo } from "../kernel/records.ts";
import type { Actor } from "../routing/access.ts";
import { type Stages, Trait } from "../routing/stages.ts";
import type { Session } from "./session.ts";

/** Its value is the adapter's own text. */
const STATE_RECORD = { kind: "state" };
/** Each record's key in the store repeats the client id. */
const BYTES_PER_CHARACTER = 4;

/** A connection, or whoever else sends. */
export type RecordKeeper = Actor & { readonly session?: Session };

interface Parts {
  readonly config: Configuration;
  readonly heap: HeapBudget;
  readonly stages: Stages;
  readonly store: GroupCommit;
}

/** What adapters keep in a session, such as packet ids. A change is committed with the command that it comes with. */
export class SessionRecords {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.stages.check.attach(Trait.withRecords, ({ send, sender }) => {
      this.check(sender as RecordKeeper, send?.records);
    });
    parts.stages.accept.attach(Trait.withRecords, ({ send, sender }) =>
      this.change(sender as RecordKeeper, send?.records),
    );
  }

  *restore(recovered: Recovered, sessions: ReadonlyMap<string, Session>): Job {
    for (const [name, value] of recovered.raw(STATE_RECORD)) {
      const [clientId, key] = recovered.splitPair(STATE_RECORD, name);
      this.#set(referredTo(sessions.get(clientId), STATE_RECORD, name), key, value);
      yield;
    }
  }

  /** Throws if `change` would. Returns the session, unless there is nothing to change. */
  check(connection: RecordKeeper, changes: readonly RecordChange[] | undefined): Session | undefined {
    if (changes === undefined || changes.length === 0) return undefined;
    const { session } = connection;
    // A held send may outlive its connection, but by then the session has ended, or has been resumed without it.
    if (session === undefined || session.connection !== (connection as unknown)) {
      throw new RefusalError("invalid-command", "Records need a session");
    }
    if (!changes.some(({ key, value }) => value !== undefined && !session.records?.has(key))) return session;
    const limit = this.#parts.config.settings.limits.recordsPerSession;
    if ((session.records?.size ?? 0) >= limit) {
      throw new RefusalError("limit-exceeded", `A session may keep at most ${limit} records`);
    }
    this.#parts.heap.checkRoomForPassing("record in a session");
    return session;
  }

  change(connection: RecordKeeper, changes: readonly RecordChange[] | undefined): undefined {
    const session = this.check(connection, changes);
    if (session !== undefined) this.apply(session, changes ?? []);
  }

  /** For changes that were checked earlier. */
  apply(session: Session, changes: readonly RecordChange[]): void {
    for (const { key, value } of changes) {
      this.#set(session, key, value);
      if (session.isStored)
        this.#parts.store.setRecord(recordKey(STATE_RECORD, pairName(session.clientId, key)), value);
    }
  }

  clear(session: Session): void {
    const deletions = [...(session.records?.keys() ?? [])].map((key) => ({ key }));
    this.apply(session, deletions);
  }

  #set(session: Session, key: string, value: string | undefined): void {
    const bytesOf = (text: string | undefined): number => {
      if (text === undefined) return 0;
      return HEAP_BYTES.sessionRecord + BYTES_PER_CHARACTER * (session.clientId.length + key.length + text.length);
    };
    session.records ??= new Map();
    this.#parts.heap.add(bytesOf(value) - bytesOf(session.records.get(key)));
    if (value === undefined) session.records.delete(key);
    else session.records.set(key, value);
  }
}
