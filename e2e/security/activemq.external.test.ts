import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { startActiveMq } from "../support/activemq.ts";
import { startBroker } from "../support/broker.ts";
import { activeMqClientJars } from "../support/java.ts";
import { Program, requireProgram } from "../support/programs.ts";
import { commonRows, credentialsOf, JMS_ROWS, type Outcome, run, securedXml, spell } from "./permission-table.ts";
import { stompProbe } from "./probes.ts";

const ports: Record<string, Record<string, number>> = {};
let java: Program;

beforeAll(async () => {
  const classPath = activeMqClientJars().join(path.delimiter);
  const source = path.join(import.meta.dirname, "Probe.java");
  java = new Program(requireProgram("java", "default-jdk-headless"), [
    "-XX:TieredStopAtLevel=1",
    "-cp",
    classPath,
    source,
  ]);
  const activeMq = await startActiveMq({ xml: securedXml });
  ports.ActiveMQ = activeMq.ports;
  ports.FerryMQ = (await startBroker({ configFile: activeMq.configFile })).ports;
});

describe.each(["ActiveMQ", "FerryMQ"])("with the same activemq.xml, %s", (broker) => {
  test("allows and denies a STOMP client what the table says", async () => {
    const rows = [...commonRows("stomp", broker), ...JMS_ROWS];
    expect(await run(rows, stompProbe(ports[broker].stomp))).toEqual(spell(rows));
  });

  test("allows and denies the Java client what the table says", async () => {
    const rows = [...commonRows("openwire", broker), ...JMS_ROWS];
    const outcomes = await run(rows, async (user, action, destination) => {
      const { name = "-", password = "-" } = credentialsOf(user);
      java.child.stdin.write(
        `tcp://127.0.0.1:${ports[broker].openwire} ${name} ${password} ${action} ${destination}\n`,
      );
      return (await java.lines.next()) as Outcome;
    });
    expect(outcomes).toEqual(spell(rows));
  });
});
