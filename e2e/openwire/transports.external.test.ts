import dgram from "node:dgram";
import { once } from "node:events";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { type JavaProgram, startJava } from "../support/java.ts";
import { jvmOptionsToTrust } from "../support/java-trust.ts";

const LISTENERS = {
  nio: "nio://127.0.0.1:0",
  ssl: "ssl://127.0.0.1:0",
  auto: "auto://127.0.0.1:0",
  secureAuto: "auto+ssl://127.0.0.1:0",
  udp: "udp://127.0.0.1:0",
  impatient: "tcp://127.0.0.1:0?wireFormat.maxInactivityDuration=300&wireFormat.maxInactivityDurationInitalDelay=0",
};

let java: JavaProgram;
let broker: BrokerProcess;
beforeAll(async () => {
  const authority = new Authority();
  const trust = await jvmOptionsToTrust(authority);
  const { certFile, keyFile } = authority.issueServer();
  const transportConnectors = Object.entries(LISTENERS).map(([name, uri]) => ({ name, uri }));
  [java, broker] = await Promise.all([
    startJava(trust),
    startBroker({ config: { transportConnectors, sslContext: { certificate: certFile, key: keyFile } } }),
  ]);
});

test.each([
  ["nio", "nio"],
  ["ssl", "ssl"],
  ["tcp", "auto"],
  ["ssl", "secureAuto"],
  ["udp", "udp"],
])("a %s:// client exchanges every type of message through the %s listener", async (scheme, listener) => {
  const url = `${scheme}://127.0.0.1:${broker.ports[listener]}`;
  expect(await java.run("Peers.exchangeEveryBodyType", url)).toBe("passed");
});

test("a client's maxInactivityDuration of 0 turns the inactivity monitor off", async () => {
  expect(await java.run("Peers.stayIdleWithoutKeepAlives", `tcp://127.0.0.1:${broker.ports.impatient}`)).toBe("passed");
});

test("a backlog does not overrun a UDP client", async () => {
  expect(await java.run("Peers.receiveABacklog", `udp://127.0.0.1:${broker.ports.udp}`)).toBe("passed");
});

test("datagrams that are lost in either direction are sent again", async () => {
  const relay = await startLossyRelay(broker.ports.udp, 23);
  expect(await java.run("Peers.exchangeSmallAndLargeMessages", `udp://127.0.0.1:${relay.port}`)).toBe("passed");
  expect(relay.dropped.toBroker).toBeGreaterThan(0);
  expect(relay.dropped.toClient).toBeGreaterThan(0);
});

test("UDP asks for a login like any other listener", async () => {
  const guarded = await startBroker({
    config: {
      transportConnectors: [{ name: "udp", uri: LISTENERS.udp }],
      authentication: { users: [{ username: "ann", password: "correct-horse" }] },
    },
  });
  expect(await java.run("Peers.logInOnlyWithThePassword", `udp://127.0.0.1:${guarded.ports.udp}`)).toBe("passed");
});

/** Relays datagrams between clients and the broker, and drops one in every `period` each way. */
async function startLossyRelay(brokerPort, period) {
  const front = dgram.createSocket("udp4");
  const backs = new Map();
  const seen = { toBroker: 0, toClient: 0 };
  const dropped = { toBroker: 0, toClient: 0 };
  const forward = (direction, socket, datagram, port) => {
    if (++seen[direction] % period === 0) dropped[direction]++;
    else socket.send(datagram, port, "127.0.0.1");
  };
  front.on("message", (datagram, client) => {
    if (!backs.has(client.port)) {
      const back = dgram.createSocket("udp4").on("message", (reply) => forward("toClient", front, reply, client.port));
      backs.set(client.port, back.bind(0, "127.0.0.1"));
    }
    forward("toBroker", backs.get(client.port), datagram, brokerPort);
  });
  await once(front.bind(0, "127.0.0.1"), "listening");
  cleanUpLater(() => {
    for (const socket of [front, ...backs.values()]) socket.close();
  });
  return { port: front.address().port, dropped };
}
