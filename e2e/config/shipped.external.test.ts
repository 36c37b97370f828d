import fs from "node:fs";
import path from "node:path";
import { loadConfig } from "@ferrymq/config";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { ACTIVEMQ_EXAMPLES, startActiveMq } from "../support/activemq.ts";
import { runFerrymq, startBroker } from "../support/broker.ts";
import { requireFile } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

/** The key of the sample `credentials-enc.properties`, as ActiveMQ's own example gives it. */
const env = { ACTIVEMQ_ENCRYPTION_PASSWORD: "activemq" };
const scratchStore = () => ["--data", temporaryDirectory()];

test("Debian's activemq.xml passes config check and starts", async () => {
  const configFile = requireFile("/etc/activemq/instances-available/main/activemq.xml", "activemq");
  expect(loadConfig(configFile, {}).config.persistenceAdapter.journal.directory).toBe(
    "/var/lib/activemq/main/data/kahadb",
  );
  expect(await runFerrymq(["config", "check", configFile, ...scratchStore()])).toMatchObject({ code: 0 });
  const broker = await startBroker({ configFile });
  expect((await broker.waitForLog("Listening on")).listener).toBe("openwire");
});

const VARIANTS = [
  "",
  ..."-jdbc -mqtt -scalability -security -specjms -static-network-broker1 -stomp -throughput".split(" "),
];

test.each(VARIANTS)("ActiveMQ's example activemq%s.xml passes config check and starts", async (variant) => {
  const original = requireFile(`${ACTIVEMQ_EXAMPLES}/activemq${variant}.xml`, "activemq");
  expect(
    await runFerrymq(["config", "check", original, "--allow-anonymous", ...scratchStore()], { env }),
  ).toMatchObject({ code: 0, stderr: "" });

  // Tests listen on loopback only, so a scratch copy is started.
  const conf = temporaryDirectory();
  fs.cpSync(ACTIVEMQ_EXAMPLES, conf, { recursive: true });
  const configFile = path.join(conf, path.basename(original));
  fs.writeFileSync(configFile, fs.readFileSync(original, "utf8").replaceAll("0.0.0.0", "127.0.0.1"));
  const broker = await startBroker({ configFile, env });
  expect(broker.log.filter(({ level }) => level === "error")).toEqual([]);
  await broker.stop();
});

test("the store that a real ActiveMQ has left is recognised, and stays as it was", async () => {
  const activeMq = await startActiveMq();
  await (await connectStomp(activeMq.ports.stomp)).send("/queue/a", "kept", { persistent: true });
  await activeMq.stop();
  const listing = () => fs.readdirSync(activeMq.directory, { recursive: true });
  const before = listing();
  const { code, stderr } = await runFerrymq(["start", "--config", activeMq.configFile], { cwd: activeMq.directory });
  expect([code, stderr]).toEqual([1, expect.stringContaining("holds ActiveMQ's KahaDB files")]);
  expect(listing()).toEqual(before);
});
