import { type Page, type PageRequest, type Snapshot, StoredMessageCodec } from "@ferrymq/store";
import { connectOnce } from "./connect.ts";
import type { Session } from "./drivers/session.ts";
import { UnusableDatabaseError } from "./errors.ts";
import { describeAddress, type SqlStoreOptions } from "./options.ts";
import { readMessages, restore } from "./reading.ts";
import { readStoreRow, tablesOf } from "./schema.ts";
import { runInSlices } from "./slices.ts";
import { TableIndex } from "./table-index.ts";

/** The tables as they are now, read in one transaction on a connection of its own. It takes no lease and no lock. */
export async function openSqlSnapshot({
  address,
  tablePrefix,
}: Pick<SqlStoreOptions, "address" | "tablePrefix">): Promise<Snapshot> {
  const tables = tablesOf(tablePrefix);
  const database = describeAddress(address);
  const index = new TableIndex();
  const session = await connectOnce(address);
  try {
    await session.beginSnapshot();
    const { storeId } = await readStoreRow(session, tables, database);
    const run = <Result>(task: (session: Session) => Promise<Result>): Promise<Result> => task(session);
    const records = await restore({ run }, tables, index);
    const codec = new StoredMessageCodec(storeId);

    const read = async (request: PageRequest): Promise<Page> => {
      const { entries: listed, more } = index.list(request);
      const ids = listed.map(({ id }) => id);
      const found = await readMessages(session, tables, ids);
      const entries = listed.map(({ id, state }) => {
        const bytes = found.get(id);
        if (bytes !== undefined) return { message: codec.decode(bytes), state };
        throw new UnusableDatabaseError(`Message ${id} is missing from ${tables.messages} in ${database}`);
      });
      return { entries, more };
    };
    const contents = { id: storeId, records, backlogs: await runInSlices(index.summarize()) };
    return { contents, read, close: async () => session.close() };
  } catch (error) {
    session.close();
    throw error;
  }
}
