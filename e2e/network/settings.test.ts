import { beforeAll, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { eventually } from "../../test-support/waiting.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { type ConnectorKeys, startNetwork, untilDemandKnown } from "../support/network.ts";
import { INDIVIDUAL } from "../support/stomp.ts";
import { held, stompAt } from "./setup.ts";

let A: BrokerProcess;
let B: BrokerProcess;
let C: BrokerProcess;

/** A connector for the queues and topics whose names start with its own. */
function only(name: string, keys: ConnectorKeys = {}): ConnectorKeys {
  return { name, dynamicallyIncludedDestinations: [{ queue: `${name}.>` }, { topic: `${name}.>` }], ...keys };
}

const ALONG_THE_CHAIN = [
  only("probe", { duplex: true, networkTTL: 2 }),
  only("plain"),
  only("far", { networkTTL: 2 }),
  only("farDemand", { consumerTTL: 2 }),
  only("farMessages", { messageTTL: 2 }),
];

const FROM_A_TO_B = [
  only("duplex", { duplex: true }),
  only("apart", { conduitSubscriptions: false }),
  only("lower", { decreaseNetworkConsumerPriority: true }),
  only("dynamic", { dynamicOnly: true }),
  only("narrow", { prefetchSize: 1 }),
  only("some", {
    excludedDestinations: [{ queue: "some.private.>" }],
    staticallyIncludedDestinations: [{ queue: "some.*.pushed" }],
  }),
  { name: "queues", dynamicallyIncludedDestinations: [{ queue: "split" }] },
  { name: "topics", dynamicallyIncludedDestinations: [{ topic: "split" }] },
];

beforeAll(async () => {
  ({ A, B, C } = await startNetwork({
    A: { to: [...ALONG_THE_CHAIN, ...FROM_A_TO_B].map((keys) => ({ to: "B", ...keys })) },
    B: { admin: true, to: ALONG_THE_CHAIN.map((keys) => ({ to: "C", ...keys })) },
    C: {},
  }));
});

async function expectToCross(from: BrokerProcess, to: BrokerProcess, destination: string): Promise<void> {
  const inbox = await (await stompAt(to)).subscribe(destination);
  await untilDemandKnown(from, to);
  await (await stompAt(from)).sendAll(destination, numbered(20));
  expect(await inbox.texts(20)).toEqual(numbered(20));
}

async function expectToStay(from: BrokerProcess, to: BrokerProcess, queue: string): Promise<void> {
  const inbox = await (await stompAt(to)).subscribe(queue);
  await untilDemandKnown(from, to);
  await (await stompAt(from)).send(queue, "stays");
  await untilDemandKnown(from, to);
  expect(await held(from, queue)).toEqual(["stays"]);
  expect(inbox.all).toEqual([]);
}

/** How many of 30 messages sent to A reach its one consumer, and each of B's two. */
async function split(queue: string): Promise<number[]> {
  const inboxes = await Promise.all([A, B, B].map(async (broker) => (await stompAt(broker)).subscribe(queue)));
  await untilDemandKnown(A, B);
  await (await stompAt(A)).sendAll(queue, numbered(30));
  await eventually(async () => expect(inboxes.flatMap(({ all }) => all)).toHaveLength(30));
  return inboxes.map(({ all }) => all.length);
}

test("with conduit subscriptions, one consumer on A and two on B split 30 messages 15/15 between the brokers", async () => {
  const [onA, first, second] = await split("/queue/plain.split");
  expect([onA, first + second]).toEqual([15, 15]);
});

test("without conduit subscriptions, they split 10/10/10", async () => {
  expect(await split("/queue/apart.split")).toEqual([10, 10, 10]);
});

test("with decreaseNetworkConsumerPriority, B gets only what A's consumer has no room for", async () => {
  const queue = "/queue/lower.jobs";
  const local = await (await stompAt(A)).subscribe(queue, { ...INDIVIDUAL, "activemq.prefetchSize": 5 });
  const remote = await (await stompAt(B)).subscribe(queue);
  await untilDemandKnown(A, B);
  await (await stompAt(A)).sendAll(queue, numbered(8));
  expect([await local.texts(5), await remote.texts(3)]).toEqual([numbered(5), numbered(3, 5)]);
});

test("a link is one-way unless it is duplex", async () => {
  await expectToStay(B, A, "/queue/plain.back");
  await expectToCross(B, A, "/queue/duplex.back");
  await expectToCross(B, A, "/topic/duplex.back");
});

test("what crossed a one-way link comes back over it for a consumer that has moved", async () => {
  const queue = "/queue/plain.moving";
  const first = await stompAt(B);
  const there = await first.subscribe(queue, INDIVIDUAL);
  await (await stompAt(A)).sendAll(queue, numbered(10));
  await there.take(10);
  await first.drop();
  expect(await (await (await stompAt(A)).subscribe(queue)).texts(10)).toEqual(numbered(10));
});

test("two hops take a networkTTL of 2, and neither half of it is enough alone", async () => {
  await expectToCross(A, C, "/queue/far.two");
  await expectToCross(A, C, "/topic/far.two");
  for (const name of ["plain", "farDemand", "farMessages"]) await expectToStay(A, C, `/queue/${name}.two`);
});

test("only included destinations cross, an exclusion wins, and a queue's does not touch topics", async () => {
  await expectToCross(A, B, "/queue/some.public");
  await expectToCross(A, B, "/topic/some.private.a");
  await expectToStay(A, B, "/queue/some.private.a");
  await expectToStay(A, B, "/queue/some.private.pushed");
  await expectToStay(A, B, "/queue/unlisted");
});

test("a statically included queue is forwarded with no consumer", async () => {
  await (await stompAt(A)).sendAll("/queue/some.a.pushed", numbered(3));
  await eventually(async () => expect(await held(B, "/queue/some.a.pushed")).toEqual(numbered(3)));
});

test("one connector may carry queues and another topics", async () => {
  await expectToCross(A, B, "/queue/split");
  await expectToCross(A, B, "/topic/split");
});

test("a prefetchSize of 1 still moves a backlog, in order", async () => {
  await expectToCross(A, B, "/queue/narrow.a");
});

test.each([
  ["plain", 3],
  ["dynamic", 0],
])(
  "on the %s connector, %i messages cross for an absent durable subscriber, which misses none",
  async (name, count) => {
    const subscribe = async () => {
      const client = await stompAt(B, { "client-id": name });
      return { client, inbox: await client.subscribe(`/topic/${name}.news`, { "activemq.subscriptionName": name }) };
    };
    await (await subscribe()).client.disconnect();
    await untilDemandKnown(A, B);
    await (await stompAt(A)).sendAll(`/topic/${name}.news`, numbered(3));
    await untilDemandKnown(A, B);
    await eventually(async () => {
      const { items } = await (await fetch(`http://127.0.0.1:${B.ports.admin}/api/v1/subscriptions`)).json();
      expect(items.find(({ clientId }) => clientId === name)).toMatchObject({ waiting: count });
    });
    expect(await (await subscribe()).inbox.texts(3)).toEqual(numbered(3));
  },
);
