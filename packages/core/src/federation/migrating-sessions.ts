import type { RecordChange } from "@ferrymq/commands";
import { Session } from "../clients/session.ts";
import type { SessionRecords } from "../clients/session-records.ts";
import type { SessionTable } from "../clients/session-table.ts";
import type { Sessions } from "../clients/sessions.ts";
import type { Turns } from "../kernel/turns.ts";
import { storedOwner } from "../routing/access.ts";
import type { Grant } from "./grant.ts";

type SessionState = NonNullable<Grant["session"]>;

interface Parts {
  readonly records: SessionRecords;
  readonly sessions: Sessions;
  readonly table: SessionTable;
  readonly turns: Turns;
}

/** Packs a session up for another broker, and unpacks one from it. */
export class MigratingSessions {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Only a stored session moves. */
  find(clientId: string): Session | undefined {
    const session = this.#parts.sessions.find(clientId);
    return session?.isStored ? session : undefined;
  }

  pack({ keepForMs, principal, records }: Session): SessionState {
    return {
      owner: storedOwner(principal),
      keepForMs: keepForMs === Infinity ? null : keepForMs,
      records: [...(records ?? [])],
    };
  }

  /** Its client has asked for a clean start on another broker, or has resumed it there, which calls for no will. */
  end(session: Session, reason: "discarded" | "resumed"): void {
    if (reason === "resumed") this.#parts.sessions.discardWill(session);
    this.#parts.sessions.end(session);
  }

  /** Takes in the session, unless the client id has one here. */
  unpack(clientId: string, state: SessionState): Session {
    const { records, sessions, table, turns } = this.#parts;
    const existing = sessions.find(clientId);
    if (existing !== undefined) return existing;
    const session = table.add(new Session(clientId, state.owner, state.keepForMs ?? Infinity, true));
    const changes = state.records.map(([key, value]): RecordChange => ({ key, value }));
    records.apply(session, changes);
    sessions.changed.emit(session);
    turns.run(() => session.connection === undefined && table.has(session) && sessions.startCountdown(session));
    return session;
  }
}
