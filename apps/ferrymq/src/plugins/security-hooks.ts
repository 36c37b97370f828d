import { RefusalError } from "@ferrymq/commands";
import type { SecurityHooks } from "../security.ts";
import type { RunningPlugin } from "./running-plugin.ts";
import { synchronous } from "./synchronous.ts";

/** The plugins are asked in order, and the first that has an answer decides. */
export function securityHooksOf(plugins: readonly RunningPlugin[]): SecurityHooks {
  return {
    authenticate: authenticateWith(plugins.filter(({ hooks }) => hooks.authenticate)),
    authorize: authorizeWith(plugins.filter(({ hooks }) => hooks.authorize)),
  };
}

function authenticateWith(plugins: readonly RunningPlugin[]): SecurityHooks["authenticate"] {
  if (plugins.length === 0) return undefined;
  return async (credentials, client) => {
    for (const { hooks, failures } of plugins) {
      try {
        const answer = await hooks.authenticate?.(credentials, client);
        if (answer !== undefined) return answer;
      } catch (error) {
        failures.add("authenticate hook", error, { user: credentials.userName });
        throw new RefusalError("unavailable", "The broker cannot check logins now");
      }
    }
    return undefined;
  };
}

function authorizeWith(plugins: readonly RunningPlugin[]): SecurityHooks["authorize"] {
  if (plugins.length === 0) return undefined;
  return (request) => {
    for (const { hooks, failures } of plugins) {
      try {
        const answer = synchronous(hooks.authorize?.(request));
        if (answer !== undefined) return answer;
      } catch (error) {
        failures.add("authorize hook", error, { user: request.user, destination: request.destination });
        return false;
      }
    }
    return undefined;
  };
}
