import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { type BrokerProcess, launchFerrymq, runFerrymq, STANDARD_SCHEMES, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import type { Exit } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";
import { ON_FREE_PORTS } from "./standard-listeners.ts";

function expectOneLine({ code, stderr, stdout }: Exit, ...parts: (string | RegExp)[]): void {
  expect(stderr).toMatch(/^ferrymq: .+\n$/);
  for (const part of parts) expect(stderr).toMatch(part);
  expect(stdout).not.toContain("Listening");
  expect(code).toBe(1);
}

test("with no configuration it listens on loopback, logs a line for each listener, and stores in ./data", async () => {
  const cwd = temporaryDirectory();
  const program = launchFerrymq(["start", ...ON_FREE_PORTS], { cwd });

  const lines = (await program.lines.takeUntil((line) => line.includes("is ready"))).map((line) => JSON.parse(line));

  expect(lines.filter(({ listener }) => listener !== undefined).map(({ listener, msg }) => [listener, msg])).toEqual(
    Object.entries({ ...STANDARD_SCHEMES, admin: "http" }).map(([name, scheme]) => [
      name,
      expect.stringMatching(`^Listening on ${scheme}://127.0.0.1:[1-9]`),
    ]),
  );
  expect(fs.readdirSync(path.join(cwd, "data/journal"))).not.toEqual([]);
  expect(await program.end()).toMatchObject({ code: 0, stderr: "" });
});

test("the log can be text, and the audit log a file of its own", async () => {
  const file = temporaryFile(
    "logs.yaml",
    `log: { format: text, auditFile: logs/audit.log }
authentication: { users: [{ username: billing, password: hidden-word }] }
transportConnectors: [{ uri: "stomp://127.0.0.1:0" }]`,
  );
  const program = launchFerrymq(["start", "--config", file], { cwd: path.dirname(file) });
  const listening = await program.lines.find((line) => line.includes("Listening"));
  await connectStomp(Number(/127.0.0.1:(\d+)/.exec(listening)?.[1]), { login: "billing", passcode: "hidden-word" });
  const { stdout } = await program.end();

  expect(listening).toMatch(/\[\d\d:\d\d:\d\d\] .*INFO.*Listening on stomp:/);
  const audit = fs.readFileSync(path.join(path.dirname(file), "logs/audit.log"), "utf8");
  expect(JSON.stringify(JSON.parse(audit.split("\n")[0]))).toContain("billing");
  expect(stdout).not.toContain("billing");
  expect(stdout + audit).not.toContain("hidden-word");
});

describe("it does not start, and says why in one line, given", () => {
  let running: BrokerProcess;
  beforeAll(async () => {
    running = await startBroker();
  });

  test("a port in use", async () => {
    const exit = await runFerrymq(["start", ...ON_FREE_PORTS, "--port", `mqtt=${running.ports.mqtt}`]);
    expectOneLine(exit, '"mqtt"', `Port ${running.ports.mqtt} on 127.0.0.1 is already in use`);
  });

  test("a data directory that another broker has, which carries on", async () => {
    const client = await connectStomp(running.ports.stomp);
    await client.send("/queue/kept", "message");

    const exit = await runFerrymq(["start", ...ON_FREE_PORTS, "--data", running.dataDirectory]);

    expectOneLine(exit, running.dataDirectory, "locked by another broker");
    expect(await client.browse("/queue/kept")).toMatchObject([{ text: "message" }]);
  });

  test("a data directory that cannot be made", async () => {
    const file = temporaryFile("a-file", "");
    expectOneLine(await runFerrymq(["start", ...ON_FREE_PORTS, "--data", file]), file);
  });

  test("a damaged journal, until `store repair` has saved the rest", async () => {
    const broker = await startBroker();
    const client = await connectStomp(broker.ports.stomp);
    for (const text of ["first", "soon to be damaged", "third", "fourth"]) await client.send("/queue/damage", text);
    await broker.kill();
    const journal = path.join(broker.dataDirectory, "journal");
    const files = fs.readdirSync(journal, { withFileTypes: true }).filter((entry) => entry.isFile());
    const file = files
      .map(({ name }) => path.join(journal, name))
      .find((candidate) => fs.readFileSync(candidate).includes("soon to be damaged")) as string;
    const content = fs.readFileSync(file);
    content.write("SOON TO BE DAMAGED", content.indexOf("soon to be damaged"));
    fs.writeFileSync(file, content);

    const exit = await runFerrymq(["start", ...ON_FREE_PORTS, "--data", broker.dataDirectory]);

    expectOneLine(exit, file, /damaged at offset \d+/, "ferrymq store repair");
    const store = (command: string) => runFerrymq(["store", command, "--data", broker.dataDirectory]);
    expect(await store("verify")).toMatchObject({ code: 1, stdout: expect.stringContaining(file) });
    expect(fs.readFileSync(file).equals(content)).toBe(true);

    expect(await store("repair")).toMatchObject({ code: 0, stdout: expect.stringContaining(".damaged") });
    expect(await store("verify")).toMatchObject({ code: 0, stdout: expect.stringContaining("is sound") });
    await broker.start();
    const saved = await (await connectStomp(broker.ports.stomp)).browse("/queue/damage");
    expect(texts(saved)).toEqual(["first", "third", "fourth"]);
  });

  test("a misspelt key", async () => {
    const file = temporaryFile("typo.yaml", "brokerName: one\npersistant: false\n");
    expectOneLine(await runFerrymq(["start", "--config", file]), `${file}:2`, "persistent");
  });

  test("a configuration file that is not there", async () => {
    expectOneLine(await runFerrymq(["start", "--config", "nowhere.yaml"]), "nowhere.yaml");
  });

  test("a listener open to the network with no users", async () => {
    const file = temporaryFile("open.yaml", "transportConnectors: [{ uri: 'mqtt://0.0.0.0:0' }]");
    expectOneLine(await runFerrymq(["start", "--config", file]), "0.0.0.0", "--allow-anonymous");
  });

  test("a new port for a listener that it does not have", async () => {
    expectOneLine(await runFerrymq(["start", "--port", "mqt=1884"]), '"mqt"', "mqtt");
  });
});
