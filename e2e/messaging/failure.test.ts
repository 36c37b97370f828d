import { describe, expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { texts } from "../support/inbox.ts";
import { advisoryTopic, freshName, freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import type { StompSubscription } from "../support/stomp.ts";
import { DURABLE, INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME, PERSISTENT, type StompHeaders } from "../support/stomp.ts";

const SWEPT = { expireMessagesPeriod: 50 };
const broker = new SharedBroker({
  destinationPolicy: [
    { queue: "swept.>", ...SWEPT },
    { topic: "swept.>", ...SWEPT },
    { queue: "swept-paged.>", ...SWEPT, memoryLimit: "64kb" },
    { queue: "unswept.>", expireMessagesPeriod: 0 },
    { queue: "all-expired.>", ...SWEPT, deadLetterStrategy: { processNonPersistent: true } },
    { queue: "none-expired.>", ...SWEPT, deadLetterStrategy: { processExpired: false } },
    { queue: "own.>", deadLetterStrategy: { strategy: "individual" } },
    { topic: "own.>", deadLetterStrategy: { strategy: "individual" } },
    { queue: "prefixed.>", deadLetterStrategy: { strategy: "individual", queuePrefix: "DLQ.", expiration: "1h" } },
    { queue: "discarded.>", deadLetterStrategy: { strategy: "discard" } },
    {
      queue: "backoff.>",
      redeliveryPolicy: { maximumRedeliveries: 3, initialRedeliveryDelay: 50, backOffMultiplier: 2 },
    },
    { queue: "patient.>", redeliveryPolicy: { initialRedeliveryDelay: "1h" } },
    { queue: "ordered.>", redeliveryPolicy: { initialRedeliveryDelay: 200, keepOrder: true } },
  ],
});
const DLQ = "/queue/ActiveMQ.DLQ";

/** A header that marks one test's messages, and a subscription to their dead letters. */
async function watchDeadLetters(): Promise<[StompHeaders, StompSubscription]> {
  const mark = freshName();
  return [{ mark }, await (await broker.connect()).subscribe(DLQ, { selector: `mark = '${mark}'` })];
}

/** The dead letters that came before a marker that is sent now. */
async function deadSoFar(mark: StompHeaders, dead: StompSubscription): Promise<string[]> {
  await (await broker.connect()).send(DLQ, "marker", mark);
  return dead.textsUntil("marker");
}

const soon = (): number => Date.now() + 300;

describe("expiry", () => {
  test("with no consumer attached, a persistent message is dead-lettered with its history", async () => {
    const [queue, client, expires] = [freshQueue("swept"), await broker.connect(), soon()];
    const [mark, dead] = await watchDeadLetters();
    await client.send(queue, "late", { ...mark, ...PERSISTENT, expires, "correlation-id": "c" });
    expect((await dead.next()).headers).toMatchObject({
      "original-destination": queue,
      originalExpiration: String(expires),
      expires: "0",
      dlqDeliveryFailureCause: expect.stringMatching(/expired/i),
      "correlation-id": "c",
    });
    expect(await broker.held(queue)).toEqual([]);
  });

  test("the sweep reaches messages on disk, and leaves the others in order", async () => {
    const [queue, client, expires] = [freshQueue("swept-paged"), await broker.connect(), soon()];
    const [mark, dead] = await watchDeadLetters();
    await client.sendAll(queue, padded(300, 1000));
    await client.sendAll(queue, padded(100, 1000), { ...mark, ...PERSISTENT, expires: expires + 300 });
    expect(numbersOf(await dead.take(100)).sort()).toEqual(numbered(100).sort());
    expect(numbersOf(await client.browse(queue))).toEqual(numbered(300));
  });

  test("without a sweep, an expired message is still never delivered", async () => {
    const [queue, client] = [freshQueue("unswept"), await broker.connect()];
    await client.send(queue, "dead on arrival", { expires: 1 });
    await client.send(queue, "late", { expires: soon() });
    await client.send(queue, "marker", { AMQ_SCHEDULED_DELAY: 400 });
    await expectSoon(() => broker.held(queue)).toContain("marker");
    expect(await (await client.subscribe(queue)).textsUntil("marker")).toEqual([]);
  });

  test.each([
    ["that is persistent only by default is reported", "swept", {}, []],
    ["that is not persistent is reported", "swept", NOT_PERSISTENT, []],
    ["that is not persistent is dead-lettered under processNonPersistent", "all-expired", NOT_PERSISTENT, ["late"]],
    ["is only reported under processExpired:false", "none-expired", PERSISTENT, []],
  ])("an expired message %s", async (_, policy, headers, deadLetters) => {
    const [queue, client] = [freshQueue(policy), await broker.connect()];
    const [mark, dead] = await watchDeadLetters();
    const reports = await client.subscribe(advisoryTopic("Expired", queue));
    await client.send(queue, "late", { ...mark, ...headers, expires: soon() });
    await reports.next();
    expect(await deadSoFar(mark, dead)).toEqual(deadLetters);
  });

  test("a message expires for every durable subscription that is away", async () => {
    const topic = freshTopic("swept");
    const identities = [await broker.leaveDurable(topic), await broker.leaveDurable(topic)];
    const [mark, dead] = await watchDeadLetters();
    const producer = await broker.connect();
    await producer.send(topic, "late", { ...mark, ...PERSISTENT, expires: soon() });
    expect(await dead.texts(2)).toEqual(["late", "late"]);
    await producer.send(topic, "marker");
    for (const identity of identities) {
      expect(await (await (await broker.connect(identity)).subscribe(topic, DURABLE)).textsUntil("marker")).toEqual([]);
    }
  });
});

describe("NACK", () => {
  test.each([
    ["a persistent queue message", freshQueue(), PERSISTENT],
    ["a queue message that is not persistent", freshQueue(), NOT_PERSISTENT],
    ["a plain topic subscriber's message", freshTopic(), NOT_PERSISTENT],
  ])("dead-letters %s at once, with its id, the cause and where it was", async (_, destination, headers) => {
    const client = await broker.connect();
    const [mark, dead] = await watchDeadLetters();
    const subscription = await client.subscribe(destination, INDIVIDUAL);
    await client.send(destination, "bad", { ...mark, ...headers });
    const message = await subscription.next();
    await message.nack();
    expect((await dead.next()).headers).toMatchObject({
      "message-id": message.headers["message-id"],
      destination: DLQ,
      "original-destination": destination,
      dlqDeliveryFailureCause: expect.stringContaining("NACK"),
    });
  });

  test("every rejected copy of one message becomes a dead letter, and stays one over a restart", async () => {
    const [topic, mark] = [freshTopic("VirtualTopic"), freshName()];
    const client = await broker.connect({ "client-id": freshName() });
    const copies = [];
    for (const app of ["A", "B"]) {
      copies.push(await client.subscribe(topic.replace("/topic/", `/queue/Consumer.${app}.`), INDIVIDUAL));
      copies.push(await client.subscribe(topic, { ...INDIVIDUAL, "activemq.subscriptionName": app }));
    }
    await client.send(topic, "bad", { mark });
    for (const subscription of copies) await (await subscription.next()).nack();
    await broker.crash();
    expect(await broker.held(DLQ, { selector: `mark = '${mark}'` })).toEqual(Array(4).fill("bad"));
  });

  test("with requeue:true it retries six times with a visible count, and then dead-letters", async () => {
    const [queue, client] = [freshQueue(), await broker.connect()];
    const [mark, dead] = await watchDeadLetters();
    await client.send(queue, "bad", mark);
    const subscription = await client.subscribe(queue, INDIVIDUAL);
    for (const _ of numbered(7)) await (await subscription.next()).nack({ requeue: true });
    expect(subscription.all.map(({ headers }) => headers.JMSXDeliveryCount)).toEqual([undefined, ...numbered(6, 2)]);
    expect((await dead.next()).headers.dlqDeliveryFailureCount).toBe("7");
  });

  test("of a dead letter does not lose it", async () => {
    const [queue, client] = [freshQueue("own"), await broker.connect()];
    const deadQueue = queue.replace("/queue/", "/queue/ActiveMQ.DLQ.Queue.");
    const mark = freshName();
    await client.send(queue, "bad", { mark });
    for (const source of [queue, deadQueue, DLQ]) {
      const wanted = { selector: `mark = '${mark}'` };
      if ((await broker.held(source, wanted)).length === 0) continue;
      const subscription = await client.subscribe(source, { ...INDIVIDUAL, ...wanted });
      await (await subscription.next()).nack();
      await subscription.unsubscribe();
    }
    expect(await broker.held(`${deadQueue},${DLQ}`, { selector: `mark = '${mark}'` })).toEqual(["bad"]);
  });
});

describe("a redelivery policy", () => {
  test("retries a NACK with growing waits, and then dead-letters", async () => {
    const [queue, client] = [freshQueue("backoff"), await broker.connect()];
    const [mark, dead] = await watchDeadLetters();
    await client.send(queue, "bad", mark);
    const subscription = await client.subscribe(queue, INDIVIDUAL);
    let message = await subscription.next();
    for (const waitMs of [50, 100, 200]) {
      const rejectedAt = Date.now();
      await message.nack();
      message = await subscription.next();
      expect(Date.now() - rejectedAt).toBeGreaterThanOrEqual(waitMs - 2);
      expect(message.headers.redelivered).toBe("true");
    }
    await message.nack();
    expect((await dead.next()).headers.dlqDeliveryFailureCount).toBe("4");
  });

  test("lets later messages pass one that is waiting, and keeps that one over a restart", async () => {
    const [queue, client] = [freshQueue("patient"), await broker.connect()];
    await client.sendAll(queue, ["bad", "good"]);
    const subscription = await client.subscribe(queue, ONE_AT_A_TIME);
    await (await subscription.next()).nack();
    expect(await subscription.texts(1)).toEqual(["good"]);
    await subscription.all[1].ack();
    await broker.crash();
    expect(await broker.held(queue)).toEqual(["bad"]);
  });

  test("with keepOrder, makes later messages wait", async () => {
    const [queue, client] = [freshQueue("ordered"), await broker.connect()];
    await client.sendAll(queue, ["first", "second"]);
    const subscription = await client.subscribe(queue, ONE_AT_A_TIME);
    await (await subscription.next()).nack();
    await (await subscription.next()).ack();
    await subscription.next();
    expect(texts(subscription.all)).toEqual(["first", "first", "second"]);
  });
});

describe("dead-letter strategies", () => {
  test.each([
    [freshQueue("own"), "/queue/ActiveMQ.DLQ.Queue.", false],
    [freshTopic("own"), "/queue/ActiveMQ.DLQ.Topic.", false],
    [freshQueue("prefixed"), "/queue/DLQ.", true],
  ])("%s has a dead-letter queue of its own, under %s", async (destination, prefix, expires) => {
    const client = await broker.connect();
    const subscription = await client.subscribe(destination, INDIVIDUAL);
    await client.send(destination, "bad");
    await (await subscription.next()).nack();
    const { headers } = await (await client.subscribe(destination.replace(/^\/\w+\//, prefix))).next();
    expect([headers["original-destination"], Number(headers.expires) > Date.now()]).toEqual([destination, expires]);
  });

  test("discard keeps nothing", async () => {
    const [queue, client] = [freshQueue("discarded"), await broker.connect()];
    const [mark, dead] = await watchDeadLetters();
    await client.send(queue, "bad", mark);
    await (await (await client.subscribe(queue, INDIVIDUAL)).next()).nack();
    await client.disconnect();
    expect([await deadSoFar(mark, dead), await broker.held(queue)]).toEqual([[], []]);
  });
});

test("a message that crashes every consumer is dead-lettered after six redeliveries, and its neighbours are not", async () => {
  const queue = freshQueue();
  const [mark, dead] = await watchDeadLetters();
  await (await broker.connect()).sendAll(queue, ["poison", "a", "b"], mark);
  for (const _ of numbered(7)) {
    const consumer = await broker.connect();
    const exclusive = await consumer.subscribe(queue, { ...INDIVIDUAL, "activemq.exclusive": true });
    expect(await exclusive.texts(1)).toEqual(["poison"]);
    await consumer.drop();
  }
  expect(await dead.next()).toMatchObject({
    text: "poison",
    headers: { dlqDeliveryFailureCount: "7", dlqDeliveryFailureCause: expect.stringMatching(/deliver/i) },
  });
  const survivors = await (await (await broker.connect()).subscribe(queue)).take(2);
  expect(survivors.map(({ text, headers }) => [text, headers.redelivered, headers.JMSXDeliveryCount])).toEqual([
    ["a", "true", undefined],
    ["b", "true", undefined],
  ]);
});
