import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import type http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { eventually } from "../../test-support/waiting.ts";
import { adminClient, beginRequest } from "../support/admin.ts";
import { runFerrymq, startBroker } from "../support/broker.ts";
import { connectStomp, PERSISTENT } from "../support/stomp.ts";
import { expectConsistentBackup, newArchiveName } from "./consistency.ts";

const MIB = 1024 * 1024;

async function beginBackup(broker): Promise<http.IncomingMessage> {
  const options = { body: "{}", headers: { "content-type": "application/json" } };
  const [response] = await once(beginRequest(broker.ports.admin, "/api/v1/backup", options), "response");
  return response;
}

test("a backup of a journal under traffic is one moment, with all that was confirmed before it", async () => {
  await expectConsistentBackup(await startBroker({ admin: true }));
});

test("a slow reader gets the moment at which it began, and holds the journal's files only until it is done", async () => {
  const config = { persistenceAdapter: { journal: { journalMaxFileLength: "1mb" } } };
  const broker = await startBroker({ admin: true, config });
  const journal = path.join(broker.dataDirectory, "journal");
  const segmentCount = () => fs.readdirSync(journal).filter((name) => /\.(log|pack)$/.test(name)).length;
  const client = await connectStomp(broker.ports.stomp);
  // More than the sockets hold, and nothing that compresses.
  for (let count = 0; count < 24; count++) await client.send("/queue/a", randomBytes(MIB), PERSISTENT);

  const leaving = await beginBackup(broker);
  await expect(adminClient(broker).download("backup", {})).rejects.toThrow("Another backup is running");
  leaving.destroy();
  await broker.waitForLog("backup failed: The reader left");

  const slow = await beginBackup(broker);
  await (await client.subscribe("/queue/a")).take(24);
  await client.send("/queue/later", "too late", PERSISTENT);
  expect(segmentCount()).toBeGreaterThan(20);
  const archive = newArchiveName();
  fs.writeFileSync(archive, await buffer(slow));
  const imported = await runFerrymq(["store", "import", archive, "--json"]);
  expect(JSON.parse(imported.stdout)).toMatchObject({ messages: 24 });
  await eventually(() => expect(segmentCount()).toBeLessThan(8));

  for (let count = 0; count < 24; count++) await client.send("/queue/b", randomBytes(MIB), PERSISTENT);
  const overtaken = await beginBackup(broker);
  await broker.stop();
  await expect(buffer(overtaken)).rejects.toThrow("aborted");
});
