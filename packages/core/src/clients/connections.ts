import {
  type Clock,
  type Connect,
  type Connected,
  type Refusal,
  RefusalError,
  type SessionClaim,
  toRefusalError,
} from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";
import type { Job } from "../kernel/jobs.ts";
import { Tally } from "../kernel/tally.ts";
import type { Warnings } from "../kernel/warnings.ts";
import { type Access, isOwner, isUser, storedOwner } from "../routing/access.ts";
import { type ClientConnection, DEFERRED, type EndCause, type Reply } from "./connection.ts";
import type { FlowControl } from "./flow-control.ts";
import type { Logins } from "./logins.ts";
import type { Sessions } from "./sessions.ts";

const MAX_CLIENT_ID_LENGTH = 65_535;
const QUICK_SUCCESSION_MS = 10_000;
const NO_SESSION: Connected = { kind: "connected", sessionResumed: false, records: new Map() };

/** Fetches what another broker keeps for a client. */
export interface SessionFetcher {
  /** Returns false if there is nothing to fetch. Else it calls `done` later, in a turn. */
  fetch(claim: SessionClaim, done: (refusal: Refusal | undefined) => void): boolean;
}

interface Parts {
  readonly access: Access;
  readonly clock: Clock;
  readonly flow: FlowControl;
  readonly logins: Logins;
  readonly sessions: Sessions;
  readonly warnings: Warnings;
}

/** The life of connections: their client ids, and the clean-up at their end. */
export class Connections {
  readonly byId = new Map<string, ClientConnection>();
  /** Of those that are connected. */
  readonly countsByProtocol = new Tally();
  /** Since the start. */
  totalCount = 0;
  readonly changed = new Hook<[connection: ClientConnection, removed: boolean]>();
  /** A connection has ended, and all that it sent has had its turn. Its consumers are usually still open. */
  readonly ending = new Hook<[connection: ClientConnection]>();
  /** Whatever it has left open is closed, before its session goes offline. */
  readonly closing = new Hook<[connection: ClientConnection, cause: EndCause]>();
  /** Undefined while this broker is on its own. */
  fetcher: SessionFetcher | undefined;
  readonly #parts: Parts;
  readonly #byClientId = new Map<string, ClientConnection>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get all(): Iterable<ClientConnection> {
    return this.byId.values();
  }

  holderOf(clientId: string): ClientConnection | undefined {
    return this.#byClientId.get(clientId);
  }

  connect(connection: ClientConnection, request: Connect): Reply {
    const { clientId, session } = request;
    if (clientId !== undefined) this.#checkClientId(connection, clientId);
    else if (session !== undefined) throw new RefusalError("invalid-command", "A session needs a client id");
    // First, so that a client that is banned does not make another broker give up its session.
    this.#parts.logins.admit(connection, clientId);
    if (clientId !== undefined && this.#fetchState(connection, clientId, request)) return DEFERRED;
    return this.#accept(connection, request);
  }

  end(connection: ClientConnection, cause: EndCause): void {
    const { flow, logins, sessions } = this.#parts;
    const wasConnected = connection.state === "connected";
    connection.state = "closed";
    connection.expiryTimer?.cancel();
    this.byId.delete(connection.id);
    flow.abandon(connection);
    logins.dismiss(connection);
    if (!wasConnected) return;
    this.countsByProtocol.add(connection.client.protocol, -1);
    flow.afterLineOf(connection, () => this.ending.emit(connection));
    this.closing.emit(connection, cause);
    sessions.detach(connection);
    // A will comes after its client's last sends. After a stop, the countdown begins at the next start.
    const { session } = connection;
    if (session !== undefined && cause === "client") flow.afterLineOf(connection, () => sessions.noteAbsence(session));
    if (connection.clientId !== undefined) this.#byClientId.delete(connection.clientId);
    this.changed.emit(connection, true);
  }

  /** After a reload, ends the connections whose login no longer holds: of one user, or of all. */
  *recheckLogins(user?: string): Job {
    const { flow, logins, sessions } = this.#parts;
    for (const connection of this.all) {
      const refusal = isUser(connection, user) ? logins.recheck(connection) : undefined;
      if (refusal !== undefined) {
        if (connection.session !== undefined) sessions.discardWill(connection.session);
        connection.abort(refusal);
      } else if (isUser(connection, user)) {
        flow.recheckRate(connection);
      }
      yield;
    }
  }

  /** Returns whether another broker has the client's state, so that the connection waits for it to come. */
  #fetchState(connection: ClientConnection, clientId: string, request: Connect): boolean {
    if (this.fetcher === undefined || connection.isInternal) return false;
    const claim = {
      clientId,
      principal: storedOwner(connection.principal),
      takeOver: request.takeOver === true,
      discardSession: request.session?.resume === false,
    };
    const isFetching = this.fetcher.fetch(claim, (refusal) => {
      if (connection.state === "closed") return;
      connection.defer(request.ref)(() => this.#accept(connection, request, refusal));
      connection.resumeCommands();
    });
    if (isFetching) connection.parkCommands();
    return isFetching;
  }

  /** `refusal` is that of the broker which has the client's state. */
  #accept(connection: ClientConnection, request: Connect, refusal?: Refusal): Connected {
    const { clock, logins, sessions } = this.#parts;
    const { clientId, session } = request;
    try {
      if (refusal !== undefined) throw toRefusalError(refusal);
      if (clientId !== undefined) this.#takeClientId(connection, clientId, request);
    } catch (error) {
      logins.dismiss(connection);
      throw error;
    }
    connection.outcomes.isOrdered = request.orderedOutcomes ?? false;
    connection.state = "connected";
    connection.connectedAt = clock.now();
    connection.connectedAtMonotonic = clock.monotonic();
    this.countsByProtocol.add(connection.client.protocol, 1);
    this.totalCount++;
    this.changed.emit(connection, false);
    if (clientId === undefined || session === undefined) return NO_SESSION;
    return sessions.attach(connection, clientId, session);
  }

  #checkClientId(connection: ClientConnection, clientId: string): void {
    const { access } = this.#parts;
    if (clientId.length > MAX_CLIENT_ID_LENGTH) {
      throw new RefusalError("limit-exceeded", `A client id may have at most ${MAX_CLIENT_ID_LENGTH} characters`);
    }
    if (!access.allowsClientId(connection, clientId)) {
      throw access.refusal(connection, `cannot use client id ${clientId}`);
    }
  }

  #takeClientId(connection: ClientConnection, clientId: string, request: Connect): void {
    const { access, sessions } = this.#parts;
    const holder = this.#byClientId.get(clientId);
    if (holder !== undefined && !request.takeOver) {
      throw new RefusalError("client-id-in-use", `Client id ${clientId} is already connected`);
    }
    if (holder !== undefined && !isOwner(connection.principal, holder.principal)) {
      throw access.refusal(connection, `cannot take over client id ${clientId} from another user`);
    }
    sessions.check(connection.principal, clientId, request.session);

    // Nothing can be refused from here on, so a client that is turned away never evicts another.
    if (holder !== undefined) this.#evict(holder, connection);
    connection.clientId = clientId;
    this.#byClientId.set(clientId, connection);
  }

  #evict(holder: ClientConnection, successor: ClientConnection): void {
    const fields = { clientId: holder.clientId, from: holder.client.peer.address, by: successor.client.peer.address };
    const isQuickSuccession = this.#parts.clock.monotonic() - holder.connectedAtMonotonic < QUICK_SUCCESSION_MS;
    if (isQuickSuccession) this.#parts.warnings.warn("takeover", fields, "Two clients may be sharing one client id");
    holder.abort({ reason: "taken-over", message: "Another connection took over this client id" });
  }
}
