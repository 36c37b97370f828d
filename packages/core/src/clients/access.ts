import {
  type Authenticator,
  type Authorizer,
  type Destination,
  type Log,
  type Permission,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";

const MAX_CACHED_ANSWERS = 4096;
const VERBS: Record<Permission, string> = { read: "read from", write: "write to", admin: "create or delete" };

export const NOBODY_YET: Principal = { name: "", groups: [], anonymous: true };

/** An actor's cached answers, by destination key. */
export interface Grants {
  readonly authorizer: Authorizer;
  readonly answers: Map<string, Partial<Record<Permission, boolean>>>;
}

/** Whoever permissions are checked for: a connection, or a session or subscription whose client is away. */
export interface Actor {
  principal: Principal;
  readonly clientId: string | undefined;
  grants: Grants | undefined;
}

/** Asks the authorizer, remembers its answers, and writes refusals to the audit log. */
export class Access {
  authenticator: Authenticator;
  authorizer: Authorizer | undefined;
  readonly #audit: Log;

  constructor(authenticator: Authenticator, authorizer: Authorizer | undefined, audit: Log) {
    this.authenticator = authenticator;
    this.authorizer = authorizer;
    this.#audit = audit;
  }

  get isRestricted(): boolean {
    return this.authorizer !== undefined;
  }

  allows(actor: Actor, permission: Permission, destination: Destination): boolean {
    const { authorizer } = this;
    if (authorizer === undefined) return true;
    if (actor.grants?.authorizer !== authorizer || actor.grants.answers.size > MAX_CACHED_ANSWERS) {
      actor.grants = { authorizer, answers: new Map() };
    }
    let answers = actor.grants.answers.get(destination.key);
    if (answers === undefined) {
      answers = {};
      actor.grants.answers.set(destination.key, answers);
    }
    answers[permission] ??= authorizer.allows(actor.principal, actor.clientId, permission, destination);
    return answers[permission];
  }

  require(actor: Actor, permission: Permission, destination: Destination): void {
    if (!this.allows(actor, permission, destination)) {
      throw this.refusal(actor, `is not authorized to ${VERBS[permission]} ${destination.key}`);
    }
  }

  /** Stored state belongs to the user who made it. What was made before there were logins goes to whoever claims it. */
  requireOwner(actor: Actor, owner: Principal, what: string): void {
    if (!isOwner(actor.principal, owner)) {
      throw this.refusal(actor, `cannot use ${what}, which belongs to another user`);
    }
  }

  refusal({ principal, clientId }: Actor, predicate: string): RefusalError {
    const message = `User ${principal.name} ${predicate}`;
    this.#audit.warn({ event: "not-authorized", user: principal.name, clientId }, message);
    return new RefusalError("not-authorized", message);
  }

  /** Brings the actor's groups up to date. Returns false if its login no longer holds. */
  refresh(actor: Actor): boolean {
    const principal = this.authenticator.refresh(actor.principal);
    actor.grants = undefined;
    if (principal !== undefined) actor.principal = principal;
    return principal !== undefined;
  }
}

export function isOwner(user: Principal, owner: Principal): boolean {
  return owner.anonymous || (!user.anonymous && user.name === owner.name);
}

/** An authenticator's principals may carry more, such as a password's hash, which must not be stored. */
export function storedPrincipal({ name, groups, anonymous }: Principal): Principal {
  return { name, groups, anonymous };
}
