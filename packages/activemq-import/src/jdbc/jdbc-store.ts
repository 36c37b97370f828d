import type { ActiveMqTables } from "@ferrymq/config";
import { WireError } from "@ferrymq/openwire/stored-form";
import { describeAddress, type Row, type Session } from "@ferrymq/store-sql";
import { ImportError, type Problems } from "../problems.ts";
import type {
  MessageStore,
  PreparedSend,
  StoredHolder,
  StoredMessage,
  StoredName,
  StoredSubscription,
  WaitingMessage,
} from "../stored.ts";
import { type PendingOperation, readXid } from "./xid.ts";

const ROWS_LISTED_AT_ONCE = 2048;
const BYTES_READ_AT_ONCE = 4 * 1024 * 1024;
/** A row of the acknowledgement table with this priority only records that a destination exists. */
const DESTINATION_ROW = 11;

/** A subscription has had all of its topic's messages up to an id: one for each priority, or one, under 0, for all. */
interface Subscriber {
  readonly subscription: StoredSubscription;
  readonly positions: Map<number, { readonly acknowledged: number; readonly pending: PendingOperation | undefined }>;
}

interface MessageRow extends StoredMessage {
  readonly id: number;
  readonly container: string;
  readonly priority: number;
  readonly pending: PendingOperation | undefined;
}

/** ActiveMQ's tables, as of one moment. */
export class JdbcStore implements MessageStore {
  readonly queues: string[] = [];
  messageCount = 0;
  readonly #session: Session;
  readonly #problems: Problems;
  readonly #messageTable: string;
  readonly #subscriptionTable: string;
  readonly #transactionIds = new Set<string>();
  /** By container, which is a destination such as `topic://prices`, and then by client id and name. */
  readonly #subscribers = new Map<string, Map<string, Subscriber>>();

  static async open(session: Session, tables: ActiveMqTables, problems: Problems): Promise<JdbcStore> {
    const store = new JdbcStore(session, tables, problems);
    if (!(await session.hasTable(store.#messageTable))) {
      throw new ImportError(`There is no ${store.#messageTable} in ${describeAddress(tables.database.url)}`);
    }
    await session.beginSnapshot();
    await store.#readSubscriptions();
    await store.#surveyMessages();
    return store;
  }

  private constructor(session: Session, tables: ActiveMqTables, problems: Problems) {
    this.#session = session;
    this.#problems = problems;
    this.#messageTable = tables.messages;
    this.#subscriptionTable = tables.subscriptions;
  }

  get subscriptions(): StoredSubscription[] {
    return [...this.#subscribers.values()].flatMap((each) =>
      [...each.values()].map(({ subscription }) => subscription),
    );
  }

  get transactionIds(): string[] {
    return [...this.#transactionIds];
  }

  async *messages(): AsyncGenerator<WaitingMessage> {
    for await (const row of this.#rows("1 = 1")) {
      const { where, destination, bytes, pending } = row;
      if (pending?.isSend) continue;
      const holders = destination.kind === "queue" ? [{ acceptedIn: pending?.transactionId }] : this.#holdersOf(row);
      if (holders.length > 0) yield { where, destination, bytes, holders };
    }
  }

  async *preparedSends(): AsyncGenerator<PreparedSend> {
    for await (const { where, destination, bytes, pending } of this.#rows("XID IS NOT NULL")) {
      if (pending?.isSend) yield { where, destination, bytes, transactionId: pending.transactionId };
    }
  }

  async #readSubscriptions(): Promise<void> {
    const rows = await this.#session.query(`
      SELECT CONTAINER AS container, SUB_DEST AS subscribed, CLIENT_ID AS client, SUB_NAME AS name,
        SELECTOR AS selector, LAST_ACKED_ID AS acknowledged, PRIORITY AS priority, XID AS xid
      FROM ${this.#subscriptionTable}`);
    for (const row of rows) {
      const container = String(row.container);
      if (Number(row.priority) === DESTINATION_ROW) this.#noteDestination(container);
      else this.#readPosition(container, row);
    }
  }

  #readPosition(container: string, row: Row): void {
    const [clientId, name] = [String(row.client), String(row.name)];
    const where = `${this.#subscriptionTable}, subscription ${name} of ${clientId}`;
    const subscribedTo = nameOf(String(row.subscribed ?? container))?.name;
    if (subscribedTo === undefined) return;
    const selector = row.selector === null ? undefined : String(row.selector);
    const subscription = { where, clientId, name, subscribedTo, selector, noLocal: false };

    const subscribers = this.#subscribers.get(container) ?? new Map<string, Subscriber>();
    const key = JSON.stringify([clientId, name]);
    const subscriber = subscribers.get(key) ?? { subscription, positions: new Map() };
    const pending = this.#readXid(row.xid, where);
    subscriber.positions.set(Number(row.priority), { acknowledged: Number(row.acknowledged ?? -1), pending });
    this.#subscribers.set(container, subscribers.set(key, subscriber));
  }

  async #surveyMessages(): Promise<void> {
    const table = this.#messageTable;
    const counts = await this.#session.query(
      `SELECT CONTAINER AS container, COUNT(*) AS messages FROM ${table} GROUP BY CONTAINER`,
    );
    for (const { container, messages } of counts) {
      this.#noteDestination(String(container));
      this.messageCount += Number(messages);
    }
    for (const { id, xid } of await this.#session.query(
      `SELECT ID AS id, XID AS xid FROM ${table} WHERE XID IS NOT NULL`,
    )) {
      this.#readXid(xid, `${table}, ID ${id}`);
    }
  }

  #noteDestination(container: string): void {
    const destination = nameOf(container);
    if (destination?.kind === "queue") this.queues.push(destination.name);
  }

  #readXid(column: unknown, where: string): PendingOperation | undefined {
    try {
      const pending = readXid(column);
      if (pending !== undefined) this.#transactionIds.add(pending.transactionId);
      return pending;
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.#problems.report(where, "its XID is malformed");
      return undefined;
    }
  }

  #holdersOf({ container, id, priority }: MessageRow): StoredHolder[] {
    const holders: StoredHolder[] = [];
    for (const { subscription, positions } of this.#subscribers.get(container)?.values() ?? []) {
      const { acknowledged = -1, pending } = positions.get(priority) ?? positions.get(0) ?? {};
      const acceptedIn = pending !== undefined && id <= pending.lastAcknowledged ? pending.transactionId : undefined;
      if (id > acknowledged) holders.push({ subscription, acceptedIn });
    }
    return holders;
  }

  /** In order of id. The sizes are listed first, so that large messages are read a few at a time. */
  async *#rows(condition: string): AsyncGenerator<MessageRow> {
    const from = `FROM ${this.#messageTable} WHERE ${condition}`;
    for (let after = -1; ; ) {
      const listed = await this.#session.query(
        `SELECT ID AS id, OCTET_LENGTH(MSG) AS size ${from} AND ID > ${after} ORDER BY ID LIMIT ${ROWS_LISTED_AT_ONCE}`,
      );
      if (listed.length === 0) return;
      for (const last of lastIdsOfPages(listed)) {
        const rows = await this.#session.query(`
          SELECT ID AS id, CONTAINER AS container, PRIORITY AS priority, XID AS xid, MSG AS bytes
          ${from} AND ID > ${after} AND ID <= ${last} ORDER BY ID`);
        yield* rows.flatMap((row) => this.#messageOf(row) ?? []);
        after = last;
      }
    }
  }

  #messageOf(row: Row): MessageRow | undefined {
    const [id, container] = [Number(row.id), String(row.container)];
    const where = `${this.#messageTable}, ID ${id}`;
    const destination = nameOf(container);
    const bytes = Buffer.isBuffer(row.bytes) ? row.bytes : Buffer.alloc(0);
    try {
      const pending = readXid(row.xid);
      return destination && { where, id, container, destination, bytes, pending, priority: Number(row.priority) };
    } catch (error) {
      // The survey has reported it.
      if (error instanceof WireError) return undefined;
      throw error;
    }
  }
}

function* lastIdsOfPages(listed: readonly Row[]): Generator<number> {
  let bytes = 0;
  for (const [index, { id, size }] of listed.entries()) {
    bytes += Number(size);
    if (bytes < BYTES_READ_AT_ONCE && index < listed.length - 1) continue;
    yield Number(id);
    bytes = 0;
  }
}

/** Undefined for a temporary destination. */
function nameOf(container: string): StoredName | undefined {
  const match = /^(queue|topic):\/\/(.+)$/s.exec(container);
  return match === null ? undefined : { kind: match[1] as StoredName["kind"], name: match[2] };
}
