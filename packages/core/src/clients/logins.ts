import { type Authenticator, type Log, type Login, type Principal, RefusalError } from "@ferrymq/commands";
import type { Turns } from "../kernel/turns.ts";
import type { Access } from "../routing/access.ts";
import { type ClientConnection, DEFERRED, type Reply } from "./connection.ts";

export const REVOKED = new RefusalError("not-authorized", "This login is no longer valid");

interface Parts {
  readonly access: Access;
  readonly audit: Log;
  readonly turns: Turns;
}

/** Finds out who a client is, and later whether that still holds. */
export class Logins {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  login(connection: ClientConnection, { ref, credentials }: Login): Reply {
    const { access, audit, turns } = this.#parts;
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

  /** After a reload. If the connection's login, or its right to its client id, is gone, that is audited. */
  stillHolds(connection: ClientConnection): boolean {
    const { access, audit } = this.#parts;
    const { clientId, id, state } = connection;
    if (state !== "connected" && state !== "logged-in") return true;
    if (access.refresh(connection) && (clientId === undefined || access.allowsClientId(connection, clientId)))
      return true;
    audit.warn({ event: "login-revoked", user: connection.principal.name, connection: id }, REVOKED.message);
    return false;
  }

  /** Users may have been reloaded while a password was being checked. */
  #stillValid(principal: Principal, checkedBy: Authenticator): Principal | undefined {
    const { authenticator } = this.#parts.access;
    return authenticator === checkedBy ? principal : authenticator.refresh(principal);
  }
}
