import { expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { texts } from "../support/inbox.ts";
import { advisoryTopic, freshName, freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import type { StompSubscription } from "../support/stomp.ts";
import { DURABLE, INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME } from "../support/stomp.ts";

const ABORT = { maxSlowDuration: 200, checkPeriod: 50 };
const broker = new SharedBroker({
  systemUsage: { memoryUsage: "4mb" },
  destinationPolicy: [
    { topic: "unlimited.>", pendingMessageLimit: -1 },
    { topic: "limit0.>", pendingMessageLimit: 0 },
    { topic: "limit3.>", pendingMessageLimit: 3, advisoryForDiscardingMessages: true },
    { topic: "rate.>", pendingMessageLimitMultiplier: 2.5 },
    { topic: "quota.>", memoryLimit: "64kb", tempLimit: "256kb" },
    { queue: "abort.>", slowConsumerStrategy: ABORT },
    { topic: "abort.>", slowConsumerStrategy: { ...ABORT, abortConnection: true } },
    { queue: "idle.>", slowConsumerStrategy: { ...ABORT, whenNotAcknowledging: true } },
  ],
});

async function acknowledgeUpTo(subscription: StompSubscription, last: string): Promise<string[]> {
  for (let text = ""; text !== last; ) {
    const message = await subscription.next();
    await message.ack();
    text = message.text.trimEnd();
  }
  return numbersOf(subscription.all);
}

test("a subscriber that stops reading holds up nobody, spills past the memory limit, and misses nothing", async () => {
  const [topic, client] = [freshTopic(), await broker.connect()];
  const frozen = await broker.frozenSubscriber(topic);
  const healthy = await client.subscribe(topic);
  await client.sendAll(topic, padded(1500, 15_000), NOT_PERSISTENT);
  expect(numbersOf(await healthy.take(1500))).toEqual(numbered(1500));
  frozen.socket.resume();
  expect(numbersOf(await frozen.frames.take(1500))).toEqual(numbered(1500));
});

test("at its quota a plain subscriber is disconnected with the reason, and a durable one keeps everything", async () => {
  const topic = freshTopic("quota");
  const [slow, durable] = [await broker.connect(), await broker.connect({ "client-id": freshName() })];
  await slow.subscribe(topic, ONE_AT_A_TIME);
  const kept = await durable.subscribe(topic, { ...DURABLE, ...ONE_AT_A_TIME });
  await (await broker.connect()).sendAll(topic, padded(100, 10_000));
  expect(await slow.closed).toMatchObject({ reason: "slow-consumer" });
  expect(await acknowledgeUpTo(kept, "99")).toEqual(numbered(100));
});

test.each([
  ["a limit of -1", "unlimited", numbered(12)],
  ["a limit of 3", "limit3", ["0", "1", ...numbered(3, 9)]],
  ["a limit of 2.5 times its prefetch", "rate", ["0", "1", ...numbered(5, 7)]],
])("under %s, a slow subscriber keeps its prefetched messages and the newest", async (_, policy, kept) => {
  const [topic, client] = [freshTopic(policy), await broker.connect()];
  const slow = await client.subscribe(topic, { ...INDIVIDUAL, "activemq.prefetchSize": 2 });
  const quick = await client.subscribe(topic);
  for (const text of numbered(12)) await client.send(topic, text);
  expect(await quick.texts(12)).toEqual(numbered(12));
  expect(await acknowledgeUpTo(slow, "11")).toEqual(kept);
});

test("under a limit of 0, nothing waits beyond the prefetch", async () => {
  const [topic, client] = [freshTopic("limit0"), await broker.connect()];
  const slow = await client.subscribe(topic, ONE_AT_A_TIME);
  await client.sendAll(topic, numbered(5));
  await (await slow.next()).ack();
  await client.send(topic, "marker");
  expect(await slow.textsUntil("marker")).toEqual([]);
});

test("a burst is not dropped for a subscriber that has room for it", async () => {
  const [topic, client] = [freshTopic("limit0"), await broker.connect()];
  await broker.leaveDurable(topic);
  const subscription = await client.subscribe(topic, INDIVIDUAL);
  await client.sendAll(topic, [...numbered(200), "marker"]);
  expect(await subscription.textsUntil("marker")).toEqual(numbered(200));
});

test("a pending limit takes nothing from a durable subscription", async () => {
  const [topic, client] = [freshTopic("limit3"), await broker.connect({ "client-id": freshName() })];
  const slow = await client.subscribe(topic, { ...DURABLE, ...ONE_AT_A_TIME });
  await client.sendAll(topic, numbered(10), NOT_PERSISTENT);
  expect(await acknowledgeUpTo(slow, "9")).toEqual(numbered(10));
});

test("each drop is reported with its destination, consumer and running count, and is logged and counted", async () => {
  const [name, client] = [freshName("limit3"), await broker.connect()];
  const reports = await client.subscribe(advisoryTopic("MessageDiscarded", `/topic/${name}`));
  await client.subscribe(`/topic/${name}`, ONE_AT_A_TIME);
  for (const text of numbered(6)) await client.send(`/topic/${name}`, text);
  expect((await reports.take(2)).map(({ headers }) => headers)).toMatchObject(
    ["1", "2"].map((discardedCount) => ({
      discardedCount,
      orignalDestination: `topic://${name}`,
      consumerId: expect.stringContaining(client.connected.session),
    })),
  );
  expect(await broker.process.waitForLog("pending-limit")).toMatchObject({ level: "warn" });
  const counter = await client.subscribe("/topic/$SYS.broker.publish.messages.dropped", {
    "activemq.retroactive": true,
  });
  expect(Number((await counter.next()).text)).toBeGreaterThanOrEqual(2);
});

test.each([
  ["whose prefetch stays full", "abort", ONE_AT_A_TIME],
  ["that acknowledges nothing", "idle", INDIVIDUAL],
])("a queue consumer %s is aborted, and its messages go to the next", async (_, policy, headers) => {
  const [queue, slow, client] = [freshQueue(policy), await broker.connect(), await broker.connect()];
  await slow.subscribe(queue, headers);
  await client.sendAll(queue, numbered(3));
  expect(await slow.closed).toMatchObject({ reason: "slow-consumer" });
  expect(await (await client.subscribe(queue)).texts(3)).toEqual(numbered(3));
});

test("a slow topic subscriber is aborted, and one with nothing to do is left alone", async () => {
  const [topic, slow, idle] = [freshTopic("abort"), await broker.connect(), await broker.connect()];
  const quiet = await idle.subscribe(topic, { ...ONE_AT_A_TIME, selector: "rare = 'yes'" });
  await slow.subscribe(topic, ONE_AT_A_TIME);
  await idle.sendAll(topic, numbered(3));
  expect(await slow.closed).toMatchObject({ reason: "slow-consumer" });
  await idle.send(topic, "rare", { rare: "yes" });
  expect(texts(await quiet.take(1))).toEqual(["rare"]);
});
