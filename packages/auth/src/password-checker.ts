import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { availableParallelism } from "node:os";
import type { RefusalError } from "@ferrymq/commands";
import { LoginQueue } from "./login-queue.ts";
import { hashPassword, looksHashed, matchesHash } from "./password-hash.ts";
import { RecentMap } from "./recent-map.ts";

/** At the default cost, the last in line is still served before a client gives up on its login. */
export const MAX_WAITING_HASHES = 512;
/** Node's pool has four threads, which also sync the journal, and the event loop needs a core of its own. */
const HASHING_THREADS = availableParallelism() > 2 ? 2 : 1;
const MAX_PROVEN_PASSWORDS = 1_000_000;

/** Compares passwords in constant time, and pays for a hash only once for each right password. */
export class PasswordChecker {
  readonly #key = randomBytes(32);
  readonly #queue = new LoginQueue(HASHING_THREADS, MAX_WAITING_HASHES);
  /** By stored hash: a keyed digest of the password that matched it. */
  readonly #proven = new RecentMap<Buffer>(MAX_PROVEN_PASSWORDS);
  /** A fleet that shares one login shares one computation too. */
  readonly #underWay = new Map<string, Promise<boolean>>();

  matches(password: string, stored: string, address: string): boolean | Promise<boolean> {
    const digest = this.#digest(password);
    if (!looksHashed(stored)) return timingSafeEqual(digest, this.#digest(stored));
    const proven = this.#proven.get(stored);
    if (proven !== undefined && timingSafeEqual(digest, proven)) return true;

    const attempt = stored + digest.toString("base64");
    let outcome = this.#underWay.get(attempt);
    if (outcome === undefined) {
      const check = async (): Promise<boolean> => {
        const isRight = await matchesHash(password, stored);
        if (isRight) this.#proven.set(stored, digest);
        return isRight;
      };
      outcome = this.#queue.add(address, check).finally(() => this.#underWay.delete(attempt));
      this.#underWay.set(attempt, outcome);
    }
    return outcome;
  }

  /** New passwords wait in the same queue as logins, as if they all came from one address. */
  hash(password: string): Promise<string> {
    return this.#queue.add("new passwords", () => hashPassword(password));
  }

  refuseWaiting(error: RefusalError): void {
    this.#queue.refuseWaiting(error);
  }

  forgetAllBut(isInUse: (hash: string) => boolean): void {
    this.#proven.deleteIf((_digest, hash) => !isInUse(hash));
  }

  #digest(password: string): Buffer {
    return createHmac("sha256", this.#key).update(password.normalize()).digest();
  }
}
