import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { adminClient, openStream, operate } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectorTo, startNetwork, untilDemandKnown } from "../support/network.ts";
import { Relay } from "../support/relay.ts";
import { connectStomp } from "../support/stomp.ts";

/** Waits until the broker gives this answer, and returns its words. */
async function answer(broker: BrokerProcess, destination: string, code: string) {
  const ask = async () => (await adminClient(broker).call("why", { destination })).findings;
  await expectSoon(ask).toContainEqual(expect.objectContaining({ code }));
  return (await ask()).find((finding) => finding.code === code)?.text;
}

async function consume(broker: BrokerProcess, queue: string, headers = {}) {
  return (await connectStomp(broker.ports.stomp)).subscribe(`/queue/${queue}`, headers);
}

// A to B to C, one way and one hop.
let chain: Record<"A" | "B" | "C", BrokerProcess>;

beforeAll(async () => {
  const cramped = { destinationPolicy: [{ queue: "cramped", storeLimit: "200kb" }] };
  chain = await startNetwork({
    A: { admin: true, to: [{ to: "B", prefetchSize: 2, excludedDestinations: [{ queue: "private" }] }] },
    B: { admin: true, to: ["C"], config: cramped },
    C: {},
  });
});

test("another broker's consumer gets the messages, and a trace follows them there", async () => {
  const messages = await consume(chain.B, "shared");
  expect(await answer(chain.A, "shared", "remote-consumer")).toContain("Broker B has a consumer");

  const trace = await openStream(adminClient(chain.A), "trace", { destination: "shared" });
  await untilDemandKnown(chain.A, chain.B);
  await (await connectMqtt(chain.A.ports.mqtt)).client.publishAsync("$queue/shared", "x", { qos: 1 });
  const messageId = (await messages.next()).headers["message-id"];
  for (const step of ["A accepted", "A forwarded", "B delivered", "B acknowledged"]) {
    expect(await trace.find(({ broker, stage }) => `${broker} ${stage}` === step)).toMatchObject({ messageId });
  }
});

test("the link excludes the destination", async () => {
  await consume(chain.B, "private");
  expect(await answer(chain.A, "private", "link-excludes")).toContain("Broker B");
});

test("the consumer is beyond networkTTL", async () => {
  await consume(chain.C, "far");
  expect(await answer(chain.A, "far", "beyond-ttl")).toMatch(/Broker C.*2 links away/);
});

test("the link leads the other way", async () => {
  await consume(chain.A, "upstream");
  expect(await answer(chain.B, "upstream", "link-one-way")).toContain("Broker A");
});

test("the other broker has no room", async () => {
  await consume(chain.B, "cramped", { ack: "client" });
  await adminClient(chain.A).call("send", { destination: "cramped", body: "x".repeat(100_000), count: 10 });
  expect(await answer(chain.A, "cramped", "remote-full")).toContain("B has no room");
});

test("the link is down with a message in doubt, until the operator forgets that broker", async () => {
  const far = await startBroker({ config: { brokerName: "far" } });
  const relay = await Relay.open(far.ports.openwire);
  const near = await startBroker({ admin: true, config: { networkConnectors: [connectorTo(relay.port)] } });
  const messages = await consume(far, "orders");
  await untilDemandKnown(near, far);
  relay.loseAnswers();
  await adminClient(near).call("send", { destination: "orders" });
  await messages.next();
  relay.refuse();

  expect(await answer(near, "orders", "link-down")).toContain(`127.0.0.1:${relay.port} is down`);
  expect(await answer(near, "orders", "in-doubt")).toContain("Broker far has yet to say");
  const { stdout } = await operate(near, ["network", "status"]);
  expect(stdout).toMatch(/down for \d+s/);

  const [, id] = /^far +(\w+) +unreachable/m.exec(stdout) ?? [];
  expect(await operate(near, ["network", "forget", id])).toMatchObject({ code: 0 });
  expect(await answer(near, "orders", "no-consumer")).toBeDefined();
});
