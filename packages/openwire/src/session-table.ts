/** How a producer or a consumer is known within its connection. */
export interface MemberId {
  readonly sessionId: number;
  readonly value: number;
}

/** Producers or consumers, by JMS session: closing a session closes its members without naming them. */
export class SessionTable<Member> {
  readonly #sessions = new Map<number, Map<number, Member>>();

  get(id: MemberId): Member | undefined {
    return this.#sessions.get(id.sessionId)?.get(id.value);
  }

  set(id: MemberId, member: Member): void {
    const session = this.#sessions.get(id.sessionId) ?? new Map<number, Member>();
    this.#sessions.set(id.sessionId, session.set(id.value, member));
  }

  /** Does nothing if the id has since been given to another member. */
  delete(id: MemberId, member: Member): void {
    const session = this.#sessions.get(id.sessionId);
    if (session?.get(id.value) !== member) return;
    session?.delete(id.value);
    if (session?.size === 0) this.#sessions.delete(id.sessionId);
  }

  /** Those that end with this session, this one member, or the whole connection. */
  within(target: RemovalTarget): Member[] {
    if (target === "connection") return [...this.#sessions.values()].flatMap((session) => [...session.values()]);
    if (typeof target === "number") return [...(this.#sessions.get(target)?.values() ?? [])];
    const member = this.get(target);
    return member === undefined ? [] : [member];
  }
}

/** One member, a session's number, or everything. */
export type RemovalTarget = MemberId | number | "connection";
