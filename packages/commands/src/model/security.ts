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
}

/** With no user name, a login by certificate or an anonymous one. */
export interface Credentials {
  readonly userName?: string;
  readonly password?: string;
}

export interface Principal {
  /** Owns the sessions and durable subscriptions that it makes. */
  readonly name: string;
  readonly groups: readonly string[];
  /** It proved nothing, so its name is shared with every other such client. */
  readonly anonymous: boolean;
}

export interface Authenticator {
  /** Throws or rejects with a `RefusalError`: `bad-credentials`, or `unavailable` when too many logins wait. */
  authenticate(credentials: Credentials, peer: Peer): Principal | Promise<Principal>;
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
