import {
  type AuthenticateHook,
  anonymousAuthenticator,
  isLoopback,
  LoginMemory,
  RuleAuthorizer,
  SAMPLE_PASSWORDS,
  UserAuthenticator,
} from "@ferrymq/auth";
import {
  type Authenticator,
  type Authorizer,
  type Clock,
  type DestinationKind,
  type Log,
  type Permission,
  RefusalError,
} from "@ferrymq/commands";
import {
  type AuthorizationConfig,
  type Config,
  ConfigError,
  type ListenerConfig,
  type UserConfig,
} from "@ferrymq/config";

export interface AccessRequest {
  readonly user: string;
  readonly groups: readonly string[];
  /** The client did not log in. */
  readonly anonymous: boolean;
  readonly clientId: string | undefined;
  readonly permission: Permission;
  /** Such as `queue://orders.eu`; for a consumer, first its pattern and then each destination that this reaches. */
  readonly destination: string;
  readonly kind: DestinationKind;
  /** Such as `["orders", "eu"]`, on every protocol. A level may hold any text, dots included. A wildcard is `null`. */
  readonly levels: readonly (string | null)[];
}

/** What a program that embeds the broker may decide for itself. */
export interface SecurityHooks {
  readonly authenticate?: AuthenticateHook;
  /** `undefined` leaves it to the configuration. The broker remembers answers until the next reload. */
  readonly authorize?: (request: AccessRequest) => boolean | undefined;
}

export interface Guards {
  readonly authenticator: Authenticator;
  readonly authorizer: Authorizer | undefined;
  /** Nobody gets in without proving who they are. */
  readonly requiresLogin: boolean;
  /** Logins are checked, even if a client may also come without one. */
  readonly hasLogins: boolean;
}

/** One for each broker: it remembers proven passwords and failed logins from one configuration to the next. */
export class Security {
  readonly #memory: LoginMemory;
  readonly #log: Log;
  readonly #hooks: SecurityHooks;

  constructor(clock: Clock, log: Log, hooks: SecurityHooks = {}) {
    this.#memory = new LoginMemory(clock);
    this.#log = log;
    this.#hooks = hooks;
  }

  /** Throws a `ConfigError` if a listener would be open to the network with no login. */
  guardsFor(config: Config): Guards {
    const refusal = exposureProblem(config, this.#hooks);
    if (refusal !== undefined) throw new ConfigError([{ message: refusal }]);
    const users = exposedListener(config) === undefined ? [] : usersWithSamplePasswords(config);
    if (users.length > 0) {
      this.#log.warn({ users }, "These users cannot log in: ActiveMQ's sample passwords are refused off loopback");
    }
    const hasLogins = asksForLogins(config, this.#hooks);
    const requiresLogin = hasLogins && !config.allowAnonymous;
    return {
      authenticator: this.#authenticator(config),
      authorizer: this.#authorizer(config),
      requiresLogin,
      hasLogins,
    };
  }

  close(): void {
    this.#memory.close();
  }

  #authenticator(config: Config): Authenticator {
    const { users, commonNameGroups, anonymousUser, anonymousGroup } = config.authentication;
    const anonymous = { name: anonymousUser, groups: [anonymousGroup] };
    if (!asksForLogins(config, this.#hooks)) return anonymousAuthenticator(anonymous);
    const isExposed = exposedListener(config) !== undefined;
    return new UserAuthenticator(
      {
        users,
        commonNameGroups,
        anonymous: config.allowAnonymous ? anonymous : undefined,
        hook: this.#hooks.authenticate && this.#contained(this.#hooks.authenticate),
        // A load balancer can bring a remote peer to a listener on loopback.
        refusesSamplePasswords: (peer) => isExposed || !isLoopback(peer.address),
      },
      this.#memory,
    );
  }

  /** An error of the hook goes to the log, and is not sent to the client. */
  #contained(hook: AuthenticateHook): AuthenticateHook {
    return async (credentials, peer) => {
      try {
        return await hook(credentials, peer);
      } catch (error) {
        this.#log.error({ err: error }, "The authenticate hook failed");
        throw new RefusalError("unavailable", "The broker cannot check logins now");
      }
    };
  }

  #authorizer(config: Config): Authorizer | undefined {
    const rules = config.authorization && ruleAuthorizer(config.authorization);
    const { authorize } = this.#hooks;
    if (authorize === undefined) return rules;
    return {
      allowsClientId: (principal, clientId) => rules?.allowsClientId(principal, clientId) ?? true,
      allows: (principal, clientId, permission, destination) => {
        const { name: user, groups, anonymous } = principal;
        const levels = destination.levels.map((level) => (typeof level === "string" ? level : null));
        const asked = { destination: destination.key, kind: destination.kind, levels };
        try {
          const answer = authorize({ user, groups, anonymous, clientId, permission, ...asked });
          // Compared with `true`, so that a promise from an async hook does not pass for a yes.
          if (answer !== undefined) return answer === true;
        } catch (error) {
          this.#log.error({ err: error }, "The authorize hook failed");
          return false;
        }
        return rules?.allows(principal, clientId, permission, destination) ?? true;
      },
    };
  }
}

function ruleAuthorizer(authorization: AuthorizationConfig): Authorizer {
  const entries = authorization.entries.map((entry) => ({ ...entry, patterns: entry.queue ?? entry.topic ?? [] }));
  return new RuleAuthorizer({ ...authorization, entries });
}

/** A users file counts even while it is empty: deleting its last line must not open the broker to everyone. */
export function asksForLogins({ authentication }: Config, hooks: SecurityHooks): boolean {
  const { required, users, usersFile, certificateUsersFile, commonNameGroups } = authentication;
  return (
    required ||
    users.length > 0 ||
    [usersFile, certificateUsersFile, commonNameGroups, hooks.authenticate].some(Boolean)
  );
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
    return `${exposure}, and there are no users. Add users (see "ferrymq passwd"), listen on 127.0.0.1, or let anyone in with --allow-anonymous`;
  }
  const { users, commonNameGroups } = config.authentication;
  const samples = usersWithSamplePasswords(config);
  if (samples.length === 0 || samples.length < users.length || commonNameGroups || hooks.authenticate) return undefined;
  return `${exposure}, and every user (${samples.join(", ")}) has one of ActiveMQ's sample passwords. Change them (see "ferrymq passwd"), or listen on 127.0.0.1`;
}
