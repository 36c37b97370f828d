// Makes a backup in a thread of its own, so that neither its work nor its second index of the store holds up clients.
// It first posts the totals. Then it answers each message with the next piece of the archive, and at the end with null.

import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { openJournalSnapshot } from "@ferrymq/store";
import { openSqlSnapshot } from "@ferrymq/store-sql";
import { encodeArchive } from "./backup/archive.ts";
import { itemsOf, totalsOf } from "./backup/export.ts";
import type { SnapshotSource } from "./backup/snapshot-source.ts";

const port = parentPort as MessagePort;
const source: SnapshotSource = workerData;
const snapshot = await (source.kind === "journal"
  ? openJournalSnapshot(source.directory, source.files)
  : openSqlSnapshot(source));

port.postMessage(totalsOf(snapshot.contents));
await once(port, "message");
for await (const piece of encodeArchive(itemsOf(snapshot, snapshot.contents))) {
  port.postMessage(piece);
  await once(port, "message");
}
await snapshot.close();
port.postMessage(null);
