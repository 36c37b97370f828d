import {
  type Authenticator,
  type Authorizer,
  type Destination,
  type Log,
  type Permission,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";
import { z } from "zod";

/** Each answer keeps its destination's key alive, so the cache is bounded by those. */
const MAX_CACHED_CHARACTERS = 256 * 1024;
const CHARACTERS_PER_ANSWER = 32;
const VERBS: Record<Permission, string> = { read: "read from", write: "write to", admin: "create or delete" };

export const NOBODY_YET: Principal = { name: "", groups: [], anonymous: true };

/** The broker itself, as the user of its own connections. */
export const THE_BROKER: Owner = { name: "the broker", groups: [], anonymous: false, isBroker: true };

/** The user whom a session, subscription or transaction belongs to. */
export interface Owner extends Principal {
  /** The user was removed. A later user of the same name is someone else, until an operator says otherwise. */
  readonly removed?: true;
  readonly isBroker?: true;
}

export const STORED_OWNER = z.object({
  name: z.string(),
  // They are whatever an `authenticate` hook gave, and are looked up again at each start.
  groups: z.array(z.coerce.string()).readonly().catch([]),
  anonymous: z.boolean(),
  source: z.string().optional(),
  permissions: z.record(z.enum(["read", "write", "admin"]), z.array(z.string()).readonly()).optional(),
  removed: z.literal(true).optional(),
  isBroker: z.literal(true).optional(),
});

/** An actor's cached answers, by destination key. */
export interface Grants {
  readonly epoch: number;
  readonly answers: Map<string, Partial<Record<Permission, boolean>>>;
  characters: number;
}

/** Whoever permissions are checked for: a connection, or a session or subscription whose client is away. */
export interface Actor {
  principal: Owner;
  readonly clientId: string | undefined;
  grants: Grants | undefined;
}

/** Asks the authorizer, remembers its answers, and writes refusals to the audit log. */
export class Access {
  authenticator: Authenticator;
  authorizer: Authorizer | undefined;
  readonly #audit: Log;
  #epoch = 0;

  constructor(authenticator: Authenticator, authorizer: Authorizer | undefined, audit: Log) {
    this.authenticator = authenticator;
    this.authorizer = authorizer;
    this.#audit = audit;
  }

  get isRestricted(): boolean {
    return this.authorizer !== undefined;
  }

  /** Every actor's cached answers no longer hold. */
  forgetAnswers(): void {
    this.#epoch++;
  }

  allows(actor: Actor, permission: Permission, destination: Destination): boolean {
    const { authorizer } = this;
    if (authorizer === undefined || actor.principal.isBroker) return true;
    if (actor.grants?.epoch !== this.#epoch || actor.grants.characters > MAX_CACHED_CHARACTERS) {
      actor.grants = { epoch: this.#epoch, answers: new Map(), characters: 0 };
    }
    let answers = actor.grants.answers.get(destination.key);
    if (answers === undefined) {
      answers = {};
      actor.grants.characters += destination.key.length + CHARACTERS_PER_ANSWER;
      actor.grants.answers.set(destination.key, answers);
    }
    answers[permission] ??= authorizer.allows(actor.principal, actor.clientId, permission, destination);
    return answers[permission];
  }

  allowsClientId({ principal }: Actor, clientId: string): boolean {
    return principal.isBroker ?? this.authorizer?.allowsClientId(principal, clientId) ?? true;
  }

  require(actor: Actor, permission: Permission, destination: Destination): void {
    if (!this.allows(actor, permission, destination)) {
      throw this.refusal(actor, `is not authorized to ${VERBS[permission]} ${destination.key}`);
    }
  }

  /** Stored state belongs to the user who made it. What was made before there were logins goes to whoever claims it. */
  requireOwner(actor: Actor, owner: Owner, what: string): void {
    if (isOwner(actor.principal, owner)) return;
    const whose = owner.removed ? "a user who was removed. An operator can restore or delete it" : "another user";
    throw this.refusal(actor, `cannot use ${what}, which belongs to ${whose}`);
  }

  refusal({ principal, clientId }: Actor, predicate: string): RefusalError {
    const message = `User ${principal.name} ${predicate}`;
    this.#audit.warn({ event: "not-authorized", user: principal.name, clientId }, message);
    return new RefusalError("not-authorized", message);
  }

  /** Brings the actor's groups up to date. Returns false if its login no longer holds. */
  refresh(actor: Actor): boolean {
    if (actor.principal.isBroker) return true;
    const principal = this.authenticator.refresh(actor.principal);
    actor.grants = undefined;
    if (principal !== undefined) actor.principal = principal;
    return principal !== undefined;
  }
}

export function isOwner(user: Owner, owner: Owner): boolean {
  if (user.isBroker || owner.isBroker) return user.isBroker === true;
  return (
    owner.anonymous || (!user.anonymous && user.name === owner.name && user.source === owner.source && !owner.removed)
  );
}

/** An authenticator's principals may carry more, such as a password's hash, which must not be stored. */
export function storedOwner({ name, groups, anonymous, source, permissions, removed, isBroker }: Owner): Owner {
  const isPlain = source === undefined && permissions === undefined && !removed && !isBroker;
  return isPlain ? { name, groups, anonymous } : { name, groups, anonymous, source, permissions, removed, isBroker };
}

/** With no name given, everybody is. */
export function isUser({ principal }: Actor, name: string | undefined): boolean {
  return name === undefined || principal.name === name;
}
