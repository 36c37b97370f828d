import type { BlockList } from "node:net";
import type { Principal } from "@ferrymq/commands";
import { isInAny } from "../authorizer.ts";
import { isInSubnets, subnetList } from "./addresses.ts";

/** 0 is no limit. */
export interface Limits {
  readonly messagesPerSecond?: number;
  readonly bytesPerSecond?: number;
  readonly connectionsPerUser?: number;
  readonly connectsPerSecond?: number;
}

export interface RateLimit extends Limits {
  /** Unset, everyone. */
  readonly groups?: readonly string[];
  /** Addresses and subnets. Unset, all. */
  readonly addresses?: readonly string[];
}

/** For each kind of limit, a client has that of the first entry which applies to it and sets one. */
export class RateLimits {
  readonly #entries: readonly { readonly limit: RateLimit; readonly subnets: BlockList | undefined }[];

  constructor(limits: readonly RateLimit[]) {
    this.#entries = limits.map((limit) => ({ limit, subnets: limit.addresses && subnetList(limit.addresses) }));
  }

  /** With no principal, as before a login, every entry's groups count as matching. */
  find(kind: keyof Limits, address: string, principal?: Principal): RateLimit | undefined {
    return this.#entries.find(({ limit, subnets }) => {
      if (limit[kind] === undefined || (subnets !== undefined && !isInSubnets(address, subnets))) return false;
      return limit.groups === undefined || principal === undefined || isInAny(principal, limit.groups);
    })?.limit;
  }

  of(kind: keyof Limits, address: string, principal: Principal): number {
    return this.find(kind, address, principal)?.[kind] ?? 0;
  }
}
