import { type Authenticator, type Principal, RefusalError } from "@ferrymq/commands";
import type { Job } from "../kernel/jobs.ts";
import { type Access, type Actor, isUser, storedOwner } from "./access.ts";

/** One kind of thing that belongs to a user while the user is away. */
export interface OwnedKind<Thing extends Actor> {
  all(): Iterable<Thing>;
  save(thing: Thing): void;
  /** The login under which it was made no longer holds. */
  onLoginLost?(thing: Thing): void;
}

/** Keeps what users own in step with who the users are. What a removed user leaves behind passes to nobody. */
export class Owners {
  readonly #access: Access;
  readonly #kinds: OwnedKind<Actor>[] = [];
  /** The users of each reload that has not been checked yet. */
  readonly #unchecked: Authenticator[];

  constructor(access: Access) {
    this.#access = access;
    this.#unchecked = [access.authenticator];
  }

  /** The next reload may bring a name back before a check has found all that was its earlier user's. */
  noteUsers(): void {
    this.#unchecked.push(this.#access.authenticator);
  }

  register<Thing extends Actor>(kind: OwnedKind<Thing>): void {
    this.#kinds.push(kind);
  }

  /** At the start and after a reload: brings each owner's groups up to date, and marks those who are gone. */
  recheck(): Job {
    return this.#recheck(this.#unchecked.shift() ?? this.#access.authenticator, undefined);
  }

  /** The same for one user, or for all, when the users have changed without a reload. */
  recheckUser(name: string | undefined): Job {
    return this.#recheck(this.#access.authenticator, name);
  }

  /** Throws unless someone can log in under this name. */
  checkExists(name: string): void {
    if (this.#access.authenticator.refresh({ name, groups: [], anonymous: false }) === undefined) {
      throw new RefusalError("not-found", `There is no user named ${name}`);
    }
  }

  /** Gives what removed users left to those who have their names now. Returns how many things that was. */
  *restore(name: string | undefined): Job<number> {
    let count = 0;
    for (const kind of this.#kinds) {
      for (const thing of kind.all()) {
        const { removed, ...owner } = thing.principal;
        const isChosen = removed === true && (name === undefined || owner.name === name);
        const heir = isChosen ? this.#access.authenticator.refresh(owner) : undefined;
        if (heir !== undefined) {
          thing.principal = heir;
          thing.grants = undefined;
          kind.save(thing);
          count++;
        }
        yield;
      }
    }
    return count;
  }

  *#recheck(users: Authenticator, name: string | undefined): Job {
    for (const kind of this.#kinds) {
      for (const thing of kind.all()) {
        const { principal } = thing;
        if (isUser(thing, name) && !principal.removed && !principal.isBroker) {
          if (!this.#access.refresh(thing)) kind.onLoginLost?.(thing);
          if (isGone(principal, users)) {
            thing.principal = { ...storedOwner(principal), removed: true };
            kind.save(thing);
          }
        }
        yield;
      }
    }
  }
}

/** A new password ends a login, but its user is still there, and is found by name. */
function isGone(principal: Principal, users: Authenticator): boolean {
  return !principal.anonymous && (users.refresh(principal) ?? users.refresh(storedOwner(principal))) === undefined;
}
