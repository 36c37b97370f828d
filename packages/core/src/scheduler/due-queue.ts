import TinyQueue from "tinyqueue";
import type { ScheduleTable } from "./schedule-table.ts";

const TOLERATED_REMOVED_ROWS = 512;

/** Rows of the table, soonest first. One that has been removed stays until it comes to the top, or most are such. */
export class DueQueue {
  readonly #table: ScheduleTable;
  #rows: TinyQueue<number>;

  constructor(table: ScheduleTable) {
    this.#table = table;
    this.#rows = new TinyQueue<number>([], table.soonestFirst);
  }

  get isEmpty(): boolean {
    return this.#rows.length === 0;
  }

  get nextDueAt(): number {
    const row = this.#rows.peek();
    return row === undefined ? Infinity : this.#table.dueAtOf(row);
  }

  add(row: number): void {
    if (this.#rows.length > this.#table.size * 2 + TOLERATED_REMOVED_ROWS) this.#weed();
    this.#rows.push(row);
  }

  /** The next row, unless that has been removed. */
  take(): number | undefined {
    const row = this.#rows.pop() as number;
    if (this.#table.has(row)) return row;
    this.#table.free(row);
    return undefined;
  }

  #weed(): void {
    const table = this.#table;
    const rows = this.#rows.data;
    for (const row of rows) if (!table.has(row)) table.free(row);
    this.#rows = new TinyQueue(
      rows.filter((row) => table.has(row)),
      table.soonestFirst,
    );
  }
}
