import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { RefusalError } from "@ferrymq/commands";
import { HashQueue } from "./hash-queue.ts";
import { looksHashed, matchesHash } from "./password-hash.ts";

/** Compares passwords in constant time, and pays for a hash only once for each right password. */
export class PasswordChecker {
  readonly #key = randomBytes(32);
  readonly #queue = new HashQueue();
  /** By stored hash: a keyed digest of the password that matched it. So there is at most one entry a user. */
  readonly #proven = new Map<string, Buffer>();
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

  refuseWaiting(error: RefusalError): void {
    this.#queue.refuseWaiting(error);
  }

  forgetAllBut(hashes: ReadonlySet<string>): void {
    for (const hash of this.#proven.keys()) {
      if (!hashes.has(hash)) this.#proven.delete(hash);
    }
  }

  #digest(password: string): Buffer {
    return createHmac("sha256", this.#key).update(password.normalize()).digest();
  }
}
