import type { Destination } from "./destination.ts";

/** A client certificate that the listener has verified. */
export interface PeerCertificate {
  /** As RFC 2253 spells it, most specific part first: `CN=device-7,O=Example`. */
  readonly subject: string;
  readonly commonName?: string;
  readonly fingerprint256: string;
}

export interface Peer {
  readonly address: string;
  readonly port: number;
  readonly certificate?: PeerCertificate;
  /** Of the WebSocket upgrade or the HTTP request. They hold secrets, so a whole `Peer` is never logged. */
  readonly headers?: Readonly<Record<string, string | string[] | undefined>>;
}

/** With no user name, a login by certificate or an anonymous one. */
export interface Credentials {
  readonly userName?: string;
  readonly password?: string;
}

/** A client may put a token where the name belongs, and a log must not get a whole one. */
export function userNameToLog({ userName }: Credentials): string | undefined {
  return userName?.slice(0, 64);
}

export interface Principal {
  /** Owns the sessions and durable subscriptions that it makes. */
  readonly name: string;
  readonly groups: readonly string[];
  /** It proved nothing, so its name is shared with every other such client. */
  readonly anonymous: boolean;
  /** What vouched for it, such as `jwt`, unless it is one of the broker's own users. Part of who it is. */
  readonly source?: string;
  /** When its connection is ended, in milliseconds since 1970. */
  readonly expiresAt?: number;
  /** Its own, as destination keys. Only the authorizer reads them. */
  readonly permissions?: Readonly<Record<Permission, readonly string[]>>;
}

export interface LoginContext {
  readonly protocol: string;
  readonly clientId?: string;
}

/** Slows one client's sends. */
export interface SendLimit {
  /** Such as "20 messages a second". */
  readonly description: string;
  /** Counts the message and returns 0, or else how many milliseconds to wait before asking again. `force` always counts it. */
  take(bytes: number, force?: boolean): number;
}

/** A connection's place under the limits on its user. */
export interface Admission {
  readonly sendLimit: SendLimit | undefined;
  release(): void;
}

export interface Authenticator {
  /** Throws or rejects with a `RefusalError`: `bad-credentials`, or `unavailable` when too many logins wait. */
  authenticate(credentials: Credentials, peer: Peer, context?: LoginContext): Principal | Promise<Principal>;
  /** Asked when a client connects, and again after each reload. Throws a `RefusalError` at a ban or a limit. */
  admit?(principal: Principal, peer: Peer, context: LoginContext): Admission | undefined;
  /** After a reload: the principal as it now stands, or undefined if its login no longer holds. */
  refresh(principal: Principal): Principal | undefined;
}

/** `admin` is creating or deleting a destination. */
export type Permission = "read" | "write" | "admin";

export interface Authorizer {
  /** Asked about a consumer's pattern, and then about each destination that the pattern reaches. Answers are cached. */
  allows(principal: Principal, clientId: string | undefined, permission: Permission, destination: Destination): boolean;
  allowsClientId(principal: Principal, clientId: string): boolean;
}
