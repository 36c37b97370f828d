import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const FULL = queue("full");
const ROOM_FOR_TWO = { policy: { vmQueueCursor: true, memoryLimit: 600 } };

/** Sends without waiting, and lists the texts in the order that their outcomes come. */
function sender(client) {
  const outcomes = [];
  const send = (destination, text, command) =>
    client.send(destination, text, {}, command).then(
      () => outcomes.push(text),
      ({ reason }) => outcomes.push(`${text}: ${reason}`),
    );
  return { outcomes, send };
}

test("a full queue holds its own sends, in order, while the same connection sends elsewhere and settles", async () => {
  const broker = await TestBroker.start(ROOM_FOR_TWO);
  const client = await broker.connect();
  const { outcomes, send } = sender(client);

  for (const text of numbered(5)) send(FULL, text);
  send(queue("other"), "elsewhere");
  await nextTurn();
  expect(outcomes).toEqual(["0", "1", "elsewhere"]);

  await client.subscribe(FULL);
  expect(await client.drain()).toEqual(numbered(5));
  expect(outcomes.slice(3)).toEqual(["2", "3", "4"]);
});

test("with ordered outcomes a confirmation waits for an earlier held send, even one that asked for none", async () => {
  const broker = await TestBroker.start(ROOM_FOR_TWO);
  const client = await broker.connect({ orderedOutcomes: true });
  const { outcomes, send } = sender(client);

  for (const text of numbered(3)) client.tell({ kind: "send", message: client.message(FULL, text) });
  send(queue("other"), "last");
  await nextTurn();
  expect(outcomes).toEqual([]);

  await (await broker.connect()).subscribe(FULL, { presettle: "all" });
  await nextTurn();
  expect(outcomes).toEqual(["last"]);
});

test("past its allowance a connection is paused, and its sends are refused in time only if it holds deliveries", async () => {
  const broker = await TestBroker.start({ ...ROOM_FOR_TWO, limits: { heldBytesPerConnection: 400 } });
  const client = await broker.connect();
  const { outcomes, send } = sender(client);
  const throttles = () => client.events.filter(({ kind }) => kind === "throttle").map(({ paused }) => paused);

  for (const text of numbered(4)) send(FULL, text);
  await broker.advance(31_000);
  expect([outcomes, throttles()]).toEqual([["0", "1"], [true]]);

  await client.subscribe(FULL);
  expect(await client.texts()).toEqual(["0", "1"]);
  await broker.advance(31_000);
  expect(outcomes.slice(2)).toEqual(["2: no-space", "3: no-space"]);
  expect(throttles()).toEqual([true, false]);
});

test("the held sends of a client that has left still arrive", async () => {
  const broker = await TestBroker.start(ROOM_FOR_TWO);
  const [script, worker] = [await broker.connect(), await broker.connect()];
  for (const text of numbered(6)) script.tell({ kind: "send", message: script.message(FULL, text) });
  script.vanish();

  await worker.subscribe(FULL);

  expect(await worker.drain()).toEqual(numbered(6));
});

test("a commit waits for the held sends of its transaction", async () => {
  const broker = await TestBroker.start(ROOM_FOR_TWO);
  const [client, worker] = [await broker.connect(), await broker.connect()];
  await client.sendAll(FULL, numbered(2));
  await client.ask({ kind: "begin", transactionId: "t" });
  client.send(FULL, "2", {}, { transactionId: "t" });
  const committed = client.ask({ kind: "commit", transactionId: "t" });

  await worker.subscribe(FULL);

  expect(await worker.drain()).toEqual(numbered(3));
  await committed;
});

test("on a full disk only persistent sends wait, dead-lettering goes on, and the broker recovers by itself", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  const { outcomes, send } = sender(client);
  await client.send(FULL, "poison");
  broker.disk.isFull = true;

  send(FULL, "waits");
  await client.send(queue("other"), "transient", { persistence: Persistence.none });
  await client.subscribe(FULL);
  await client.settle((await client.take())[0], "dead-letter");
  expect(outcomes).toEqual([]);
  expect(broker.backlog("ActiveMQ.DLQ").waiting).toBe(1);

  broker.disk.isFull = false;
  await broker.advance(100);
  expect(outcomes).toEqual(["waits"]);
});

test("a plain subscriber at its quota is disconnected with the reason, and its neighbour gets everything", async () => {
  const broker = await TestBroker.start({ policy: { memoryLimit: 1000, tempLimit: 5000 } });
  const [frozen, healthy] = [await broker.connect(), await broker.connect()];
  for (const client of [frozen, healthy]) await client.subscribe(topic("t"), { presettle: "all" });
  frozen.tell({ kind: "setCongested", congested: true });

  await healthy.sendAll(topic("t"), numbered(100));

  expect(await healthy.texts()).toEqual(numbered(100));
  expect(frozen.closed).toMatchObject({ reason: "slow-consumer" });
  expect(broker.core.statistics()).toMatchObject({ tempBytes: 0, recentDrops: [{ reason: "no-space" }] });
});

test("a consumer that never settles cannot fill the broker's memory", async () => {
  const broker = await TestBroker.start({ memoryLimit: 1_000_000 });
  const client = await broker.connect();
  await client.sendAll(FULL, Array(12).fill("x".repeat(1024 * 1024)));

  await client.subscribe(FULL, { credit: 1000 });
  await nextTurn();

  expect(client.deliveries).toHaveLength(4);
  expect(await client.drain()).toHaveLength(12);
});

test("a stop does not wait for ever on a commit that never finishes", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  broker.disk.hold();
  client.send(FULL, "never confirmed");
  await nextTurn();

  const stopped = broker.core.stop();
  await broker.advance(15_000);

  await stopped;
  expect(client.closed).toMatchObject({ reason: "unavailable" });
});
