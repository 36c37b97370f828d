import type { Message } from "@ferrymq/commands";
import type { BacklogId, BacklogSummary, Store, StoreContents } from "@ferrymq/store/contract";

/** The kinds of record that the core stores, each under `kind/name`. docs/architecture.md describes their values. */
export type RecordKind =
  | "broker"
  | "queue"
  | "subscription"
  | "filter"
  | "member"
  | "sent"
  | "session"
  | "state"
  | "job"
  | "transaction"
  | "producer"
  | "copies"
  | "outbox"
  | "shipment"
  | "departure"
  | "arrival"
  | "network";

export function recordKey(kind: RecordKind, name: string | number): string {
  return `${kind}/${name}`;
}

/** A name in two parts, either of which may hold any text. */
export function pairName(first: string | number, second: string): string {
  return JSON.stringify([first, second]);
}

/** Store backlogs that belong to no destination. */
export const SystemBacklog = { retained: 1, scheduled: 2, prepared: 3, wills: 4 } as const;

const LANES_PER_BACKLOG = 16;

/** Each priority of a backlog is a backlog of its own in the store. Backlogs are numbered from 1. */
export function laneId(backlogNumber: number, priority: number): BacklogId {
  return backlogNumber * LANES_PER_BACKLOG + priority;
}

export function backlogNumberOf(lane: BacklogId): number {
  return Math.floor(lane / LANES_PER_BACKLOG);
}

/** What the store held at the start. */
export class Recovered {
  readonly lanes: ReadonlyMap<BacklogId, BacklogSummary>;
  readonly #store: Store;
  readonly #records = new Map<string, Map<string, string>>();

  constructor(store: Store, contents: StoreContents) {
    this.#store = store;
    this.lanes = contents.backlogs;
    for (const [key, value] of contents.records) {
      const kind = key.slice(0, key.indexOf("/"));
      const records = this.#records.get(kind) ?? new Map();
      this.#records.set(kind, records.set(key.slice(kind.length + 1), value));
    }
  }

  records(kind: RecordKind): ReadonlyMap<string, string> {
    return this.#records.get(kind) ?? new Map();
  }

  /** The records whose names were made by `pairName`. */
  *pairs<First extends string | number>(kind: RecordKind): Generator<[first: First, second: string, value: string]> {
    for (const [name, value] of this.records(kind)) {
      const [first, second] = JSON.parse(name);
      yield [first, second, value];
    }
  }

  /** All of a system backlog, by sequence. */
  async messages(backlog: BacklogId): Promise<Map<number, Message>> {
    const messages = new Map<number, Message>();
    let after = 0;
    for (let more = this.lanes.has(backlog); more; ) {
      const page = await this.#store.read({ backlog, after, maxCount: 8192, maxBytes: 8 * 1024 * 1024 });
      for (const { message } of page.entries) {
        message.unpin();
        messages.set(message.sequence, message);
        after = message.sequence;
      }
      more = page.more;
    }
    return messages;
  }
}
