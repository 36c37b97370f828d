import { describe, expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { connectAmqp } from "../support/amqp.ts";
import { texts } from "../support/inbox.ts";
import { freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import type { StompClient, StompSubscription } from "../support/stomp.ts";
import { DURABLE, INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME, type StompHeaders } from "../support/stomp.ts";

const broker = new SharedBroker({
  destinationPolicy: [
    { queue: "prefetch2.>", queuePrefetch: 2 },
    { queue: "prefetch0.>", queuePrefetch: 0 },
    { queue: "strict.>", strictOrderDispatch: true },
    { queue: "level.>", useConsumerPriority: false },
    { queue: "exclusive.>", allConsumersExclusiveByDefault: true },
    { queue: "prioritized.>", prioritizedMessages: true, memoryLimit: "64kb" },
    { topic: "prioritized.>", prioritizedMessages: true },
    { queue: "paged.>", memoryLimit: "64kb" },
    { topic: "last1.>", recoveredMessageCount: 1 },
    { topic: "last3.>", recoveredMessageCount: 3 },
  ],
});

/** One consumer for each set of headers, all on one connection, in this order. */
async function consumersOf(
  destination: string,
  ...all: StompHeaders[]
): Promise<[StompClient, ...StompSubscription[]]> {
  const client = await broker.connect();
  const consumers = [];
  for (const headers of all) consumers.push(await client.subscribe(destination, { ...INDIVIDUAL, ...headers }));
  return [client, ...consumers];
}

describe("prefetch", () => {
  test.each([
    ["its own prefetch", "plain", { "activemq.prefetchSize": 3 }, 3],
    ["the policy's prefetch", "prefetch2", {}, 2],
    ["its own prefetch over the policy's", "prefetch2", { "activemq.prefetchSize": 4 }, 4],
    ["one message at a time under a prefetch of 0", "plain", { "activemq.prefetchSize": 0 }, 1],
    ["one message at a time under a policy of 0", "prefetch0", {}, 1],
  ])("the first worker holds %s, and the second gets what follows", async (_, policy, headers, held) => {
    const queue = freshQueue(policy);
    await (await broker.connect()).sendAll(queue, numbered(10));
    const [client, first] = await consumersOf(queue, headers);
    const messages = await first.take(held);
    const second = await client.subscribe(queue, ONE_AT_A_TIME);
    expect([texts(messages), await second.texts(1)]).toEqual([numbered(held), [String(held)]]);
    await messages[0].ack();
    expect(await first.texts(1)).toEqual([String(held + 1)]);
  });

  test("a consumer that pulls holds nothing until it asks, and hears when there is nothing", async () => {
    const [queue, amqp] = [freshQueue(), await connectAmqp(broker.process.ports.amqp)];
    const puller = await amqp.receiver(queue.replace("/queue/", ""), { credit_window: 0 });
    expect(await puller.drain(1)).toEqual([]);
    const [client, worker] = await consumersOf(queue, ONE_AT_A_TIME);
    await client.sendAll(queue, numbered(3));
    expect(await worker.texts(1)).toEqual(["0"]);
    expect((await puller.drain(5)).map((message) => message.text)).toEqual(["1", "2"]);
  });

  test("equal consumers take turns", async () => {
    const queue = freshQueue();
    const [client, ...consumers] = await consumersOf(queue, {}, {}, {});
    await client.sendAll(queue, numbered(6));
    const shares = await Promise.all(consumers.map(async (consumer) => (await consumer.texts(2)).join("")));
    expect(shares.sort()).toEqual(["03", "14", "25"]);
  });

  test("strictOrderDispatch fills one consumer before the next", async () => {
    const queue = freshQueue("strict");
    const [client, first, second] = await consumersOf(queue, { "activemq.prefetchSize": 3 }, {});
    await client.sendAll(queue, numbered(5));
    expect([await first.texts(3), await second.texts(2)]).toEqual([numbered(3), numbered(2, 3)]);
  });
});

describe("consumer priority", () => {
  test("the highest gets everything until its prefetch is full, and again once it has room", async () => {
    const queue = freshQueue();
    const top = { "activemq.priority": 127, "activemq.prefetchSize": 2 };
    const [client, low, middle, high] = await consumersOf(queue, {}, { ...ONE_AT_A_TIME, "activemq.priority": 1 }, top);
    await client.sendAll(queue, numbered(4));
    expect([await high.texts(2), await middle.texts(1), await low.texts(1)]).toEqual([["0", "1"], ["2"], ["3"]]);
    await high.all[0].ack();
    await client.send(queue, "4");
    expect(await high.texts(1)).toEqual(["4"]);
  });

  test("a policy can ignore it", async () => {
    const queue = freshQueue("level");
    const [client, low, high] = await consumersOf(queue, {}, { "activemq.priority": 9 });
    await client.sendAll(queue, numbered(2));
    expect([...(await low.texts(1)), ...(await high.texts(1))].sort()).toEqual(numbered(2));
  });
});

describe("exclusive consumers", () => {
  test("the first gets everything, even while full, and the next inherits in order", async () => {
    const queue = freshQueue();
    const exclusive = { "activemq.exclusive": true };
    const [client, ordinary, first, heir] = await consumersOf(queue, {}, { ...exclusive, ...ONE_AT_A_TIME }, exclusive);
    await client.sendAll(queue, numbered(3));
    await first.next();
    await first.unsubscribe();
    expect(await heir.texts(3)).toEqual(numbered(3));
    expect(ordinary.all).toEqual([]);
    await heir.unsubscribe();
    expect(await ordinary.texts(1)).toEqual(["0"]);
  });

  test("a policy can make every consumer exclusive", async () => {
    const queue = freshQueue("exclusive");
    const [client, first] = await consumersOf(queue, {}, {});
    await client.sendAll(queue, numbered(4));
    expect(await first.texts(4)).toEqual(numbered(4));
  });
});

describe("message groups", () => {
  test("a group waits for its busy consumer without holding up others, and moves in order when that one leaves", async () => {
    const queue = freshQueue();
    const [client, owner] = await consumersOf(queue, ONE_AT_A_TIME);
    await client.sendAll(queue, ["a1", "a2", "a3"], { JMSXGroupID: "a" });
    await owner.next();
    const other = await client.subscribe(queue, INDIVIDUAL);
    await client.send(queue, "b1", { JMSXGroupID: "b" });
    expect(await other.texts(1)).toEqual(["b1"]);
    await owner.unsubscribe();
    expect(await other.texts(3)).toEqual(["a1", "a2", "a3"]);
  });

  test("JMSXGroupSeq:-1 closes a group", async () => {
    const queue = freshQueue();
    const [client, owner] = await consumersOf(queue, {});
    await client.send(queue, "first", { JMSXGroupID: "a" });
    await (await owner.next()).ack();
    const preferred = await client.subscribe(queue, { "activemq.priority": 9 });
    await client.send(queue, "last", { JMSXGroupID: "a", JMSXGroupSeq: -1 });
    await (await owner.next()).ack();
    await client.send(queue, "anew", { JMSXGroupID: "a" });
    expect(await preferred.texts(1)).toEqual(["anew"]);
  });

  test("thousands of groups each stay with their consumer", async () => {
    const queue = freshQueue();
    const roomy = { "activemq.prefetchSize": 5000 };
    const [client, first, second] = await consumersOf(queue, roomy, roomy);
    const groups = numbered(1500);
    await Promise.all(
      [...groups, ...groups.toReversed()].map((group) => client.send(queue, group, { JMSXGroupID: group })),
    );
    const [left, right] = [new Set(await first.texts(1500)), new Set(await second.texts(1500))];
    expect([left.size, right.size]).toEqual([750, 750]);
  });
});

describe("order", () => {
  test("priorities change nothing without the policy", async () => {
    const [queue, client] = [freshQueue(), await broker.connect()];
    for (const priority of ["1", "9", "4"]) await client.send(queue, priority, { priority });
    expect(await (await client.subscribe(queue)).texts(3)).toEqual(["1", "9", "4"]);
  });

  test("prioritizedMessages orders a backlog on disk by priority and then by arrival, over a restart too", async () => {
    const [queue, topic] = [freshQueue("prioritized"), freshTopic("prioritized")];
    const identity = await broker.leaveDurable(topic);
    const producer = await broker.connect();
    const priorityOf = (text: string): number => (Number(text) * 7) % 10;
    await Promise.all(
      padded(600, 500).map((text) => producer.send(`${queue},${topic}`, text, { priority: priorityOf(text) })),
    );
    await broker.crash();
    const client = await broker.connect(identity);
    const expected = numbered(600).sort((left, right) => priorityOf(right) - priorityOf(left));
    expect(numbersOf(await (await client.subscribe(queue)).take(600))).toEqual(expected);
    expect(numbersOf(await (await client.subscribe(topic, DURABLE)).take(600))).toEqual(expected);
  });

  test("persistent and other messages keep their common order, live, in memory and on disk", async () => {
    const [live, waiting, paged, topic] = [freshQueue(), freshQueue(), freshQueue("paged"), freshTopic()];
    const client = await broker.connect({ "client-id": "mixed" });
    const subscriptions = [
      await client.subscribe(live),
      await client.subscribe(topic, DURABLE),
      await client.subscribe(topic),
    ];
    const list = [live, waiting, paged, topic].join(",");
    await Promise.all(padded(300, 1000).map((text, index) => client.send(list, text, { persistent: index % 2 === 1 })));
    subscriptions.push(await client.subscribe(waiting), await client.subscribe(paged));
    for (const subscription of subscriptions) expect(numbersOf(await subscription.take(300))).toEqual(numbered(300));
  });

  test("every subscriber of a topic sees several producers in the same order", async () => {
    const topic = freshTopic();
    const subscriptions = [
      await (await broker.connect()).subscribe(topic),
      await (await broker.connect()).subscribe("/topic/plain.*", INDIVIDUAL),
      await (await broker.connect({ "client-id": "common-order" })).subscribe(topic, DURABLE),
    ];
    const producers = [await broker.connect(), await broker.connect(), await broker.connect()];
    await Promise.all(
      producers.map(async (producer, index) => {
        for (const text of numbered(50, index * 50)) {
          await producer.send(topic, text, index === 0 ? NOT_PERSISTENT : {});
        }
      }),
    );
    const [first, ...others] = await Promise.all(subscriptions.map((subscription) => subscription.texts(150)));
    expect(others).toEqual([first, first]);
  });
});

test("noLocal skips what the same connection sent", async () => {
  const topic = freshTopic();
  const [client, remoteOnly, all] = await consumersOf(topic, { "activemq.noLocal": true }, {});
  await client.send(topic, "mine");
  await (await broker.connect()).send(topic, "theirs");
  expect([await remoteOnly.texts(1), await all.texts(2)]).toEqual([["theirs"], ["mine", "theirs"]]);
});

describe("browsing", () => {
  test("shows a queue that is partly on disk, in order, and consumes nothing", async () => {
    const [queue, client] = [freshQueue("paged"), await broker.connect()];
    await client.sendAll(queue, padded(700, 500));
    expect(numbersOf(await client.browse(queue))).toEqual(numbered(700));
    const messages = await (await client.subscribe(queue)).take(700);
    expect(numbersOf(messages)).toEqual(numbered(700));
    expect(messages.filter((message) => message.headers.redelivered)).toEqual([]);
  });

  test("a browser's ACK only makes room for the next copy", async () => {
    const [queue, client] = [freshQueue(), await broker.connect()];
    await client.sendAll(queue, numbered(2));
    const browser = await client.subscribe(queue, { browser: true, ...ONE_AT_A_TIME });
    for (const _ of numbered(2)) await (await browser.next()).ack();
    expect((await browser.next()).headers.browser).toBe("end");
    expect(await broker.held(queue)).toEqual(numbered(2));
  });
});

describe("retroactive consumers", () => {
  const RETROACTIVE = { "activemq.retroactive": true };

  test.each([
    ["nothing by default", "plain", RETROACTIVE, []],
    ["the last value", "last1", RETROACTIVE, ["4"]],
    ["the last three", "last3", RETROACTIVE, ["2", "3", "4"]],
    ["what their selector wants of those", "last3", { ...RETROACTIVE, selector: "n <> 3" }, ["2", "4"]],
    ["nothing unless they ask", "last3", {}, []],
  ])("get %s", async (_, policy, headers, replayed) => {
    const [topic, client] = [freshTopic(policy), await broker.connect()];
    for (const n of numbered(5)) await client.send(topic, n, { n });
    const subscription = await client.subscribe(topic, headers);
    await client.send(topic, "marker", { n: 9 });
    expect(await subscription.textsUntil("marker")).toEqual(replayed);
  });

  test("get the retained message of each topic that their wildcard matches", async () => {
    const [base, client] = [freshTopic(), await broker.connect()];
    await client.sendAll(`${base}.a`, ["old", "new"], { "ActiveMQ.Retain": true });
    await client.sendAll(`${base}.b`, ["cleared", ""], { "ActiveMQ.Retain": true });
    const subscription = await client.subscribe(`${base}.>`, RETROACTIVE);
    expect(await subscription.next()).toMatchObject({ text: "new", headers: { "ActiveMQ.Retained": "true" } });
    await client.send(`${base}.c`, "marker");
    expect(await subscription.textsUntil("marker")).toEqual([]);
  });
});
