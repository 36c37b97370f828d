import { ByteReader } from "@ferrymq/store";
import type { Row, Session } from "./drivers/session.ts";
import { idConditions } from "./id-conditions.ts";
import type { ReconnectingSession } from "./reconnecting-session.ts";
import type { Tables } from "./schema.ts";
import { type PausableWork, runInSlices } from "./slices.ts";
import type { TableIndex } from "./table-index.ts";

/** A page is parsed and indexed in one turn of the event loop. */
const ROWS_PER_PAGE = 2048;

type Reader = Pick<ReconnectingSession, "run">;

/** Fills the index, and returns the records. */
export async function restore(reader: Reader, tables: Tables, index: TableIndex): Promise<Map<string, string>> {
  for await (const rows of pagesOf(reader, tables.placements, "message_id", "backlog")) {
    for (const row of rows) {
      index.restorePlacement({
        id: Number(row.message_id),
        backlog: Number(row.backlog),
        sequence: Number(row.seq),
        state: Number(row.state),
        contentBytes: Number(row.content_bytes),
      });
    }
  }

  const records = new Map<string, string>();
  const restoreRecords = async (rows: readonly Row[]): Promise<void> => {
    for (const [id, bytes] of await runInSlices(joinParts(rows))) {
      const fields = new ByteReader(bytes);
      const [key, value] = [fields.text(), fields.text()];
      index.restoreRecord(id, key, value);
      records.set(key, value);
    }
  };
  // The last record of a page may have more parts on the next.
  let unfinished: Row[] = [];
  for await (const page of pagesOf(reader, tables.records, "id", "part")) {
    const rows = [...unfinished, ...page];
    const lastStart = rows.findIndex((row) => row.id === rows[rows.length - 1].id);
    unfinished = rows.splice(lastStart);
    await restoreRecords(rows);
  }
  await restoreRecords(unfinished);
  index.noteCommitted();
  return records;
}

/** By id. Each message is read by one statement, so it is there whole or not at all. */
export async function readMessages(session: Session, tables: Tables, ids: number[]): Promise<Map<number, Buffer>> {
  const pages: Row[][] = [];
  for (const condition of idConditions(ids, session.maxListLength)) {
    pages.push(await session.query(`SELECT * FROM ${tables.messages} WHERE id ${condition}`));
  }
  return runInSlices(joinParts(pages.flat()));
}

/** A whole table, in the order of its key of two columns. */
async function* pagesOf(reader: Reader, table: string, major: string, minor: string): AsyncIterable<Row[]> {
  const select = (condition: string): Promise<Row[]> => {
    const sql = `SELECT * FROM ${table} WHERE ${condition} ORDER BY ${major}, ${minor} LIMIT ${ROWS_PER_PAGE}`;
    return reader.run((session) => session.query(sql));
  };
  for (let after = 0; ; ) {
    let rows = await select(`${major} > ${after}`);
    yield rows;
    if (rows.length < ROWS_PER_PAGE) return;
    after = Number(rows[rows.length - 1][major]);
    // A query of its own finishes that value, because MySQL uses no index to compare two columns at once.
    while (rows.length === ROWS_PER_PAGE) {
      rows = await select(`${major} = ${after} AND ${minor} > ${Number(rows[rows.length - 1][minor])}`);
      yield rows;
    }
  }
}

function* joinParts(rows: readonly Row[]): PausableWork<Map<number, Buffer>> {
  const partsById = new Map<number, Buffer[]>();
  for (const row of rows) {
    const parts = partsById.get(Number(row.id)) ?? [];
    parts[Number(row.part)] = row.bytes as Buffer;
    partsById.set(Number(row.id), parts);
  }
  const values = new Map<number, Buffer>();
  for (const [id, parts] of partsById) values.set(id, parts.length === 1 ? parts[0] : yield* concatenate(parts));
  return values;
}

/** `Buffer.concat` would copy 100 MiB in one go. A part that is missing throws. */
function* concatenate(parts: readonly Buffer[]): PausableWork<Buffer> {
  const whole = Buffer.allocUnsafe(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    offset += part.copy(whole, offset);
    yield;
  }
  return whole;
}
