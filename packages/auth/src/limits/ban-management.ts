import { type Clock, RefusalError } from "@ferrymq/commands";
import type { LoginRecords, LoginStore } from "../login-records.ts";
import { canonicalAddress } from "./addresses.ts";
import { type Ban, type BanKind, banKey } from "./bans.ts";

export const MAX_BANS = 10_000;
const SWEEP_INTERVAL_MS = 1000;

export interface BanManagementHost {
  readonly clock: Clock;
  readonly records: LoginRecords;
  /** Throws `unavailable` on a standby. */
  store(): LoginStore;
}

/** What operators may do with bans. What cannot be done rejects with a `RefusalError`. */
export class BanManagement {
  readonly #host: BanManagementHost;
  #sweptAt = -Infinity;

  constructor(host: BanManagementHost) {
    this.#host = host;
  }

  /** Those in force. */
  all(): Ban[] {
    const { bans } = this.#host.records;
    this.#host.store();
    return [...bans.byKey.values()].filter((ban) => bans.isInForce(ban));
  }

  /** Replaces any earlier ban of the same. Resolves once its connections are closed. */
  async add(kind: BanKind, text: string, forMs: number, reason: string | undefined): Promise<Ban> {
    const { clock, records } = this.#host;
    const { bans } = records;
    const store = this.#host.store();
    const ban = { kind, value: canonicalValue(kind, text), until: clock.now() + forMs, reason };
    const ended = this.#endedBans();
    if (!bans.byKey.has(banKey(ban)) && bans.byKey.size - ended.length >= MAX_BANS) {
      throw new RefusalError("limit-exceeded", `At most ${MAX_BANS} bans may be in force`);
    }
    await Promise.all([...ended.map((each) => records.deleteBan(store, each)), records.saveBan(store, ban)]);
    await store.recheckLogins(kind === "user" ? ban.value : undefined);
    return ban;
  }

  async remove(kind: BanKind, text: string): Promise<void> {
    const { records } = this.#host;
    const store = this.#host.store();
    const ban = records.bans.byKey.get(banKey({ kind, value: canonicalValue(kind, text) }));
    if (ban === undefined || !records.bans.isInForce(ban)) throw new RefusalError("not-found", `${text} is not banned`);
    await records.deleteBan(store, ban);
  }

  /** A script that adds thousands of bans looks through them only now and then. */
  #endedBans(): Ban[] {
    const { clock, records } = this.#host;
    if (clock.monotonic() - this.#sweptAt < SWEEP_INTERVAL_MS) return [];
    this.#sweptAt = clock.monotonic();
    return [...records.bans.byKey.values()].filter((ban) => !records.bans.isInForce(ban));
  }
}

function canonicalValue(kind: BanKind, text: string): string {
  const value = kind === "address" ? canonicalAddress(text.trim()) : text;
  if (value === undefined) throw new RefusalError("invalid-command", `${text} is not an IP address`);
  return value;
}
