import type { BacklogId, EntryState } from "@ferrymq/store";
import { listConditions } from "./id-conditions.ts";

/** Changes are grouped into statements this many at a time, which takes a few milliseconds. */
export const CHANGES_PER_GROUP = 4096;

/** A placement's new state, or null if it is removed. */
export type NewState = EntryState | null;

interface Column {
  readonly name: string;
  readonly values: readonly number[];
}

/** Updates and removals of placements that are already in the table. */
export class PlacementChanges {
  // Three flat lists, because dropping a backlog may add millions of entries.
  readonly #messageIds: number[] = [];
  readonly #backlogs: BacklogId[] = [];
  readonly #states: NewState[] = [];

  get isEmpty(): boolean {
    return this.#states.length === 0;
  }

  add(messageId: number, backlog: BacklogId, state: NewState): void {
    this.#messageIds.push(messageId);
    this.#backlogs.push(backlog);
    this.#states.push(state);
  }

  /** To be run in order. Changes to the messages in `deletedIds` are left out. */
  *statements(table: string, maxListLength: number, deletedIds: ReadonlySet<number>): Iterable<string> {
    for (let start = 0; start < this.#states.length; start += CHANGES_PER_GROUP) {
      const end = start + CHANGES_PER_GROUP;
      const ids = { name: "message_id", values: this.#messageIds.slice(start, end) };
      const backlogs = { name: "backlog", values: this.#backlogs.slice(start, end) };
      const states = this.#states.slice(start, end);
      // A statement names one value of one column and lists those of the other, so fewer values make fewer statements.
      const [fixed, listed] = countDistinct(ids) < countDistinct(backlogs) ? [ids, backlogs] : [backlogs, ids];

      const groups = new Map<number, Map<number, NewState>>();
      for (const [index, state] of states.entries()) {
        if (deletedIds.has(ids.values[index])) continue;
        const group = groups.get(fixed.values[index]) ?? new Map();
        groups.set(fixed.values[index], group.set(listed.values[index], state));
      }
      for (const [value, group] of groups) {
        for (const [state, values] of keysByState(group)) {
          const action = state === null ? `DELETE FROM ${table}` : `UPDATE ${table} SET state = ${state}`;
          // Lists only: a range of ids would also scan the placements of every other backlog.
          for (const condition of listConditions(values, maxListLength)) {
            yield `${action} WHERE ${fixed.name} = ${value} AND ${listed.name} ${condition}`;
          }
        }
      }
    }
  }
}

function countDistinct({ values }: Column): number {
  return new Set(values).size;
}

function keysByState(states: ReadonlyMap<number, NewState>): Map<NewState, number[]> {
  const keys = new Map<NewState, number[]>();
  for (const [key, state] of states) {
    const list = keys.get(state) ?? [];
    list.push(key);
    keys.set(state, list);
  }
  return keys;
}
