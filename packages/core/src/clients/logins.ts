import {
  type Authenticator,
  type Clock,
  type Log,
  type LogFields,
  type LoggedIn,
  type Login,
  type Principal,
  type Refusal,
  RefusalError,
  userNameToLog,
} from "@ferrymq/commands";
import { assert } from "../kernel/assert.ts";
import type { Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Access } from "../routing/access.ts";
import { type ClientConnection, DEFERRED, type Reply } from "./connection.ts";

const REVOKED = new RefusalError("not-authorized", "This login is no longer valid");
const EXPIRED: Refusal = { reason: "not-authorized", message: "This login has expired" };

interface Parts {
  readonly access: Access;
  readonly audit: Log;
  readonly clock: Clock;
  readonly jobs: Jobs;
  readonly turns: Turns;
}

/** Finds out who a client is, and later whether that still holds. */
export class Logins {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  login(connection: ClientConnection, { ref, credentials, clientId }: Login): Reply {
    const { access, audit, turns } = this.#parts;
    const { protocol, peer } = connection.client;
    const decide = connection.defer(ref);
    const fields = auditFieldsOf(connection);
    const accept = (principal: Principal): LoggedIn => {
      const { anonymous, name, source } = principal;
      assert(!("isBroker" in principal), "no client logs in as the broker itself");
      connection.principal = principal;
      connection.state = "logged-in";
      this.#watchExpiry(connection);
      if (!anonymous) audit.info({ event: "login", user: name, source, ...fields }, "Logged in");
      return { kind: "logged-in", name, source };
    };
    const refuse = (error: unknown): never => {
      connection.state = "new";
      if (error instanceof RefusalError) {
        audit.warn({ event: "login-refused", user: userNameToLog(credentials), ...fields }, error.message);
      }
      throw error;
    };
    const conclude = (work: () => LoggedIn): void => {
      turns.run(() => connection.state === "logging-in" && decide(work));
    };

    connection.state = "logging-in";
    try {
      const { authenticator } = access;
      const answer = authenticator.authenticate(credentials, peer, { protocol, clientId });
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

  /** Gives the connection its place under the limits on its user, or throws. */
  admit(connection: ClientConnection, clientId: string | undefined): void {
    try {
      this.#admit(connection, clientId);
    } catch (error) {
      const fields = { event: "login-refused", user: connection.principal.name, ...auditFieldsOf(connection) };
      if (error instanceof RefusalError) this.#parts.audit.warn(fields, error.message);
      throw error;
    }
  }

  dismiss(connection: ClientConnection): void {
    connection.admission?.release();
    connection.admission = undefined;
  }

  /** After a reload. If its login, its right to its client id or its admission is gone, returns why, and audits that. */
  recheck(connection: ClientConnection): Refusal | undefined {
    const { access, audit } = this.#parts;
    const { clientId, id, isInternal, state } = connection;
    if (isInternal || (state !== "connected" && state !== "logged-in")) return undefined;
    try {
      if (!access.refresh(connection)) throw REVOKED;
      if (clientId !== undefined && !access.allowsClientId(connection, clientId)) throw REVOKED;
      // One that is still connecting keeps the admission that it has.
      if (state !== "connected") return undefined;
      this.dismiss(connection);
      this.#admit(connection, clientId);
      return undefined;
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      audit.warn({ event: "login-revoked", user: connection.principal.name, connection: id }, error.message);
      return error;
    }
  }

  #admit(connection: ClientConnection, clientId: string | undefined): void {
    const { client, isInternal, principal } = connection;
    if (isInternal) return;
    const context = { protocol: client.protocol, clientId };
    connection.admission = this.#parts.access.authenticator.admit?.(principal, client.peer, context);
  }

  #watchExpiry(connection: ClientConnection): void {
    const { audit, clock, jobs } = this.#parts;
    const { expiresAt, name } = connection.principal;
    if (expiresAt === undefined) return;
    connection.expiryTimer = jobs.after(expiresAt - clock.now(), () => {
      audit.info({ event: "login-expired", user: name, ...auditFieldsOf(connection) }, EXPIRED.message);
      connection.abort(EXPIRED);
    });
  }

  /** Users may have been reloaded while a password was being checked. */
  #stillValid(principal: Principal, checkedBy: Authenticator): Principal | undefined {
    const { authenticator } = this.#parts.access;
    return authenticator === checkedBy ? principal : authenticator.refresh(principal);
  }
}

function auditFieldsOf({ client, id }: ClientConnection): LogFields {
  return { protocol: client.protocol, address: client.peer.address, connection: id };
}
