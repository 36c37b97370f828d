import { randomBytes } from "node:crypto";
import { type Credentials, type Peer, type Principal, RefusalError } from "@ferrymq/commands";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { auth as basicCredentials } from "hono/utils/basic-auth";
import type { Role } from "./api/models.ts";
import type { Env } from "./env.ts";
import type { AdminHost } from "./host.ts";

const SESSION_MS = 12 * 60 * 60_000;
const MAX_SESSIONS = 1000;
const COOKIE_PATH = "/api/v1";

export interface Caller {
  readonly user: string;
  readonly peer: Peer;
  /** Looked up on each call, so that a reload or a logout also ends open streams. */
  role(): Role | undefined;
}

interface CookieSession {
  readonly principal: Principal;
  readonly expiresAt: number;
}

/** Tells who is calling: from Basic credentials, or from the cookie that the console gets for them. */
export class Logins {
  readonly #host: AdminHost;
  /** The oldest comes first. */
  readonly #sessions = new Map<string, CookieSession>();

  constructor(host: AdminHost) {
    this.#host = host;
  }

  /** Rejects only if credentials were given and are wrong. */
  async identify(context: Context<Env>): Promise<Caller> {
    const { operators } = this.#host;
    const { peer } = context.env;
    const basic = basicCredentials(context.req.raw);
    if (operators.loginRequired && basic !== undefined) {
      const principal = await this.#authenticate({ userName: basic.username, password: basic.password }, peer);
      return { user: principal.name, peer, role: () => operators.roleOf(principal) };
    }
    return this.#byToken(getCookie(context, cookieName(context)) ?? "", peer);
  }

  /** Rejects unless the caller has this role, or a higher one. */
  async require(context: Context<Env>, needed: Role, operation: string): Promise<Caller> {
    const caller = await this.identify(context);
    this.check(caller, needed, operation);
    return caller;
  }

  check(caller: Caller, needed: Role, operation: string): void {
    const { user, peer } = caller;
    const role = caller.role();
    if (role === undefined) throw new RefusalError("bad-credentials", "This broker needs a login");
    if (role === "admin" || needed === "viewer") return;
    const message = `User ${user} may only view; ${operation} needs the admin role`;
    this.#host.audit.warn({ event: "not-authorized", user, address: peer.address, operation }, message);
    throw new RefusalError("not-authorized", message);
  }

  async logIn(context: Context<Env>, credentials: Credentials): Promise<Caller> {
    const { peer, incoming } = context.env;
    if (!this.#host.operators.loginRequired) return this.#byToken("", peer);
    const principal = await this.#authenticate(credentials, peer);
    const token = randomBytes(32).toString("base64url");
    this.#sessions.set(token, { principal, expiresAt: this.#host.clock.monotonic() + SESSION_MS });
    const [oldest] = this.#sessions.keys();
    if (this.#sessions.size > MAX_SESSIONS) this.#sessions.delete(oldest);
    const secure = "encrypted" in incoming.socket || context.req.header("origin")?.startsWith("https:");
    setCookie(context, cookieName(context), token, { path: COOKIE_PATH, httpOnly: true, sameSite: "Strict", secure });
    this.#host.audit.info(
      { event: "login", user: principal.name, protocol: "admin", address: peer.address },
      "Logged in",
    );
    return this.#byToken(token, peer);
  }

  logOut(context: Context<Env>): void {
    this.#sessions.delete(deleteCookie(context, cookieName(context), { path: COOKIE_PATH }) ?? "");
  }

  #byToken(token: string, peer: Peer): Caller {
    const { clock, operators } = this.#host;
    const role = (): Role | undefined => {
      if (!operators.loginRequired) return "admin";
      const session = this.#sessions.get(token);
      return session !== undefined && session.expiresAt > clock.monotonic()
        ? operators.roleOf(session.principal)
        : undefined;
    };
    return { user: this.#sessions.get(token)?.principal.name ?? "anonymous", peer, role };
  }

  async #authenticate(credentials: Credentials, peer: Peer): Promise<Principal> {
    const { audit, operators } = this.#host;
    try {
      const principal = await operators.authenticate(credentials, peer);
      if (operators.roleOf(principal) !== undefined) return principal;
      throw new RefusalError("not-authorized", `User ${principal.name} has neither the viewer nor the admin role`);
    } catch (error) {
      const fields = { event: "login-refused", user: credentials.userName, protocol: "admin", address: peer.address };
      audit.warn(fields, (error as Error).message);
      throw error;
    }
  }
}

/** A browser shares cookies among the ports of a host, and several brokers may run on one. */
function cookieName({ env }: Context<Env>): string {
  return `ferrymq-${env.incoming.socket.localPort}`;
}
