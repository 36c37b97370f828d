import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { startActiveMq } from "../support/activemq.ts";
import { startBroker } from "../support/broker.ts";
import { activeMqClientJars } from "../support/java.ts";
import { Program, requireProgram } from "../support/programs.ts";
import {
  commonRows,
  credentialsOf,
  JMS_ROWS,
  type Outcome,
  type Probe,
  type Row,
  run,
  securedXml,
  spell,
} from "./permission-table.ts";
import { stompProbe } from "./probes.ts";

/** In stompit's words. */
const HUNG_UP = "connection ended unexpectedly";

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

/** ActiveMQ hangs up on about one wrong login in a hundred before it has written its refusal. */
function askingAgain(probe: Probe, triesLeft = 5): Probe {
  return (user, action, destination) =>
    probe(user, action, destination).catch((error) => {
      if (action !== "login" || error.message !== HUNG_UP || triesLeft === 1) throw error;
      return askingAgain(probe, triesLeft - 1)(user, action, destination);
    });
}

function javaProbe(port: number): Probe {
  return async (user, action, destination) => {
    const { name = "-", password = "-" } = credentialsOf(user);
    java.child.stdin.write(`tcp://127.0.0.1:${port} ${name} ${password} ${action} ${destination}\n`);
    const outcome = await java.lines.next();
    if (outcome === "hung-up") throw new Error(HUNG_UP);
    return outcome as Outcome;
  };
}

describe.each(["ActiveMQ", "FerryMQ"])("with the same activemq.xml, %s", (broker) => {
  const ask = (rows: Row[], probe: Probe) => run(rows, broker === "ActiveMQ" ? askingAgain(probe) : probe);

  test("allows and denies a STOMP client what the table says", async () => {
    const rows = [...commonRows("stomp", broker), ...JMS_ROWS];
    expect(await ask(rows, stompProbe(ports[broker].stomp))).toEqual(spell(rows));
  });

  test("allows and denies the Java client what the table says", async () => {
    const rows = [...commonRows("openwire", broker), ...JMS_ROWS];
    expect(await ask(rows, javaProbe(ports[broker].openwire))).toEqual(spell(rows));
  });
});
