import { type Operation, type Store, type StoreContents, StoredMessageCodec } from "@ferrymq/store";
import { CommandError } from "../command-error.ts";
import type { ShowProgress } from "../terminal/output.ts";
import { type Item, readArchive } from "./archive.ts";
import type { Totals } from "./export.ts";

/** Holds the archive's id from the first commit of an import to its last. */
export const UNFINISHED_IMPORT = "import/unfinished";
const BATCH_BYTES = 4 * 1024 * 1024;
const BATCH_OPERATIONS = 5000;

export type ArchiveSummary = Extract<Item, { kind: "header" }> & Totals;

/** Reads it all, so that a damaged archive is refused before any store is touched. */
export async function checkArchive(file: string, show: ShowProgress): Promise<ArchiveSummary> {
  let header: Extract<Item, { kind: "header" }> | undefined;
  let [messages, records] = [0, 0];
  for await (const item of readArchive(file)) {
    if (item.kind === "header") header = item;
    else if (item.kind === "record") records++;
    else messages += item.placements.length;
    show(messages, header?.entries ?? 0);
  }
  if (header?.entries !== messages) throw new CommandError(`${file} does not hold all that it says it does`);
  return { ...header, messages, records };
}

/** A broker that has only been started and stopped leaves these. */
export function isCounter(key: string): boolean {
  return key.startsWith("broker/");
}

/** A store in which this same import was cut off will do too. */
export function refuseUnlessEmpty({ backlogs, records }: StoreContents, importId: string): void {
  const isEmpty = backlogs.size === 0 && [...records.keys()].every(isCounter);
  if (isEmpty || records.get(UNFINISHED_IMPORT) === importId) return;
  throw new CommandError("That store is not empty. Import into a new data directory or database");
}

/** Into a store that is empty, or in which an import of this same archive was cut off. */
export async function importStore(
  store: Store,
  contents: StoreContents,
  file: string,
  { archiveId, storeId, entries }: ArchiveSummary,
  show: ShowProgress,
): Promise<void> {
  refuseUnlessEmpty(contents, archiveId);
  const codec = new StoredMessageCodec(storeId);
  let batch: Operation[] = [{ kind: "record", key: UNFINISHED_IMPORT, value: archiveId }];
  let [batchBytes, done] = [0, 0];

  for await (const item of readArchive(file)) {
    if (item.kind === "record") {
      batch.push(item);
      batchBytes += item.key.length + item.value.length;
    } else if (item.kind === "message") {
      const message = codec.decode(item.bytes);
      const placements = item.placements.filter(({ backlog }) => {
        return message.sequence > (contents.backlogs.get(backlog)?.lastSequence ?? 0);
      });
      if (placements.length > 0) batch.push({ kind: "add", message, placements });
      batchBytes += item.bytes.length + placements.length * 8;
      done += item.placements.length;
    }
    if (batchBytes < BATCH_BYTES && batch.length < BATCH_OPERATIONS) continue;
    if (store.isFull) throw new CommandError("The disk is nearly full. Make room, and run the same import again");
    await store.commit(batch);
    [batch, batchBytes] = [[], 0];
    show(done, entries);
  }
  await store.commit([...batch, { kind: "record", key: UNFINISHED_IMPORT, value: undefined }]);
}
