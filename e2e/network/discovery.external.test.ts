import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { REPOSITORY, temporaryFile } from "../../test-support/files.ts";
import { ACTIVEMQ_EXAMPLES } from "../support/activemq.ts";
import { startJava } from "../support/java.ts";
import { type Program, requireFile } from "../support/programs.ts";
import type { StompClient } from "../support/stomp.ts";
import { LAN_ADDRESS, Namespace, untilPrinted } from "./namespace.ts";

const CONFIGS = path.join(REPOSITORY, "configs/network");
const PAIRS = ["static-X.yaml", "static-X.xml", "multicast-X.yaml", "multicast-X.xml"];
const filesOf = (pair: string) => ["a", "b"].map((side) => pair.replace("X", side));

async function expectBothWays([a, b]: StompClient[]): Promise<void> {
  await Promise.all([a.send("/queue/to-b", "from a"), b.send("/queue/to-a", "from b")]);
  expect(await (await b.subscribe("/queue/to-b")).texts(1)).toEqual(["from a"]);
  expect(await (await a.subscribe("/queue/to-a")).texts(1)).toEqual(["from b"]);
}

async function expectCleanStops(brokers: Program[]): Promise<void> {
  for (const broker of brokers) expect(await broker.end()).toMatchObject({ code: 0, stderr: "" });
}

test("every example in configs/network belongs to a pair", () => {
  expect(fs.readdirSync(CONFIGS).sort()).toEqual(PAIRS.flatMap(filesOf).sort());
});

test.each(PAIRS)("the pair %s runs as shipped", async (pair) => {
  const lan = await Namespace.open();
  const brokers = await Promise.all(filesOf(pair).map((file) => lan.startBroker(path.join(CONFIGS, file))));
  await expectBothWays(await Promise.all([61613, 61615].map((port) => lan.connectStomp(port))));
  await expectCleanStops(brokers);
});

test.each(["static", "dynamic"])("ActiveMQ's own %s network examples link up", async (kind) => {
  const lan = await Namespace.open();
  const brokers = await Promise.all(
    [1, 2].map((number) => {
      const file = requireFile(`${ACTIVEMQ_EXAMPLES}/activemq-${kind}-network-broker${number}.xml`, "activemq");
      return lan.startBroker(file, ["--allow-anonymous"], { ACTIVEMQ_CONF: ACTIVEMQ_EXAMPLES });
    }),
  );
  for (const broker of brokers) await untilPrinted(broker, "A link is up");
  await expectCleanStops(brokers);
});

test("a Java client's discovery: URL finds a broker", async () => {
  const lan = await Namespace.open();
  await lan.startBroker(path.join(CONFIGS, "multicast-b.yaml"));
  const java = await startJava(["-Djava.net.preferIPv4Stack=true"], lan.launcher);
  const url = "discovery:(multicast://default?group=example&joinNetworkInterface=lo&networkInterface=lo)";
  expect(await java.run("Network.sendsAndReceives", url)).toBe("passed");
});

describe("off loopback, with logins", () => {
  const LOGIN = { login: "app", passcode: "app's password" };

  function configFile(number: number, brokerSecret?: string): string {
    const uri = "multicast://default?networkInterface=lo&keepAliveInterval=100";
    const config = {
      transportConnectors: [
        { uri: `tcp://0.0.0.0:${7000 + number}`, publishedHost: LAN_ADDRESS, discoveryUri: uri },
        { uri: `stomp://127.0.0.1:${8000 + number}` },
      ],
      // This login would do, if it were ever sent.
      networkConnectors: [{ uri, userName: LOGIN.login, password: LOGIN.passcode }],
      authentication: { brokerSecret, users: [{ username: LOGIN.login, password: LOGIN.passcode, groups: "brokers" }] },
    };
    return temporaryFile("ferrymq.yaml", JSON.stringify(config));
  }

  test("brokers that share a secret link, and no other does", async () => {
    const secret = "sixteen characters or more";
    const lan = await Namespace.open();
    const [first, , wrong, without] = await Promise.all([
      lan.startBroker(configFile(1, secret)),
      lan.startBroker(configFile(2), [], { FERRYMQ_BROKER_SECRET: secret }),
      lan.startBroker(configFile(3, "another secret altogether")),
      lan.startBroker(configFile(4)),
    ]);
    await expectBothWays(await Promise.all([8001, 8002].map((port) => lan.connectStomp(port, LOGIN))));
    await untilPrinted(wrong, "do not have the same shared secret");
    await untilPrinted(without, `Not linking to tcp://${LAN_ADDRESS}:7001`);
    for (const outsider of [wrong, without]) expect(outsider.lines.all.join()).not.toContain("A link is up");
    expect(first.lines.all.join()).not.toContain(secret);
  });

  test("a connector's login is not sent to a peer that was found by multicast", async () => {
    const lan = await Namespace.open();
    const [broker] = await Promise.all([1, 2].map((n) => lan.startBroker(configFile(n), ["--allow-anonymous"])));
    await untilPrinted(broker, "A peer with no login may not act as a broker");
  });
});
