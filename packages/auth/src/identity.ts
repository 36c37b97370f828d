import {
  type Credentials,
  type Destination,
  type LoginContext,
  type Peer,
  type Permission,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";

export const WRONG_LOGIN = "The user name or password is wrong";

/** The client that wants to log in. An AMQP client has not yet said its client id. */
export interface LoginClient extends Peer, LoginContext {}

/** Who a client is. */
export interface Identity {
  readonly name: string;
  readonly groups?: readonly string[];
  /** A date, or milliseconds since 1970. The connection ends then. */
  readonly expiresAt?: Date | number;
  /** Such as `{ read: ["topic://devices.{user}.>"] }`. For this client, they replace the configuration's entries. */
  readonly permissions?: Readonly<Partial<Record<Permission, readonly string[]>>>;
  /** Sets these users apart from the broker's own: a session of one `ann` is not the other's. */
  readonly source?: string;
}

/** An identity lets the client in, `false` keeps it out, and `undefined` leaves it to whoever is asked next. */
export type LoginAnswer = Identity | false | undefined;

export type AuthenticateHook = (credentials: Credentials, client: LoginClient) => LoginAnswer | Promise<LoginAnswer>;

/** Checks an answer that may come from plain JavaScript. Throws a `TypeError` if a part of it cannot be used. */
export function checkedAnswer(answer: LoginAnswer, readPatterns: (text: string) => Destination[]): LoginAnswer {
  if (answer === undefined) return undefined;
  if (typeof (answer as Partial<Identity> | null)?.name !== "string") return false;
  // A hook may pass on a database's NULL, or its numbers.
  const { name, groups, expiresAt, permissions, source } = answer as Identity;
  const endsAt = expiresAt == null ? undefined : Number(expiresAt);
  if (Number.isNaN(endsAt)) throw new TypeError("expiresAt must be a Date, or milliseconds since 1970");
  if (Array.isArray(permissions) || (permissions != null && typeof permissions !== "object")) {
    throw new TypeError("permissions must be an object with the lists read, write and admin");
  }
  const keysOf = (permission: Permission): string[] =>
    [permissions?.[permission] ?? []].flat().flatMap((text) => readPatterns(text).map(({ key }) => key));
  return {
    name,
    groups: groups == null ? [] : [groups].flat().map(String),
    expiresAt: endsAt,
    permissions: permissions ? { read: keysOf("read"), write: keysOf("write"), admin: keysOf("admin") } : undefined,
    source: source ? String(source) : undefined,
  };
}

/** Throws `bad-credentials` if the identity has already expired. */
export function principalOf({ name, groups = [], expiresAt, permissions, source }: Identity, now: number): Principal {
  const endsAt = Number(expiresAt ?? Infinity);
  if (endsAt <= now) throw new RefusalError("bad-credentials", "This login has expired");
  return {
    name,
    groups,
    anonymous: false,
    ...(source !== undefined && { source }),
    ...(endsAt !== Infinity && { expiresAt: endsAt }),
    ...(permissions !== undefined && { permissions: { read: [], write: [], admin: [], ...permissions } }),
  };
}
