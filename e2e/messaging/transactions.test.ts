import { expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { DURABLE, INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME } from "../support/stomp.ts";

const broker = new SharedBroker({ limits: { transactionBytes: "1mb", transactionsPerConnection: 20 } });

test("sends to several destinations are unseen until COMMIT, and then arrive in order", async () => {
  const [queue, topic, client] = [freshQueue(), freshTopic(), await broker.connect()];
  const subscriptions = [await client.subscribe(queue), await client.subscribe(topic)];
  const transaction = await client.begin();
  for (const destination of [queue, topic]) {
    await client.send(destination, "first", transaction);
    await client.send(destination, "second", { ...transaction, ...NOT_PERSISTENT });
    await client.send(destination, "outside");
  }
  await client.commit(transaction);
  for (const subscription of subscriptions) expect(await subscription.texts(3)).toEqual(["outside", "first", "second"]);
});

test("open transactions are independent: ABORT and a lost connection discard only their own sends", async () => {
  const [queue, client, lost] = [freshQueue(), await broker.connect(), await broker.connect()];
  const [committed, aborted] = [await client.begin(), await client.begin()];
  await lost.send(queue, "lost", await lost.begin());
  await client.send(queue, "aborted", aborted);
  await client.send(queue, "committed", committed);
  await lost.drop();
  await client.abort(aborted);
  await client.commit(committed);
  expect(await broker.held(queue)).toEqual(["committed"]);
});

test.each(["1.0", "1.1", "1.2"])(
  "in STOMP %s, ABORT leaves acknowledged messages with their consumer",
  async (version) => {
    const [queue, client] = [freshQueue(), await broker.connect({ "accept-version": version })];
    await client.sendAll(queue, ["a", "b", "c"]);
    const subscription = await client.subscribe(queue, { ack: "client" });
    const [first, second] = await subscription.take(3);
    const [aborted, committed] = [await client.begin(), await client.begin()];
    await second.ack(aborted);
    await client.abort(aborted);
    await client.send(queue, "marker");
    expect(await subscription.textsUntil("marker")).toEqual([]);

    await first.ack(committed);
    await client.commit(committed);
    await client.disconnect();
    expect(await broker.held(queue)).toEqual(["b", "c", "marker"]);
  },
);

test("a transaction may acknowledge more messages than the prefetch, and a lost connection returns them", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.sendAll(queue, numbered(5));
  const subscription = await client.subscribe(queue, ONE_AT_A_TIME);
  const transaction = await client.begin();
  for (const _ of numbered(5)) await (await subscription.next()).ack(transaction);
  await client.drop();
  const again = await (await (await broker.connect()).subscribe(queue)).take(5);
  expect(again.map(({ text, headers }) => [text, headers.redelivered])).toEqual(numbered(5).map((n) => [n, "true"]));
});

test("an acknowledgement commits even after its subscription has ended", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.send(queue, "work");
  const subscription = await client.subscribe(queue, INDIVIDUAL);
  const transaction = await client.begin();
  await (await subscription.next()).ack(transaction);
  await subscription.unsubscribe();
  await client.commit(transaction);
  expect(await broker.held(queue)).toEqual([]);
});

test("NACK in a transaction dead-letters at COMMIT", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.send(queue, "bad");
  const transaction = await client.begin();
  await (await (await client.subscribe(queue, INDIVIDUAL)).next()).nack(transaction);
  expect(await broker.held("/queue/ActiveMQ.DLQ")).toEqual([]);
  await client.commit(transaction);
  expect(await broker.held("/queue/ActiveMQ.DLQ")).toEqual(["bad"]);
});

test("a transaction over the size limit is refused, and none of it takes effect", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const transaction = await client.begin();
  await client.send(queue, Buffer.alloc(600_000), transaction);
  await expect(client.send(queue, Buffer.alloc(600_000), transaction)).rejects.toMatchObject({
    reason: "limit-exceeded",
  });
  expect(await broker.held(queue)).toEqual([]);
});

test("one transaction too many, a repeated id and an unknown id are refused", async () => {
  const [busy, repeating, confused] = [await broker.connect(), await broker.connect(), await broker.connect()];
  await Promise.all(numbered(20).map(() => busy.begin()));
  await expect(busy.begin()).rejects.toMatchObject({ reason: "limit-exceeded" });
  const transaction = await repeating.begin();
  await expect(confused.commit(transaction)).rejects.toMatchObject({ reason: "unknown-transaction" });
  await expect(repeating.request("BEGIN", transaction)).rejects.toMatchObject({ reason: "duplicate-transaction" });
});

test("after kill -9 amid commits, each message was moved whole or not at all", async () => {
  const [source, target, topic] = [freshQueue(), freshQueue(), freshTopic()];
  const auditor = await broker.leaveDurable(topic);
  const client = await broker.connect();
  await client.sendAll(source, numbered(300));
  const messages = await (await client.subscribe(source, INDIVIDUAL)).take(300);
  const commits = messages.map(({ text, headers }, index) => {
    const transaction = `move-${text}`;
    client.write("BEGIN", { transaction });
    client.write("ACK", { id: headers.ack, transaction });
    for (const destination of [target, topic]) client.write("SEND", { destination, transaction }, text);
    return index < 299 ? client.commit({ transaction }).catch(() => "cut off") : undefined;
  });
  await commits[20];
  await broker.crash();

  const moved = await broker.held(target);
  const confirmed = (await Promise.all(commits.slice(0, -1))).filter((result) => result !== "cut off").length;
  expect(moved.length).toBeGreaterThanOrEqual(confirmed);
  expect(moved).not.toContain("299");
  expect([...moved, ...(await broker.held(source))]).toEqual(numbered(300));
  const resumed = await broker.connect(auditor);
  await resumed.send(topic, "marker");
  expect(await (await resumed.subscribe(topic, DURABLE)).textsUntil("marker")).toEqual(moved);
});
