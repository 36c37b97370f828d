import { beforeAll, describe, onTestFinished, test } from "vitest";
import { startPair, startSharedDirectory } from "../ha/group.ts";
import { startBroker } from "../support/broker.ts";
import { DATABASES, type DatabaseServer } from "../support/databases.ts";
import { expectConsistentBackup } from "./consistency.ts";

describe.each(DATABASES)("on $name, a backup under traffic is one moment", ({ start }) => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await start();
  });

  test.each([
    ["of the tables", { tablePrefix: "shop_" }],
    ["of a journal that only takes its lease there", { leaseOnly: true }],
  ])("%s", async (_name, settings) => {
    const database = { ...server.config(await server.newDatabase()), leaseDuration: "10m", ...settings };
    const broker = await startBroker({ admin: true, config: { persistenceAdapter: { database } } });
    onTestFinished(() => broker.kill());
    await expectConsistentBackup(broker);
  });
});

test.each([
  ["a replicated pair", () => startPair()],
  ["a shared directory", () => startSharedDirectory()],
])("a backup of %s under traffic is one moment", async (_name, start) => {
  const group = await start();
  onTestFinished(() => group.kill());
  await expectConsistentBackup(await group.settled());
});
