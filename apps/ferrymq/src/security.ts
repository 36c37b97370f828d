import {
  type AccessRules,
  Admissions,
  anonymousAuthenticator,
  DirectoryPermissions,
  isLoopback,
  LoginMemory,
  LoginRecords,
  type LoginStore,
  newStopController,
  RateLimits,
  RuleAuthorizer,
  SAMPLE_PASSWORDS,
  type SourceContext,
  UserAuthenticator,
} from "@ferrymq/auth";
import { type Authenticator, type Authorizer, type Clock, type Log, RefusalError } from "@ferrymq/commands";
import { type Config, ConfigError, type ListenerConfig, type UserConfig } from "@ferrymq/config";
import { containedAuthenticate, type SecurityHooks, withAuthorizeHook } from "./logins/hooks.ts";
import { LoginSources, SOURCE_NAMES, withAuthorities } from "./logins/sources.ts";

export type { Identity, LoginClient } from "@ferrymq/auth";
export type { AccessRequest, SecurityHooks } from "./logins/hooks.ts";

export interface Guards {
  readonly authenticator: Authenticator;
  readonly authorizer: Authorizer | undefined;
  /** Nobody gets in without proving who they are. Like the next, it may change when a user is added to the store. */
  readonly requiresLogin: boolean;
  /** Logins are checked, even if a client may also come without one. */
  readonly hasLogins: boolean;
  restoreLoginRecord(name: string, value: string): void;
}

/** One for each broker. It keeps what outlasts a configuration: proven passwords, counts, caches and stored users. */
export class Security {
  readonly records: LoginRecords;
  readonly sources: LoginSources;
  /** Undefined on a standby. */
  store: LoginStore | undefined;
  readonly #stop = newStopController();
  readonly #context: SourceContext;
  readonly #memory: LoginMemory;
  readonly #admissions: Admissions;
  readonly #directory: DirectoryPermissions;

  constructor(clock: Clock, log: Log) {
    this.#context = { clock, log, stop: this.#stop.signal };
    this.#memory = new LoginMemory(clock);
    this.records = new LoginRecords(clock);
    this.sources = new LoginSources(this.#context);
    this.#admissions = new Admissions(clock, this.records.bans);
    this.#directory = new DirectoryPermissions(this.#context, () => void this.#recheck(undefined));
  }

  /** Resolves once the first configuration's permissions are known. Without them, subscriptions would miss messages. */
  get ready(): Promise<void> {
    return this.#directory.ready;
  }

  /** Optional, before a reload. Rejects if the new configuration names permissions in LDAP that cannot be read. */
  prepare(config: Config): Promise<void> {
    return this.#directory.prepare(withAuthorities(config.authorization?.ldap));
  }

  /** Changes nothing. Throws a `ConfigError` if a listener would be open to the network with no login. */
  guardsFor(config: Config, hooks: SecurityHooks): Guards {
    const refusal = exposureProblem(config, hooks);
    if (refusal !== undefined) throw new ConfigError([{ message: refusal }]);
    const users = exposedListener(config) === undefined ? [] : usersWithSamplePasswords(config);
    if (users.length > 0) {
      const message = "These users cannot log in: ActiveMQ's sample passwords are refused off loopback";
      this.#context.log.warn({ users }, message);
    }
    const isAskedFor = asksForLogins(config, hooks);
    const hasLogins = (): boolean => isAskedFor || this.records.hasHadUsers;
    const chain = this.#chainFor(config, hooks);
    const open = anonymousAuthenticator(anonymousIdentity(config));
    const logins: Authenticator = {
      authenticate: (...login) => (hasLogins() ? chain : open).authenticate(...login),
      refresh: (principal) => (hasLogins() ? chain : open).refresh(principal),
    };
    return {
      authenticator: this.#admissions.guard(logins, new RateLimits(config.rateLimits)),
      authorizer: this.#authorizerFor(config, hooks, (name) => chain.ownUser(name) !== undefined),
      get requiresLogin(): boolean {
        return hasLogins() && !config.allowAnonymous;
      },
      get hasLogins(): boolean {
        return hasLogins();
      },
      restoreLoginRecord: (name, value) => this.records.restore(name, value),
    };
  }

  /** The configuration is in force from now on. */
  apply(config: Config): void {
    this.sources.apply();
    this.#directory.follow(withAuthorities(config.authorization?.ldap));
  }

  /** Forgets the cached logins and permissions of one user, or of all. Resolves once open connections are checked. */
  invalidate(user: string | undefined): Promise<void> {
    this.sources.invalidate(user);
    return this.#recheck(user);
  }

  /** This broker is no longer master. */
  leaveStore(): void {
    this.store = undefined;
    this.records.forget();
  }

  hashPassword(password: string): Promise<string> {
    return this.#memory.passwords.hash(password);
  }

  close(): void {
    this.#stop.abort(new Error("the broker is stopping"));
    this.#memory.close();
  }

  async #recheck(user: string | undefined): Promise<void> {
    try {
      await this.store?.recheckLogins(user);
    } catch (error) {
      // The core is stopping, so it has nothing left to check.
      if (!(error instanceof RefusalError)) throw error;
    }
  }

  #chainFor(config: Config, { authenticate }: SecurityHooks): UserAuthenticator {
    const { users, commonNameGroups } = config.authentication;
    const isExposed = exposedListener(config) !== undefined;
    return new UserAuthenticator(
      {
        hook: authenticate && containedAuthenticate(authenticate, this.#context),
        ...this.sources.rulesFor(config, "clients"),
        users,
        storedUsers: this.records.users,
        commonNameGroups,
        anonymous: config.allowAnonymous ? anonymousIdentity(config) : undefined,
        // A load balancer can bring a remote peer to a listener on loopback.
        refusesSamplePasswords: (peer) => isExposed || !isLoopback(peer.address),
      },
      this.#memory,
    );
  }

  #authorizerFor(config: Config, hooks: SecurityHooks, isOwnUser: AccessRules["isOwnUser"]): Authorizer | undefined {
    const { authorization } = config;
    // An `authenticate` hook may give a client permissions of its own.
    if ((authorization ?? hooks.authorize ?? hooks.authenticate) === undefined) return undefined;
    const listed: AccessRules = {
      entries: authorization?.entries.map((entry) => ({ ...entry, patterns: entry.queue ?? entry.topic ?? [] })),
      tempDestinations: authorization?.tempDestinations && [authorization.tempDestinations],
      clientIds: authorization?.clientIds ?? [],
      isOwnUser,
    };
    const rules = authorization?.ldap === undefined ? new RuleAuthorizer(listed) : this.#directory.addedTo(listed);
    return withAuthorizeHook(rules, hooks, this.#context.log);
  }
}

function anonymousIdentity({ authentication }: Config): { name: string; groups: string[] } {
  return { name: authentication.anonymousUser, groups: [authentication.anonymousGroup] };
}

/** A users file counts even while it is empty: deleting its last line must not open the broker to everyone. */
export function asksForLogins(config: Config, hooks: SecurityHooks): boolean {
  const { required, users, usersFile, certificateUsersFile } = config.authentication;
  return required || users.length > 0 || Boolean(usersFile ?? certificateUsersFile) || admitsUnlisted(config, hooks);
}

function admitsUnlisted({ authentication }: Config, hooks: SecurityHooks): boolean {
  const sources = SOURCE_NAMES.map((name) => authentication[name]);
  return [...sources, authentication.commonNameGroups, hooks.authenticate].some(Boolean);
}

function exposedListener(config: Config): ListenerConfig | undefined {
  return config.transportConnectors.find((listener) => !isLoopback(listener.host));
}

export function hasSamplePassword({ password = "" }: UserConfig): boolean {
  return SAMPLE_PASSWORDS.has(password);
}

function usersWithSamplePasswords(config: Config): string[] {
  return config.authentication.users.filter(hasSamplePassword).map((user) => user.username);
}

/** Why this configuration may not listen where it does, if it may not. */
export function exposureProblem(config: Config, hooks: SecurityHooks = {}): string | undefined {
  const listener = exposedListener(config);
  if (listener === undefined || config.allowAnonymous) return undefined;
  const exposure = `Listener "${listener.name}" is on ${listener.host}, where other machines can reach it`;
  if (!asksForLogins(config, hooks)) {
    return `${exposure}, and there are no users. Add users (see "ferrymq passwd"; those of "ferrymq users" need authentication.required), listen on 127.0.0.1, or let anyone in with --allow-anonymous`;
  }
  const { users } = config.authentication;
  const samples = usersWithSamplePasswords(config);
  if (samples.length === 0 || samples.length < users.length || admitsUnlisted(config, hooks)) return undefined;
  return `${exposure}, and every user (${samples.join(", ")}) has one of ActiveMQ's sample passwords. Change them (see "ferrymq passwd"), or listen on 127.0.0.1`;
}
