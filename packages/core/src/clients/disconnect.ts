import type { Disconnect } from "@ferrymq/commands";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { type ClientConnection, DEFERRED, type Reply } from "./connection.ts";
import type { FlowControl } from "./flow-control.ts";
import type { Producers } from "./producers.ts";
import type { Sessions } from "./sessions.ts";

interface Parts {
  readonly flow: FlowControl;
  readonly producers: Producers;
  readonly sessions: Sessions;
  readonly store: GroupCommit;
}

/** An orderly end is confirmed once all that the client sent is decided and durable. */
export function disconnect(parts: Parts, connection: ClientConnection, request: Disconnect): Reply {
  const decide = connection.defer(request.ref);
  connection.hasSaidGoodbye = true;
  parts.sessions.prepareToLeave(connection, request);
  parts.flow.afterSendsOf(connection, () =>
    decide(() => {
      parts.producers.closeAll(connection, "orderly");
      connection.outcomes.waitFor(parts.store.lastWritten);
      return undefined;
    }),
  );
  return DEFERRED;
}
