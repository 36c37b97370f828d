import {
  type AuthenticateHook,
  checkedAnswer,
  type SourceContext,
  sourceUnavailable,
  withDeadline,
} from "@ferrymq/auth";
import { type Authorizer, type DestinationKind, type Log, type Permission, RefusalError } from "@ferrymq/commands";
import { patternsOf } from "../client/destinations.ts";

const HOOK_TIMEOUT_MS = 10_000;

export interface AccessRequest {
  readonly user: string;
  /** What vouched for the user, such as `jwt`. Undefined for one of the broker's own. */
  readonly source?: string;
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

/** What a plugin, or a program that embeds the broker, may decide for itself. */
export interface SecurityHooks {
  readonly authenticate?: AuthenticateHook;
  /** `undefined` leaves it to the configuration. The broker remembers answers until a reload or `invalidate`. */
  readonly authorize?: (request: AccessRequest) => boolean | undefined;
}

/** A hook that fails, is slow or gives an answer that cannot be used is logged, and its client told `unavailable`. */
export function containedAuthenticate(hook: AuthenticateHook, { clock, log, stop }: SourceContext): AuthenticateHook {
  return async (credentials, client) => {
    let hasAnswered = false;
    try {
      const answer = await withDeadline(clock, HOOK_TIMEOUT_MS, stop, () => hook(credentials, client));
      hasAnswered = true;
      return checkedAnswer(answer, patternsOf);
    } catch (error) {
      const isLogged = !hasAnswered && error instanceof RefusalError && error.reason === "unavailable";
      if (!isLogged && !stop.aborted) log.error({ err: error }, "The authenticate hook failed");
      throw sourceUnavailable("hook");
    }
  };
}

/** Asks the hook first, and the rules if it has no answer. */
export function withAuthorizeHook(rules: Authorizer, { authorize }: SecurityHooks, log: Log): Authorizer {
  if (authorize === undefined) return rules;
  return {
    allowsClientId: (principal, clientId) => rules.allowsClientId(principal, clientId),
    allows: (principal, clientId, permission, destination) => {
      const { name: user, source, groups, anonymous } = principal;
      const levels = destination.levels.map((level) => (typeof level === "string" ? level : null));
      const asked = { destination: destination.key, kind: destination.kind, levels };
      try {
        const answer = authorize({ user, source, groups, anonymous, clientId, permission, ...asked });
        // Compared with `true`, so that a promise from an async hook does not pass for a yes.
        if (answer !== undefined) return answer === true;
      } catch (error) {
        log.error({ err: error }, "The authorize hook failed");
        return false;
      }
      return rules.allows(principal, clientId, permission, destination);
    },
  };
}
