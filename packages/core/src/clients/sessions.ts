import type { Clock, Connected, Disconnect, SessionRequest } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import { Hook } from "../kernel/hook.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { Access, Owner } from "../routing/access.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { ClientConnection } from "./connection.ts";
import { Session } from "./session.ts";
import type { SessionTable } from "./session-table.ts";
import type { Wills } from "./wills.ts";

interface Parts {
  readonly access: Access;
  readonly clock: Clock;
  readonly config: Configuration;
  readonly jobs: Jobs;
  readonly subscriptions: Subscriptions;
  readonly table: SessionTable;
  readonly wills: Wills;
}

/** The life of sessions: resumed or begun by a connection, and counted down to their will and their end without one. */
export class Sessions {
  /** It has begun, been resumed or ended. */
  readonly changed = new Hook<[session: Session]>();
  readonly #parts: Parts;
  #connectedCount = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get offlineCount(): number {
    return this.#parts.table.byClientId.size - this.#connectedCount;
  }

  all(): Iterable<Session> {
    return this.#parts.table.byClientId.values();
  }

  find(clientId: string): Session | undefined {
    return this.#parts.table.byClientId.get(clientId);
  }

  /** At the start, when every session is one whose client has left. */
  startCountdowns(): Job {
    return this.#countDown(({ connection }) => connection === undefined);
  }

  /** After a reload, which may have changed how long a session is kept. */
  renewCountdowns(): Job {
    return this.#countDown(({ offlineAt }) => offlineAt !== undefined);
  }

  /** Throws if this user may not connect under the client id, with or without a session. */
  check(principal: Owner, clientId: string, request: SessionRequest | undefined): void {
    const { access, table, wills } = this.#parts;
    const actor = { principal, clientId, grants: undefined };
    const restored = this.find(clientId);
    // A client that is back right after a start must find its will sent, and its session ended, if they were due.
    if (restored?.connection === undefined && restored !== undefined) this.startCountdown(restored);
    const existing = this.find(clientId);
    if (existing !== undefined) access.requireOwner(actor, existing.principal, `the session of ${clientId}`);
    else if (request !== undefined) table.checkRoom(request.keepForMs > 0);
    if (request?.will !== undefined) wills.check(actor, request.will);
  }

  attach(connection: ClientConnection, clientId: string, request: SessionRequest): Connected {
    const { table, wills } = this.#parts;
    this.noteAbsence(this.find(clientId));
    const earlier = this.find(clientId);
    const resumed = request.resume ? earlier : undefined;
    if (earlier !== undefined && resumed === undefined) this.end(earlier);

    const session =
      resumed ?? table.add(new Session(clientId, connection.principal, request.keepForMs, request.keepForMs > 0));
    session.cancelTimers();
    session.principal = connection.principal;
    session.grants = undefined;
    session.keepForMs = request.keepForMs;
    session.connection = connection;
    session.offlineSince = undefined;
    session.offlineAt = undefined;
    wills.set(session, request.will);
    table.save(session);
    connection.session = session;
    this.#connectedCount++;
    this.changed.emit(session);
    const keepForMs = this.#allowedMs(session);
    return {
      kind: "connected",
      sessionResumed: resumed !== undefined,
      records: new Map(session.records),
      keepForMs: keepForMs < request.keepForMs ? keepForMs : undefined,
    };
  }

  discardWill(session: Session): void {
    if (session.will === undefined) return;
    this.#parts.wills.set(session, undefined);
    this.#parts.table.save(session);
  }

  prepareToLeave({ session }: ClientConnection, { discardWill, keepSessionForMs }: Disconnect): void {
    if (session === undefined) return;
    if (discardWill) this.#parts.wills.set(session, undefined);
    if (keepSessionForMs !== undefined && session.isStored) session.keepForMs = keepSessionForMs;
    this.#parts.table.save(session);
  }

  detach({ session }: ClientConnection): void {
    if (session === undefined) return;
    session.connection = undefined;
    this.#connectedCount--;
  }

  /** Starts the countdown of a session whose client has left, unless that has been done. */
  noteAbsence(session: Session | undefined): void {
    if (session === undefined || session.connection !== undefined || session.offlineAt !== undefined) return;
    if (this.find(session.clientId) === session) this.startCountdown(session);
  }

  /** Sends the will and ends the session, each at once if it is due, and else when it will be. */
  startCountdown(session: Session): void {
    const { clock, jobs, table } = this.#parts;
    session.cancelTimers();
    if (session.offlineSince === undefined) {
      session.offlineSince = clock.now();
      session.offlineAt = clock.monotonic();
      table.save(session);
    }
    session.offlineAt ??= clock.monotonic() - Math.max(clock.now() - session.offlineSince, 0);
    const awayMs = clock.monotonic() - session.offlineAt;
    const allowedMs = this.#allowedMs(session);
    if (awayMs >= allowedMs) {
      this.end(session);
      return;
    }
    if (allowedMs !== Infinity) session.expiryTimer = jobs.after(allowedMs - awayMs, () => this.end(session));
    if (session.will === undefined) return;
    if (awayMs >= session.will.delayMs) this.#sendWill(session);
    else session.willTimer = jobs.after(session.will.delayMs - awayMs, () => this.#sendWill(session));
  }

  end(session: Session): void {
    const { subscriptions, table } = this.#parts;
    session.cancelTimers();
    for (const subscription of session.subscriptions) subscriptions.leave(subscription, session);
    this.#sendWill(session);
    table.delete(session);
    this.changed.emit(session);
  }

  *#countDown(isChosen: (session: Session) => boolean): Job {
    for (const session of this.all()) {
      if (isChosen(session)) this.startCountdown(session);
      yield;
    }
  }

  #allowedMs({ keepForMs }: Session): number {
    return Math.min(keepForMs, this.#parts.config.settings.offlineDurableSubscriberTimeoutMs || Infinity);
  }

  #sendWill(session: Session): void {
    const { will } = session;
    if (will === undefined) return;
    this.#parts.jobs.charge(16);
    this.discardWill(session);
    this.#parts.wills.send(session, will);
  }
}
