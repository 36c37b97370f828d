import {
  type Client,
  type Connect,
  type Connected,
  type Disconnect,
  type Login,
  type Principal,
  type Refusal,
  RefusalError,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { isOwner, storedPrincipal } from "./access.ts";
import { ClientConnection } from "./connection.ts";
import { DEFERRED, type Reply } from "./execute.ts";

const MAX_CLIENT_ID_LENGTH = 65_535;
const QUICK_SUCCESSION_MS = 10_000;
const REVOKED = new RefusalError("not-authorized", "This login is no longer valid");
const NO_SESSION: Connected = { kind: "connected", sessionResumed: false, records: new Map() };

/** When the broker stops, no client is to blame: no will is sent and no message is charged. */
export type EndCause = "client" | "broker-stop";

/** The life of connections: login, client ids, and the clean-up at the end. */
export class Connections {
  readonly all = new Set<ClientConnection>();
  readonly #broker: Broker;
  readonly #byClientId = new Map<string, ClientConnection>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  open(client: Client): ClientConnection {
    const connection = new ClientConnection(this.#broker, client);
    this.all.add(connection);
    return connection;
  }

  login(connection: ClientConnection, { ref, credentials }: Login): Reply {
    const { access, audit, turns } = this.#broker;
    const { protocol, peer } = connection.client;
    const decide = connection.defer(ref);
    const fields = { protocol, address: peer.address, connection: connection.id };

    const accept = (principal: Principal): undefined => {
      connection.principal = principal;
      connection.state = "logged-in";
      if (!principal.anonymous) audit.info({ event: "login", user: principal.name, ...fields }, "Logged in");
    };
    const refuse = (error: unknown): never => {
      connection.state = "new";
      if (error instanceof RefusalError) {
        audit.warn({ event: "login-refused", user: credentials.userName, ...fields }, error.message);
      }
      throw error;
    };
    const conclude = (work: () => undefined): void => {
      turns.run(() => connection.state === "logging-in" && decide(work));
    };

    connection.state = "logging-in";
    try {
      const { authenticator } = access;
      const answer = authenticator.authenticate(credentials, peer);
      if (answer instanceof Promise) {
        answer.then(
          (principal) => conclude(() => accept(this.#stillValid(principal, authenticator) ?? refuse(REVOKED))),
          (error) => conclude(() => refuse(error)),
        );
      } else {
        conclude(() => accept(answer));
      }
    } catch (error) {
      conclude(() => refuse(error));
    }
    return DEFERRED;
  }

  holderOf(clientId: string): ClientConnection | undefined {
    return this.#byClientId.get(clientId);
  }

  connect(connection: ClientConnection, request: Connect): Reply {
    const { network, roaming } = this.#broker;
    const { clientId, session } = request;
    if (session !== undefined && clientId === undefined) {
      throw new RefusalError("invalid-command", "A session needs a client id");
    }
    if (clientId !== undefined) this.#checkClientId(connection, clientId);
    const mayBeElsewhere = clientId !== undefined && network !== undefined && roaming.owns(clientId) === undefined;
    return mayBeElsewhere && this.#claimFromNetwork(connection, clientId, request)
      ? DEFERRED
      : this.#admit(connection, request);
  }

  /** Returns whether another broker has the client's state, so that the connection waits for it to come. */
  #claimFromNetwork(connection: ClientConnection, clientId: string, request: Connect): boolean {
    const { network, turns } = this.#broker;
    const claim = {
      clientId,
      principal: storedPrincipal(connection.principal),
      takeOver: request.takeOver === true,
      discardSession: request.session?.resume === false,
    };
    const conclude = (refusal: Refusal | undefined): void => {
      if (connection.state === "closed") return;
      connection.defer(request.ref)(() => {
        if (refusal !== undefined) throw new RefusalError(refusal.reason, refusal.message);
        return this.#admit(connection, request);
      });
      connection.resumeCommands();
    };
    const isClaiming = network?.claim(claim, (refusal) => turns.run(() => conclude(refusal))) ?? false;
    if (isClaiming) connection.parkCommands();
    return isClaiming;
  }

  #admit(connection: ClientConnection, request: Connect): Connected {
    const { sessions, hooks, clock } = this.#broker;
    const { clientId, session } = request;
    if (clientId !== undefined) this.#claimClientId(connection, clientId, request);
    connection.outcomes.isOrdered = request.orderedOutcomes ?? false;
    connection.state = "connected";
    connection.connectedAt = clock.now();
    hooks.connection.emit(connection, false);
    return clientId === undefined || session === undefined
      ? NO_SESSION
      : sessions.attach(connection, clientId, session);
  }

  disconnect(connection: ClientConnection, request: Disconnect): Reply {
    const { flow, producers, sessions } = this.#broker;
    const decide = connection.defer(request.ref);
    connection.hasSaidGoodbye = true;
    sessions.prepareToLeave(connection, request);
    flow.afterHeldSends(connection, undefined, () =>
      decide(() => {
        producers.closeAll(connection, "orderly");
        connection.outcomes.awaitWrites();
        return undefined;
      }),
    );
    return DEFERRED;
  }

  end(connection: ClientConnection, cause: EndCause): void {
    const broker = this.#broker;
    const wasConnected = connection.state === "connected";
    connection.state = "closed";
    this.all.delete(connection);
    if (!wasConnected) return;

    broker.flow.abandon(connection);
    broker.transactions.rollBackAll(connection);
    const blame = cause === "client" && !connection.hasSaidGoodbye ? "charge-oldest" : "charge-none";
    for (const consumer of connection.consumers.values()) broker.consumers.close(consumer, blame);
    broker.producers.closeAll(connection, "abrupt");
    broker.destinations.deleteTemporaryOf(connection);
    broker.sessions.detach(connection, cause);
    if (connection.clientId !== undefined) this.#byClientId.delete(connection.clientId);
    broker.hooks.connection.emit(connection, true);
  }

  /** After a reload, ends the connections whose login no longer holds. */
  recheckLogins(): void {
    const { access, audit, sessions } = this.#broker;
    for (const connection of this.all) {
      if (connection.state !== "connected" && connection.state !== "logged-in") continue;
      const { clientId } = connection;
      if (access.refresh(connection) && (clientId === undefined || this.#allowsClientId(connection, clientId))) {
        continue;
      }
      audit.warn(
        { event: "login-revoked", user: connection.principal.name, connection: connection.id },
        REVOKED.message,
      );
      if (connection.session !== undefined) sessions.discardWill(connection.session);
      connection.abort(REVOKED);
    }
  }

  /** Users may have been reloaded while a password was being checked. */
  #stillValid(principal: Principal, checkedBy: unknown): Principal | undefined {
    const { authenticator } = this.#broker.access;
    return authenticator === checkedBy ? principal : authenticator.refresh(principal);
  }

  #allowsClientId(connection: ClientConnection, clientId: string): boolean {
    return this.#broker.access.authorizer?.allowsClientId(connection.principal, clientId) ?? true;
  }

  #checkClientId(connection: ClientConnection, clientId: string): void {
    const { access } = this.#broker;
    if (clientId.length > MAX_CLIENT_ID_LENGTH) {
      throw new RefusalError("limit-exceeded", `A client id may have at most ${MAX_CLIENT_ID_LENGTH} characters`);
    }
    if (!this.#allowsClientId(connection, clientId)) {
      throw access.refusal(connection, `cannot use client id ${clientId}`);
    }
  }

  #claimClientId(connection: ClientConnection, clientId: string, request: Connect): void {
    const { access, sessions } = this.#broker;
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
    const isQuickSuccession = this.#broker.clock.now() - holder.connectedAt < QUICK_SUCCESSION_MS;
    if (isQuickSuccession) this.#broker.warnings.warn("takeover", fields, "Two clients may be sharing one client id");
    holder.abort({ reason: "taken-over", message: "Another connection took over this client id" });
  }
}
