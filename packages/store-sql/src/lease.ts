import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { FencedError } from "@ferrymq/store";
import type { Session } from "./drivers/session.ts";
import { type InterruptedError, UnusableDatabaseError } from "./errors.ts";
import { Link } from "./link.ts";
import { describeAddress, type SqlStoreOptions } from "./options.ts";
import {
  createSchema,
  hasSchema,
  readStoreRow,
  refuseActiveMqMessages,
  type StoreRow,
  type Tables,
  tablesOf,
} from "./schema.ts";

const POLL_MS = 200;
const STANDBY_PATIENCE_MS = 10_000;
const RENEWALS_PER_LEASE = 6;
/** A master gives up a little before its lease ends, in case its clock runs slower than the database's. */
const TRUSTED_SHARE = 0.95;
const RELEASE_DEADLINE_MS = 1000;
const MS_PER_RESTORED_RECORD = 0.03;

/**
 * The right to be master, for one term. The database's clock says when a standby may take it. Its holder counts from
 * before it asked for each renewal, so it always gives up first.
 */
export class Lease {
  readonly tables: Tables;
  /** Its address, with no login. */
  readonly database: string;
  epoch = 0;
  readonly #options: SqlStoreOptions;
  /** Epochs repeat if the database is put back to an earlier state. This does not. */
  readonly #token = randomInt(1, 2 ** 48);
  readonly #link: Link;
  /** Ends the term's work. The lease's own link lasts a little longer, to give the lease back. */
  readonly #term = new AbortController();
  readonly #closed = new AbortController();
  /** On the monotonic clock. */
  #deadline = Infinity;
  #expiry: NodeJS.Timeout | undefined;
  #lastComplaint: string | undefined;
  #hasWarnedOfUnsyncedCommits = false;

  constructor(options: SqlStoreOptions) {
    this.#options = options;
    this.tables = tablesOf(options.tablePrefix);
    this.database = describeAddress(options.address);
    this.#link = this.#newLink(this.#closed.signal, async () => {});
  }

  /** Ends the term, if its time has come. */
  hasEnded(): boolean {
    if (performance.now() >= this.#deadline) this.lose(`The lease in ${this.database} could not be renewed in time`);
    return this.#term.signal.aborted;
  }

  throwIfEnded(): void {
    if (this.hasEnded()) throw this.#term.signal.reason;
  }

  /** A link that ends with the term. */
  newLink(prepare: (session: Session) => Promise<void>): Link {
    return this.#newLink(this.#term.signal, prepare);
  }

  /** Waits until no other broker holds it. */
  async acquire(): Promise<StoreRow> {
    const run = <Result>(task: (session: Session) => Promise<Result>): Promise<Result> =>
      this.#link.run(task, () => STANDBY_PATIENCE_MS);
    await run(async (session) => {
      await refuseActiveMqMessages(session, this.tables, this.database);
      if (await hasSchema(session, this.tables)) return;
      if (this.#options.mustExist) {
        throw new UnusableDatabaseError(`There is no ${this.tables.store} in ${this.database}`);
      }
      await createSchema(session, this.tables);
    });
    for (let previous: StoreRow | undefined; ; ) {
      const row = await run((session) => this.#readRow(session));
      if (row.leaseUntil > row.now) {
        this.#standBy(row, previous);
        previous = row;
        await sleep(Math.min(POLL_MS, row.leaseUntil - row.now));
      } else if (await run((session) => this.#claim(session, row))) {
        void this.#keepRenewing();
        return row;
      }
    }
  }

  /** Throws unless the database, too, says that this term goes on. */
  async verify(session: Session): Promise<StoreRow> {
    const row = await this.#readRow(session);
    if (row.epoch === this.epoch && row.leaseToken === this.#token) return row;
    throw this.lose(`${row.leaseHolder} has taken over ${this.database}, in epoch ${row.epoch}`);
  }

  /**
   * The last statement of each write transaction. It fails the transaction, by a NULL, unless this term goes on, the
   * store is at `position`, and the database still syncs its commits.
   */
  seal(session: Session, position: number): string {
    const syncs = this.#options.allowUnsyncedCommits ? "" : ` AND ${session.dialect.unsyncedSetting} IS NULL`;
    const next = `CASE WHEN ${this.#isOurs} AND batch_position = ${position}${syncs} THEN ${position + 1} END`;
    return `UPDATE ${this.tables.store} SET batch_position = ${next} WHERE slot = 1`;
  }

  /**
   * Lengthens the lease ahead of work that may hold up this process or the database. Otherwise each master in turn
   * would lose its lease over the same work.
   */
  async allowFor(workMs: number): Promise<void> {
    if (workMs > this.#options.leaseMs / RENEWALS_PER_LEASE) await this.renew(Math.ceil(workMs));
  }

  /** The core takes up its records in one go. */
  allowForRestoring(recordCount: number): Promise<void> {
    return this.allowFor(recordCount * MS_PER_RESTORED_RECORD);
  }

  /** It is a commit, so once it resolves, all that the database did before is durable too. */
  async renew(extraMs = 0): Promise<void> {
    const durationMs = this.#options.leaseMs + extraMs;
    const renewal = async (session: Session): Promise<void> => {
      this.throwIfEnded();
      const askedAt = performance.now();
      const until = `GREATEST(lease_until, ${session.dialect.now} + ${durationMs})`;
      const changed = await session.update(
        `UPDATE ${this.tables.store} SET lease_until = ${until} WHERE ${this.#isOurs}`,
      );
      if (changed === 0) throw this.lose(`Another broker has taken over ${this.database}`);
      this.#trustUntil(Math.max(this.#deadline, askedAt + durationMs * TRUSTED_SHARE));
    };
    // Half of the time is kept for a second connection, in case this one is dead.
    await this.#link.run(renewal, () => Math.max(this.#options.leaseMs, this.#deadline - performance.now()) / 2);
    if (this.#lastComplaint !== undefined) this.#options.log.info({ database: this.database }, "The database is back");
    this.#lastComplaint = undefined;
  }

  /** Returns what ended the term, which may be something earlier. */
  lose(reason: string): Error {
    if (!this.#term.signal.aborted) {
      const loss = new FencedError(reason);
      this.#term.abort(loss);
      this.#options.onLost?.(loss);
    }
    return this.#term.signal.reason;
  }

  /** Gives the lease back if it can, so that a standby need not wait for it to run out. */
  async close(): Promise<void> {
    const closed = new Error("The store is closed");
    this.#term.abort(closed);
    clearTimeout(this.#expiry);
    const giveUp = setTimeout(() => this.#closed.abort(closed), RELEASE_DEADLINE_MS);
    if (this.epoch > 0) {
      const release = `UPDATE ${this.tables.store} SET lease_until = 0 WHERE ${this.#isOurs}`;
      // If this fails, the lease runs out by itself.
      await this.#link.run((session) => session.update(release)).catch(() => {});
    }
    clearTimeout(giveUp);
    this.#closed.abort(closed);
  }

  get #isOurs(): string {
    return `epoch = ${this.epoch} AND lease_token = ${this.#token}`;
  }

  async #claim(session: Session, seen: StoreRow): Promise<boolean> {
    const { holder, leaseMs, log } = this.#options;
    const { now, bytesLiteral } = session.dialect;
    const askedAt = performance.now();
    const changed = await session.update(`
      UPDATE ${this.tables.store} SET epoch = ${seen.epoch + 1}, lease_token = ${this.#token},
        lease_holder = ${bytesLiteral(Buffer.from(holder).subarray(0, 200))}, lease_until = ${now} + ${leaseMs}
      WHERE epoch = ${seen.epoch} AND lease_until <= ${now}`);
    if (changed === 0) return false;
    this.epoch = seen.epoch + 1;
    this.#lastComplaint = undefined;
    this.#trustUntil(askedAt + leaseMs * TRUSTED_SHARE);
    log.info({ database: this.database, epoch: this.epoch }, "This broker holds the database's lease");
    return true;
  }

  #standBy(row: StoreRow, previous: StoreRow | undefined): void {
    const reason = `${row.leaseHolder} holds the lease in ${this.database}`;
    // Until it is seen to be renewed, the lease may be one that this very broker held before a crash.
    const isAlive = previous !== undefined && previous.leaseUntil !== row.leaseUntil;
    if (isAlive && this.#options.waitForLock === false) throw new UnusableDatabaseError(reason);
    if (reason === this.#lastComplaint) return;
    this.#lastComplaint = reason;
    this.#options.log.info({ database: this.database, master: row.leaseHolder }, "Waiting for the database's lease");
    this.#options.onWaiting?.(reason);
  }

  #trustUntil(deadline: number): void {
    if (this.hasEnded()) return;
    this.#deadline = deadline;
    this.#watchDeadline();
  }

  /** Again and again, because a timer may fire a little early. */
  #watchDeadline(): void {
    clearTimeout(this.#expiry);
    if (!this.hasEnded()) this.#expiry = setTimeout(() => this.#watchDeadline(), this.#deadline - performance.now());
  }

  async #keepRenewing(): Promise<void> {
    try {
      for (;;) {
        await sleep(this.#options.leaseMs / RENEWALS_PER_LEASE, undefined, { signal: this.#term.signal });
        await this.renew();
      }
    } catch (error) {
      this.lose((error as Error).message);
    }
  }

  async #readRow(session: Session): Promise<StoreRow> {
    const row = await readStoreRow(session, this.tables, this.database);
    if (row.unsyncedSetting === undefined || this.#hasWarnedOfUnsyncedCommits) return row;
    const problem = `${this.database} runs with ${row.unsyncedSetting}, so a power cut can undo confirmed messages`;
    if (!this.#options.allowUnsyncedCommits) {
      throw new UnusableDatabaseError(`${problem}. Change that setting, or accept the risk with allowUnsyncedCommits`);
    }
    this.#options.log.warn({}, problem);
    this.#hasWarnedOfUnsyncedCommits = true;
    return row;
  }

  #newLink(signal: AbortSignal, prepare: (session: Session) => Promise<void>): Link {
    const onInterrupted = (error: InterruptedError): void => this.#noteInterruption(error);
    return new Link({ address: this.#options.address, signal, prepare, onInterrupted });
  }

  #noteInterruption({ message }: InterruptedError): void {
    const { log, waitForDatabase, onWaiting } = this.#options;
    const reason = `The database ${this.database} cannot be used: ${message}`;
    if (this.epoch === 0 && waitForDatabase === false) throw new UnusableDatabaseError(reason);
    if (reason === this.#lastComplaint) return;
    this.#lastComplaint = reason;
    log.warn({ database: this.database, reason: message }, "The database cannot be used; trying again");
    if (this.epoch === 0) onWaiting?.(reason);
  }
}
