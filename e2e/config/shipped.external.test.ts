import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { ACTIVEMQ_EXAMPLES, activeMqXml, startActiveMq } from "../support/activemq.ts";
import { runFerrymq, startBroker } from "../support/broker.ts";
import { outputOf, requireFile, requireProgram } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

/** The key of the sample `credentials-enc.properties`, as ActiveMQ's own example gives it. */
const env = { ACTIVEMQ_ENCRYPTION_PASSWORD: "activemq" };

test("Debian's activemq.xml passes config check and starts", async () => {
  const configFile = requireFile("/etc/activemq/instances-available/main/activemq.xml", "activemq");
  const check = await runFerrymq(["config", "check", configFile]);
  expect(check).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("store: /var/lib/activemq/main/data/kahadb"),
  });
  const broker = await startBroker({ configFile });
  expect((await broker.waitForLog("Listening on")).listener).toBe("openwire");
});

test.each(["", "-mqtt", "-scalability", "-security", "-specjms", "-static-network-broker1", "-stomp", "-throughput"])(
  "ActiveMQ's example activemq%s.xml passes config check and starts",
  async (variant) => {
    const original = requireFile(`${ACTIVEMQ_EXAMPLES}/activemq${variant}.xml`, "activemq");
    expect(await runFerrymq(["config", "check", original], { env })).toMatchObject({ code: 0, stderr: "" });

    // Tests listen on loopback only, so a scratch copy is started.
    const conf = temporaryDirectory();
    fs.cpSync(ACTIVEMQ_EXAMPLES, conf, { recursive: true });
    const configFile = path.join(conf, path.basename(original));
    fs.writeFileSync(configFile, fs.readFileSync(original, "utf8").replaceAll("0.0.0.0", "127.0.0.1"));
    const broker = await startBroker({ configFile, env });
    expect(broker.log.filter(({ level }) => level === "error")).toEqual([]);
    await broker.stop();
  },
);

test("ActiveMQ's example activemq-jdbc.xml is refused for its Derby data source alone", async () => {
  const { code, stdout } = await runFerrymq([
    "config",
    "check",
    requireFile(`${ACTIVEMQ_EXAMPLES}/activemq-jdbc.xml`, "activemq"),
  ]);
  expect(code).toBe(1);
  expect(stdout.split("stops the start:")[1].trim().split("\n")).toEqual([expect.stringContaining("derby")]);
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

test("the commands that are printed for Java key stores give files that work", async () => {
  const cwd = temporaryDirectory();
  const shell = (command: string) => outputOf("sh", ["-c", command], { cwd });
  requireProgram("keytool", "default-jdk-headless");
  await shell(`keytool -genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1 -storetype JKS -keystore broker.ks \
    -storepass harbour -keypass harbour`);
  const configFile = path.join(cwd, "activemq.xml");
  const writeXml = (keyStore: string, trustStore: string) => {
    const elements = `<sslContext><sslContext keyStore="${keyStore}" keyStorePassword="harbour" trustStore="${trustStore}"/></sslContext>`;
    const xml = activeMqXml({ "stomp+ssl": 0 }, { elements });
    fs.writeFileSync(configFile, xml.replace("127.0.0.1:0", "127.0.0.1:0?needClientAuth=true"));
  };
  writeXml("broker.ks", "broker.ks");

  const { stdout } = await runFerrymq(["config", "check", configFile]);
  const [toPkcs12, toPem] = stdout.match(/keytool .*/g) ?? [];
  await shell(`${toPkcs12} -srcstorepass harbour -deststorepass harbour`);
  await shell(`${toPem} -storepass harbour`);
  writeXml("broker-converted.p12", "broker-converted.pem");

  const broker = await startBroker({ configFile });
  const [pfx, ca] = ["p12", "pem"].map((type) => fs.readFileSync(path.join(cwd, `broker-converted.${type}`)));
  const socket = tls.connect({ host: "127.0.0.1", port: broker.ports["stomp+ssl"], ca, pfx, passphrase: "harbour" });
  expect((await connectStomp(socket)).connected.version).toBe("1.2");
});
