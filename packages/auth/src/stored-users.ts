import { decoyFor } from "./password-hash.ts";
import type { User } from "./user-directory.ts";

export interface StoredUser extends User {
  /** Always a hash. */
  readonly password: string;
  readonly createdAt: number;
}

/** The users that operators have added at run time. */
export class StoredUsers {
  readonly #byName = new Map<string, StoredUser>();
  readonly #passwords = new Set<string>();
  /** Checked in place of a missing user's, so that the time of a refusal does not tell which names exist. */
  decoyPassword = "";

  get size(): number {
    return this.#byName.size;
  }

  all(): Iterable<StoredUser> {
    return this.#byName.values();
  }

  named(name: string): StoredUser | undefined {
    return this.#byName.get(name);
  }

  hasPassword(hash: string): boolean {
    return this.#passwords.has(hash);
  }

  set(user: StoredUser): void {
    this.#passwords.delete(this.#byName.get(user.username)?.password ?? "");
    this.#byName.set(user.username, user);
    this.#passwords.add(user.password);
    this.decoyPassword ||= decoyFor(user.password);
  }

  delete(name: string): void {
    this.#passwords.delete(this.#byName.get(name)?.password ?? "");
    this.#byName.delete(name);
  }

  clear(): void {
    this.#byName.clear();
    this.#passwords.clear();
  }
}
