import type { Connections } from "../clients/connections.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job } from "../kernel/jobs.ts";
import { BadRecordError, type Recovered, recordKey } from "../kernel/records.ts";
import type { Requests } from "../kernel/requests.ts";
import { type Access, isUser } from "../routing/access.ts";
import type { Owners } from "../routing/owners.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";

/** Users and bans that were made at run time. The core stores them and does not read them. */
const LOGIN_RECORD = { kind: "login" };

/** Each resolves once what it has changed is durable. */
export interface LoginControls {
  /** No value deletes the record. */
  saveLoginRecord(name: string, value: string | undefined): Promise<void>;
  /** Asks again about the logins and permissions of one user, or of all, as a reload does. */
  recheckLogins(user?: string): Promise<void>;
  /** Closes every connection that matches all that is given, and resolves with how many. Their wills are sent. */
  disconnect(who: { readonly user?: string; readonly clientId?: string }): Promise<number>;
  /**
   * Gives the sessions, subscriptions and prepared transactions of a removed user to the user who has that name now.
   * With no name, does so for every such user. Resolves with how many things it gave.
   */
  restoreOwner(userName?: string): Promise<number>;
}

interface Parts {
  readonly access: Access;
  readonly connections: Connections;
  readonly consumers: Consumers;
  readonly generation: RouteGeneration;
  readonly owners: Owners;
  readonly requests: Requests;
  readonly store: GroupCommit;
}

export function loginControls(parts: Parts): LoginControls {
  const { connections, owners, requests, store } = parts;
  return {
    saveLoginRecord: (name, value) => requests.change(() => store.setRecord(recordKey(LOGIN_RECORD, name), value)),
    recheckLogins: (user) => requests.changeInJob(() => recheck(parts, user)),
    disconnect: ({ clientId, user }) => requests.changeInJob(() => kick(connections, user, clientId)),
    restoreOwner: async (userName) => {
      const count = await requests.changeInJob(() => owners.restore(userName));
      if (count === 0 && userName !== undefined) owners.checkExists(userName);
      return count;
    },
  };
}

export function* restoreLoginRecords(recovered: Recovered, restore?: (name: string, value: string) => void): Job {
  for (const [name, value] of recovered.raw(LOGIN_RECORD)) {
    try {
      restore?.(name, value);
    } catch (error) {
      throw new BadRecordError(recordKey(LOGIN_RECORD, name), (error as Error).message);
    }
    yield;
  }
}

function* recheck({ access, connections, consumers, generation, owners }: Parts, user: string | undefined): Job {
  access.forgetAnswers();
  generation.invalidate();
  yield* connections.recheckLogins(user);
  yield* owners.recheckUser(user);
  // Routes that were built meanwhile may rest on groups that have changed since.
  generation.invalidate();
  yield* consumers.recheckPermissions(user);
}

function* kick(connections: Connections, user: string | undefined, clientId: string | undefined): Job<number> {
  let count = 0;
  // A copy, because a client that comes straight back must not be met again.
  for (const connection of clientId === undefined ? [...connections.all] : [connections.holderOf(clientId)]) {
    const isLoggedIn = connection?.state === "connected" || connection?.state === "logged-in";
    if (isLoggedIn && !connection.isInternal && isUser(connection, user)) {
      connection.kick();
      count++;
    }
    yield;
  }
  return count;
}
