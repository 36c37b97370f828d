import {
  type Connected,
  type Disconnect,
  type Principal,
  type RecordChange,
  RefusalError,
  type SessionRequest,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { pairName, type Recovered, recordKey, SystemBacklog } from "../storage/layout.ts";
import { storedPrincipal } from "./access.ts";
import type { ClientConnection } from "./connection.ts";
import type { EndCause } from "./connections.ts";
import { Session, type Will } from "./session.ts";

interface SessionRecord {
  readonly owner: Principal;
  /** Null is for ever. */
  readonly keepForMs: number | null;
  readonly offlineSince?: number;
  readonly will?: { readonly sequence: number; readonly delayMs: number; readonly timeToLiveMs?: number };
}

/** Sessions: their records, wills and expiry. */
export class Sessions {
  readonly byClientId = new Map<string, Session>();
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  async restore(recovered: Recovered): Promise<void> {
    const wills = await recovered.messages(SystemBacklog.wills);
    for (const [clientId, json] of recovered.records("session")) {
      const record: SessionRecord = JSON.parse(json);
      const session = new Session(clientId, record.owner, record.keepForMs ?? Infinity, true);
      const message = record.will && wills.get(record.will.sequence);
      if (record.will && message) session.will = { ...record.will, message };
      session.offlineSince = record.offlineSince;
      this.byClientId.set(clientId, session);
    }
    for (const [clientId, key, value] of recovered.pairs<string>("state")) {
      const session = this.byClientId.get(clientId) as Session;
      session.records ??= new Map();
      session.records.set(key, value);
    }
  }

  /** Once subscriptions are restored too: every session is now one whose client has left. */
  startCountdowns(): void {
    for (const session of this.byClientId.values()) this.#goOffline(session);
  }

  /** Throws if this user may not connect under the client id, with or without a session. */
  check(principal: Principal, clientId: string, request: SessionRequest | undefined): void {
    const { access, footprint, sending, settings } = this.#broker;
    const actor = { principal, clientId, grants: undefined };
    const existing = this.byClientId.get(clientId);
    if (existing !== undefined) {
      access.requireOwner(actor, existing.principal, `the session of ${clientId}`);
    } else if (request !== undefined) {
      if (this.byClientId.size >= settings.limits.sessions) {
        throw new RefusalError("limit-exceeded", `The broker holds its limit of ${settings.limits.sessions} sessions`);
      }
      if (request.keepForMs > 0) footprint.checkRoomFor("kept session");
    }
    if (request?.will !== undefined) sending.checkDestination(actor, request.will.message.destination);
  }

  attach(connection: ClientConnection, clientId: string, request: SessionRequest): Connected {
    const earlier = this.byClientId.get(clientId);
    const resumed = request.resume ? earlier : undefined;
    if (earlier !== undefined && resumed === undefined) this.end(earlier);

    const session = resumed ?? new Session(clientId, connection.principal, request.keepForMs, request.keepForMs > 0);
    session.cancelTimers();
    session.principal = connection.principal;
    session.grants = undefined;
    session.keepForMs = request.keepForMs;
    session.connection = connection;
    session.offlineSince = undefined;
    this.#setWill(session, request.will);
    this.#save(session);
    this.byClientId.set(clientId, session);
    this.#broker.hooks.changed.emit(session);
    connection.session = session;
    return { kind: "connected", sessionResumed: resumed !== undefined, records: new Map(session.records) };
  }

  /** Nothing is sent under a login that no longer holds. The session stays, in case its user was removed by mistake. */
  recheckOwners(): void {
    for (const session of this.byClientId.values()) {
      if (!this.#broker.access.refresh(session)) this.discardWill(session);
    }
  }

  discardWill(session: Session): void {
    if (session.will === undefined) return;
    this.#setWill(session, undefined);
    this.#save(session);
  }

  prepareToLeave({ session }: ClientConnection, { discardWill, keepSessionForMs }: Disconnect): void {
    if (session === undefined) return;
    if (discardWill) this.#setWill(session, undefined);
    if (keepSessionForMs !== undefined && session.isStored) session.keepForMs = keepSessionForMs;
    this.#save(session);
  }

  detach({ session }: ClientConnection, cause: EndCause): void {
    if (session === undefined) return;
    session.connection = undefined;
    // A stored session's will is sent after the restart, unless its client is back within the delay.
    if (cause === "client") this.#goOffline(session);
  }

  /** Throws if `changeRecords` would. */
  checkRecords(connection: ClientConnection, changes: readonly RecordChange[]): Session {
    const { session } = connection;
    // A held send may outlive its connection, but by then the session has ended, or has been resumed without it.
    if (session?.connection !== connection) throw new RefusalError("invalid-command", "Records need a session");
    const limit = this.#broker.settings.limits.recordsPerSession;
    const isFull = (session.records?.size ?? 0) >= limit;
    if (isFull && changes.some(({ key, value }) => value !== undefined && !session.records?.has(key))) {
      throw new RefusalError("limit-exceeded", `A session may keep at most ${limit} records`);
    }
    return session;
  }

  changeRecords(connection: ClientConnection, changes: readonly RecordChange[] | undefined): undefined {
    if (changes === undefined || changes.length === 0) return;
    const session = this.checkRecords(connection, changes);
    session.records ??= new Map();
    for (const { key, value } of changes) {
      if (value === undefined) session.records.delete(key);
      else session.records.set(key, value);
      this.#saveRecord(session, key, value);
    }
  }

  end(session: Session): void {
    const { store, subscriptions } = this.#broker;
    session.cancelTimers();
    for (const subscription of session.subscriptions) subscriptions.leave(subscription, session);
    this.#sendWill(session);
    for (const key of session.records?.keys() ?? []) this.#saveRecord(session, key, undefined);
    if (session.isStored) store.setRecord(recordKey("session", session.clientId), undefined);
    this.byClientId.delete(session.clientId);
    this.#broker.hooks.changed.emit(session);
  }

  /** Its client has resumed it on another broker. */
  endWithoutWill(session: Session): void {
    this.#setWill(session, undefined);
    this.end(session);
  }

  /** Takes in a session from another broker, unless the client id has one here. */
  adopt(
    clientId: string,
    owner: Principal,
    keepForMs: number,
    records: readonly (readonly [string, string])[],
  ): Session {
    const existing = this.byClientId.get(clientId);
    if (existing !== undefined) return existing;
    const session = new Session(clientId, owner, keepForMs, true);
    session.records = new Map(records);
    for (const [key, value] of records) this.#saveRecord(session, key, value);
    this.byClientId.set(clientId, session);
    this.#broker.hooks.changed.emit(session);
    this.#broker.turns.run(() => session.connection === undefined && this.#goOffline(session));
    return session;
  }

  #goOffline(session: Session): void {
    const { clock, turns } = this.#broker;
    const now = clock.now();
    if (session.offlineSince === undefined) {
      session.offlineSince = now;
      this.#save(session);
    }
    const awayMs = now - session.offlineSince;
    if (awayMs >= session.keepForMs) {
      this.end(session);
      return;
    }
    if (session.keepForMs !== Infinity) {
      session.expiryTimer = turns.after(session.keepForMs - awayMs, () => this.end(session));
    }
    if (session.will === undefined) return;
    if (awayMs >= session.will.delayMs) this.#sendWill(session);
    else session.willTimer = turns.after(session.will.delayMs - awayMs, () => this.#sendWill(session));
  }

  #sendWill(session: Session): void {
    const { will } = session;
    if (will === undefined) return;
    this.discardWill(session);
    const timestamp = this.#broker.clock.now();
    const expiration = will.timeToLiveMs === undefined ? 0 : timestamp + will.timeToLiveMs;
    this.#broker.sending.sendOnBehalfOf(session, will.message.with({ timestamp, expiration }));
  }

  #setWill(session: Session, will: Will | undefined): void {
    const { store, sequencer } = this.#broker;
    will?.message.unpin();
    if (session.isStored && session.will !== undefined) {
      store.write({ kind: "remove", backlog: SystemBacklog.wills, sequence: session.will.message.sequence });
    }
    if (session.isStored && will !== undefined) store.place(sequencer.stamp(will.message), SystemBacklog.wills, 0);
    session.will = will;
  }

  #save(session: Session): void {
    if (!session.isStored) return;
    const { will } = session;
    const record: SessionRecord = {
      owner: storedPrincipal(session.principal),
      keepForMs: session.keepForMs === Infinity ? null : session.keepForMs,
      offlineSince: session.offlineSince,
      will: will && { sequence: will.message.sequence, delayMs: will.delayMs, timeToLiveMs: will.timeToLiveMs },
    };
    this.#broker.store.setRecord(recordKey("session", session.clientId), JSON.stringify(record));
  }

  #saveRecord(session: Session, key: string, value: string | undefined): void {
    if (session.isStored) this.#broker.store.setRecord(recordKey("state", pairName(session.clientId, key)), value);
  }
}
