import { createHash } from "node:crypto";
import {
  type Admission,
  type Authenticator,
  type Clock,
  type LoginContext,
  type Peer,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";
import { RecentMap } from "../recent-map.ts";
import type { Bans } from "./bans.ts";
import type { RateLimit, RateLimits } from "./rate-limits.ts";
import { SendRate } from "./send-rate.ts";
import { TokenBucket } from "./token-bucket.ts";

const MAX_REMEMBERED = 200_000;

/** Applies bans and limits to clients as they come. One for each broker, since a reload must not reset its counts. */
export class Admissions {
  readonly #clock: Clock;
  readonly #bans: Bans;
  /** By address. */
  readonly #connects: RecentMap<TokenBucket>;
  /** By client, so that connecting again gains nothing. */
  readonly #sendRates = new RecentMap<SendRate>(MAX_REMEMBERED, (rate) => rate.isRested);
  /** By user, and then by client id: how many connections. Only for the users who have a limit. */
  readonly #connections = new Map<string, Map<string | symbol, number>>();

  constructor(clock: Clock, bans: Bans) {
    this.#clock = clock;
    this.#bans = bans;
    this.#connects = new RecentMap(MAX_REMEMBERED, (bucket) => bucket.isFull(clock.monotonic()));
  }

  /** Another broker logs in with no context, and is neither banned nor limited. */
  guard(logins: Authenticator, limits: RateLimits): Authenticator {
    return {
      authenticate: (credentials, peer, context) => {
        if (context === undefined) return logins.authenticate(credentials, peer);
        // What can be refused before the login costs no hash, and no call to a source.
        this.#bans.check("address", peer.address);
        this.#bans.check("clientId", context.clientId);
        const limit = limits.find("connectsPerSecond", peer.address);
        const dependsOnGroups = limit?.groups !== undefined && !limit.groups.includes("*");
        if (!dependsOnGroups) this.#countConnect(peer, limit);
        const conclude = (principal: Principal): Principal => {
          if (!principal.anonymous) this.#bans.check("user", principal.name);
          if (dependsOnGroups) this.#countConnect(peer, limits.find("connectsPerSecond", peer.address, principal));
          return principal;
        };
        const answer = logins.authenticate(credentials, peer, context);
        return answer instanceof Promise ? answer.then(conclude) : conclude(answer);
      },
      refresh: (principal) => logins.refresh(principal),
      admit: (principal, peer, context) => this.#admit(principal, peer, context, limits),
    };
  }

  #countConnect({ address }: Peer, { connectsPerSecond = 0 }: RateLimit = {}): void {
    if (connectsPerSecond === 0) return;
    const now = this.#clock.monotonic();
    const key = `${address} ${connectsPerSecond}`;
    const bucket = this.#connects.get(key) ?? new TokenBucket(connectsPerSecond, now);
    if (bucket.waitMs(now) > 0) {
      const message = `This address may connect ${connectsPerSecond} times a second; try again shortly`;
      throw new RefusalError("unavailable", message);
    }
    bucket.take(1);
    this.#connects.set(key, bucket);
  }

  #admit(principal: Principal, peer: Peer, context: LoginContext, limits: RateLimits): Admission | undefined {
    this.#bans.check("address", peer.address);
    this.#bans.check("clientId", context.clientId);
    if (!principal.anonymous) this.#bans.check("user", principal.name);
    const connections = limits.of("connectionsPerUser", peer.address, principal);
    const messages = limits.of("messagesPerSecond", peer.address, principal);
    const bytes = limits.of("bytesPerSecond", peer.address, principal);
    if (connections === 0 && messages === 0 && bytes === 0) return undefined;
    const release = connections === 0 ? () => {} : this.#countConnection(principal, context, connections);
    if (messages === 0 && bytes === 0) return { sendLimit: undefined, release };

    const key = digestOf([userKey(principal), clientOf(peer, context), messages, bytes]);
    const sendLimit = this.#sendRates.get(key) ?? new SendRate(this.#clock, messages, bytes);
    this.#sendRates.set(key, sendLimit);
    return {
      sendLimit,
      release: () => {
        release();
        // It may have been forgotten while it was rested, and be in debt now.
        this.#sendRates.set(key, sendLimit);
      },
    };
  }

  /** Returns what undoes it. Connections with one client id count once, so that a client can replace itself. */
  #countConnection(principal: Principal, { clientId }: LoginContext, most: number): () => void {
    const user = userKey(principal);
    const client = clientId ?? Symbol();
    const clients = this.#connections.get(user) ?? new Map<string | symbol, number>();
    if (!clients.has(client) && clients.size >= most) {
      const message = `User ${principal.name} may have at most ${most} connection${most === 1 ? "" : "s"}`;
      throw new RefusalError("limit-exceeded", message);
    }
    this.#connections.set(user, clients.set(client, (clients.get(client) ?? 0) + 1));
    return () => {
      const left = (clients.get(client) ?? 0) - 1;
      if (left > 0) clients.set(client, left);
      else clients.delete(client);
      if (clients.size === 0) this.#connections.delete(user);
    };
  }
}

function userKey({ anonymous, source, name }: Principal): string {
  return JSON.stringify([anonymous, source, name]);
}

/** Each REST request is a connection of its own, so those from one address are taken for one client. */
function clientOf({ address, port }: Peer, { protocol, clientId }: LoginContext): unknown {
  return clientId ?? (protocol === "rest" ? [address] : [address, port]);
}

/** A client id may be 64 KiB long. */
function digestOf(parts: unknown): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("base64");
}
