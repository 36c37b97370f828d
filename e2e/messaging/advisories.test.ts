import { describe, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { connectAmqp } from "../support/amqp.ts";
import { advisoryTopic, freshName, freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import type { StompMessage, StompSubscription } from "../support/stomp.ts";
import { INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME, PERSISTENT } from "../support/stomp.ts";

const ADVISORY = "/topic/ActiveMQ.Advisory";
const keyOf = (destination: string): string => destination.replace(/^\/(?:remote-)?([\w-]+)\//, "$1://");
const bodyOf = (message: StompMessage): Record<string, unknown> => JSON.parse(message.text);

/** The bodies of the next advisories that mention `text`. */
async function about(text: string, advisories: StompSubscription, count: number): Promise<unknown[]> {
  const bodies = [];
  while (bodies.length < count) {
    const message = await advisories.next();
    if (message.text.includes(`${text}"`)) bodies.push(bodyOf(message));
  }
  return bodies;
}

describe("advisories", () => {
  const everything = {
    sendAdvisoryIfNoConsumers: true,
    advisoryForDelivery: true,
    advisoryForConsumed: true,
    advisoryForSlowConsumers: true,
  };
  const broker = new SharedBroker({
    brokerName: "harbour",
    destinationPolicy: [
      { queue: "watched.>", ...everything },
      { topic: "watched.>", ...everything },
      { queue: "full.>", advisoryWhenFull: true, vmQueueCursor: true, memoryLimit: "10kb", sendFailIfNoSpace: true },
    ],
  });
  const watch = async (topic: string): Promise<StompSubscription> => (await broker.connect()).subscribe(topic);

  test("tell a late subscriber that the broker is master, with ActiveMQ's headers and a JSON body", async () => {
    const advisory = await (await watch(`${ADVISORY}.MasterBroker`)).next();
    expect(advisory.headers).toMatchObject({
      type: "Advisory",
      priority: "0",
      "content-type": "application/json",
      originBrokerName: "harbour",
      originBrokerId: expect.any(String),
      originBrokerURL: expect.stringContaining("://"),
    });
    expect(bodyOf(advisory)).toMatchObject({ kind: "master" });
  });

  test("report connections", async () => {
    const advisories = await watch(`${ADVISORY}.Connection`);
    await (await broker.connect({ "client-id": "visitor" })).drop();
    expect(await about("visitor", advisories, 2)).toMatchObject(
      [false, true].map((removed) => ({ removed, clientId: "visitor", protocol: "stomp" })),
    );
  });

  test.each([freshQueue(), freshTopic()])("count the consumers of %s", async (destination) => {
    const [advisories, client] = [await watch(advisoryTopic("Consumer", destination)), await broker.connect()];
    const first = await client.subscribe(destination, { selector: "a = 1" });
    await client.subscribe(destination);
    await first.unsubscribe();
    await client.drop();
    expect((await advisories.take(4)).map(({ headers }) => headers.consumerCount)).toEqual(["1", "2", "1", "0"]);
    expect(bodyOf(advisories.all[0])).toMatchObject({ selector: "a = 1", destination: keyOf(destination) });
  });

  test("count a queue's producers, where the protocol has them", async () => {
    const name = freshName();
    const advisories = await watch(advisoryTopic("Producer", `/queue/${name}`));
    await (await (await connectAmqp(broker.process.ports.amqp)).sender(name)).close();
    expect((await advisories.take(2)).map(({ headers }) => headers.producerCount)).toEqual(["1", "0"]);
  });

  test.each([
    ["Queue", freshQueue],
    ["Topic", freshTopic],
  ])("on %s name those that exist, and then new ones", async (kind, fresh) => {
    const [old, recent, client] = [fresh(), fresh(), await broker.connect()];
    await client.subscribe(old);
    const advisories = await watch(`${ADVISORY}.${kind}`);
    await client.subscribe(recent);
    for (const key of [old, recent].map(keyOf)) {
      expect(await about(key, advisories, 1)).toMatchObject([{ destination: key, removed: false }]);
    }
  });

  test.each([
    ["TempQueue", "/temp-queue/a"],
    ["TempTopic", "/temp-topic/a"],
  ])("on %s report one coming and going", async (kind, name) => {
    const [advisories, owner] = [await watch(`${ADVISORY}.${kind}`), await broker.connect()];
    await owner.subscribe(name);
    await owner.drop();
    expect((await advisories.take(2)).map(bodyOf)).toMatchObject([{ removed: false }, { removed: true }]);
  });

  test("follow a message from arrival to consumption, where the policy asks", async () => {
    const [queue, unwatched, client] = [freshQueue("watched"), freshQueue(), await broker.connect()];
    const advisories = await watch(`${ADVISORY}.MessageDelivered.>,${ADVISORY}.MessageConsumed.>`);
    const subscription = await client.subscribe(`${unwatched},${queue}`, INDIVIDUAL);
    for (const destination of [unwatched, queue]) {
      await client.send(destination);
      await (await subscription.next()).ack();
    }
    expect((await advisories.take(2)).map(({ headers }) => headers)).toMatchObject(
      ["MessageDelivered", "MessageConsumed"].map((kind) => ({
        destination: advisoryTopic(kind, queue),
        orignalMessageId: subscription.all[1].headers["message-id"],
        orignalDestination: keyOf(queue),
      })),
    );
  });

  test("report an expiry, and the dead letter that it makes", async () => {
    const queue = freshQueue();
    const [expired, dead] = [
      await watch(advisoryTopic("Expired", queue)),
      await watch(advisoryTopic("MessageDLQd", queue)),
    ];
    const client = await broker.connect();
    await client.send(queue, "late", { ...PERSISTENT, expires: 1 });
    const { "message-id": messageId } = (await (await client.subscribe("/queue/ActiveMQ.DLQ")).next()).headers;
    expect((await expired.next()).headers.orignalMessageId).toBe(messageId);
    expect(bodyOf(await dead.next())).toMatchObject({ messageId, cause: expect.stringMatching(/expired/i) });
  });

  test.each([freshQueue("watched"), freshTopic("watched")])("report that %s has no consumer", async (destination) => {
    const advisories = await watch(advisoryTopic("NoConsumer", destination));
    await (await broker.connect()).send(destination, "", NOT_PERSISTENT);
    expect(bodyOf(await advisories.next())).toMatchObject({ kind: "no-consumer", destination: keyOf(destination) });
  });

  test.each([freshQueue("watched"), freshTopic("watched")])("report a slow consumer of %s", async (destination) => {
    const [advisories, client] = [await watch(advisoryTopic("SlowConsumer", destination)), await broker.connect()];
    await client.subscribe(destination, ONE_AT_A_TIME);
    await client.sendAll(destination, numbered(5));
    expect((await advisories.next()).headers.consumerId).toContain(client.connected.session);
  });

  test("report a full destination", async () => {
    const queue = freshQueue("full");
    const advisories = await watch(advisoryTopic("FULL", queue));
    await expect((await broker.connect()).sendAll(queue, Array(5).fill("x".repeat(6000)))).rejects.toThrow();
    expect((await advisories.next()).headers.usageName).toMatch(/memory/i);
  });

  test("match only a filter that spells out their prefix, and cannot be forged", async () => {
    const [client, marker] = [await broker.connect(), freshName()];
    const subscriptions = [
      await client.subscribe("/topic/>"),
      await client.subscribe("/topic/*.Advisory.>,/topic/*.*"),
    ];
    await (await broker.connect()).subscribe(freshQueue());
    await client.send(`/topic/${marker}`, marker);
    for (const subscription of subscriptions) expect(await subscription.textsUntil(marker)).toEqual([]);
    await expect(client.send(`${ADVISORY}.Connection`)).rejects.toThrow(/advisor/i);
  });
});

describe("advisorySupport: false", () => {
  const broker = new SharedBroker({ advisorySupport: false });

  test("turns them off", async () => {
    const client = await broker.connect();
    const subscription = await client.subscribe(`${ADVISORY}.>,/topic/marker`);
    await (await broker.connect()).subscribe(freshQueue());
    await client.send("/topic/marker", "marker");
    expect(await subscription.textsUntil("marker")).toEqual([]);
  });
});
