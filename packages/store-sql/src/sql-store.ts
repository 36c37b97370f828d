import {
  type Operation,
  type Page,
  type PageRequest,
  type Store,
  type StoreContents,
  type StoredEntry,
  StoredMessageCodec,
} from "@ferrymq/store";
import {
  type ActiveMqMessages,
  activeMqMessagesError,
  findActiveMqMessages,
  IMPORTED_TABLE,
} from "./activemq-messages.ts";
import type { Session } from "./drivers/session.ts";
import { UnusableDatabaseError } from "./errors.ts";
import { Lease } from "./lease.ts";
import type { SqlStoreOptions } from "./options.ts";
import { readMessages, restore } from "./reading.ts";
import type { ReconnectingSession } from "./reconnecting-session.ts";
import { runInSlices } from "./slices.ts";
import { type IndexEntry, TableIndex } from "./table-index.ts";

/** A read may be waiting for a database that is gone. */
const CLOSE_DEADLINE_MS = 5000;

/** Upper estimates of the time that a batch takes, by which the lease is lengthened ahead of a large one. */
const MS_PER_ENTRY = 0.005;
const MS_PER_BYTE = 1 / 50_000;

/** A store in PostgreSQL, MySQL or MariaDB, for one term as its master. */
export class SqlStore implements Store {
  /** A database does not say how full it is. If it fills up, commits wait until there is room. */
  readonly isFull = false;
  /** Known once it is open. */
  id = "";
  readonly #options: SqlStoreOptions;
  readonly #lease: Lease;
  readonly #writer: ReconnectingSession;
  readonly #reader: ReconnectingSession;
  readonly #index = new TableIndex();
  #codec = new StoredMessageCodec("");
  /** How many batches the database has committed, in all epochs. */
  #position = 0;
  /** The position after the running commit. The database may be there even if the answer is lost. */
  #positionInDoubt: number | undefined;
  #isOpen = false;

  constructor(options: SqlStoreOptions) {
    this.#options = options;
    this.#lease = new Lease(options);
    this.#writer = this.#lease.newSession((session) => this.#takeOverWriting(session));
    this.#reader = this.#lease.newSession(async (session) => void (await this.#lease.verify(session)));
  }

  get epoch(): number {
    return this.#lease.epoch;
  }

  get position(): number {
    return this.#position;
  }

  get usedBytes(): number {
    return this.#index.usedBytes;
  }

  get isDeposed(): boolean {
    return this.#lease.hasEnded();
  }

  /** Waits for the lease. `close` ends the wait. */
  async open(): Promise<StoreContents> {
    try {
      const { storeId } = await this.#lease.acquire();
      this.id = storeId;
      this.#codec = new StoredMessageCodec(storeId);
      await this.#writer.run(async () => {});
      const records = await restore(this.#reader, this.#lease.tables, this.#index);
      if (!this.#options.importsActiveMq) await this.#refuseActiveMqMessages(records.get(IMPORTED_TABLE));
      const backlogs = await runInSlices(this.#index.summarize());
      await this.#lease.allowForRestoring(records.size);
      this.#lease.throwIfEnded();
      this.#isOpen = true;
      return { id: storeId, records, backlogs };
    } catch (error) {
      await this.#lease.close();
      throw error;
    }
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    const lease = this.#lease;
    const { entries, bytes } = this.#index.sizeOf(operations);
    await lease.allowFor(entries * MS_PER_ENTRY + bytes * MS_PER_BYTE);
    const changes = await runInSlices(this.#index.apply(operations));
    const target = this.#position + 1;
    await this.#writer.run(async (session) => {
      lease.throwIfEnded();
      // An earlier attempt was committed, but may not have reached the disk or a replica yet. A renewal waits for that.
      if (this.#position === target) return lease.renew();
      this.#positionInDoubt = target;
      await session.transact(changes.steps(session, lease.tables, this.#codec), lease.fence(session, this.#position));
      this.#position = target;
    });
    this.#positionInDoubt = undefined;
    this.#index.noteCommitted();
    lease.throwIfEnded();
  }

  read(request: PageRequest): Promise<Page> {
    return this.#reader.run(async (session) => {
      for (;;) {
        const { entries: listed, more } = this.#index.list(request);
        const entries = await this.#fetch(session, request, listed);
        if (entries.length > 0 || !more) return { entries, more };
      }
    });
  }

  /** From now on `open` accepts ActiveMQ's messages in this database, for as long as they stay as they are. */
  async noteActiveMqImported(): Promise<void> {
    const found = await this.#findActiveMqMessages();
    await this.commit([{ kind: "record", key: IMPORTED_TABLE, value: found?.fingerprint }]);
  }

  async close(): Promise<void> {
    const giveUp = setTimeout(() => void this.#lease.close(), CLOSE_DEADLINE_MS);
    if (this.#isOpen) await this.#reader.drained();
    clearTimeout(giveUp);
    await this.#lease.close();
  }

  #findActiveMqMessages(): Promise<ActiveMqMessages | undefined> {
    return this.#reader.run((session) => findActiveMqMessages(session, this.#options.tablePrefix));
  }

  async #refuseActiveMqMessages(imported: string | undefined): Promise<void> {
    const found = await this.#findActiveMqMessages();
    if (found === undefined || found.fingerprint === imported) return;
    throw activeMqMessagesError(this.#lease.database, found, imported !== undefined);
  }

  /** Fetches the messages that the caller does not have, and leaves out those that were removed meanwhile. */
  async #fetch(
    session: Session,
    { backlog, known }: PageRequest,
    listed: readonly IndexEntry[],
  ): Promise<StoredEntry[]> {
    const { tables, database } = this.#lease;
    const knownMessages = listed.map(({ sequence }) => known?.(sequence));
    const ids = listed.filter((_, position) => knownMessages[position] === undefined).map(({ id }) => id);
    const found = await readMessages(session, tables, ids);
    this.#lease.throwIfEnded();
    const entries: StoredEntry[] = [];
    for (const [position, { id, sequence, state }] of listed.entries()) {
      const bytes = found.get(id);
      const message = bytes === undefined ? knownMessages[position] : this.#codec.decode(bytes);
      if (message !== undefined) {
        entries.push({ message, state });
      } else if (this.#index.holds(backlog, sequence)) {
        await this.#lease.verify(session);
        throw new UnusableDatabaseError(`Message ${id} is missing from ${tables.messages} in ${database}`);
      }
    }
    return entries;
  }

  /** Once the previous writer's transaction has ended, the position shows whether it was committed. */
  async #takeOverWriting(session: Session): Promise<void> {
    await this.#lease.verify(session);
    await session.becomeWriter(this.id);
    const { position } = await this.#lease.verify(session);
    if (this.#isOpen && position !== this.#position && position !== this.#positionInDoubt) {
      throw this.#lease.lose(
        `${this.#lease.database} is at batch ${position} and had committed batch ${this.#position}: ` +
          "it was restored from a backup, or a replica that lagged took its place",
      );
    }
    this.#position = position;
  }
}
