// Limits that refuse nothing: past them, the core shortens or forgets what it remembers.

import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { DEFAULT_REDELIVERY_POLICY } from "../src/index.ts";
import { queue, TestBroker, textOf, topic } from "./harness.ts";

const ORDERS = queue("orders");
const DEAD = queue("ActiveMQ.DLQ");
const TRANSIENT = { persistence: Persistence.none };

test("a dead letter's cause is cut to 4,096 characters", async () => {
  const client = await (await TestBroker.start()).connect();
  await client.subscribe(ORDERS);
  await client.send(ORDERS, "text");
  const [delivery] = await client.take();

  await client.settle(delivery, "dead-letter", { cause: "x".repeat(4097) });

  await client.subscribe(DEAD);
  const [{ message }] = await client.take();
  expect(message.details.deadLetterCause).toBe("x".repeat(4096));
});

test("of a message's 32 failures, 31 survive a restart", async () => {
  const redelivery = { ...DEFAULT_REDELIVERY_POLICY, maximumRedeliveries: -1 };
  const broker = await TestBroker.start({ policy: { redelivery } });
  const client = await broker.connect();
  await client.subscribe(ORDERS);
  await client.send(ORDERS, "text");
  for (const _ of numbered(32)) await client.settle((await client.take())[0], "retry");
  expect(await client.take()).toMatchObject([{ failures: 32 }]);

  await broker.crash();

  const again = await broker.connect();
  await again.subscribe(ORDERS);
  expect(await again.take()).toMatchObject([{ failures: 31 }]);
});

test("past 100,000 groups, the longest idle may change consumer and the latest may not", async () => {
  const broker = await TestBroker.start();
  const [owner, newcomer] = [await broker.connect(), await broker.connect()];
  const inGroup = (groupId) => ({ ...TRANSIENT, details: { groupId } });
  await owner.subscribe(ORDERS, { presettle: "all" });
  for (const groupId of numbered(100_001)) {
    owner.tell({ kind: "send", message: owner.message(ORDERS, groupId, inGroup(groupId)) });
  }
  expect(await owner.take()).toHaveLength(100_001);

  await newcomer.subscribe(ORDERS, { priority: 9 });
  for (const groupId of ["0", "100000"]) await owner.send(ORDERS, groupId, inGroup(groupId));

  expect([await newcomer.texts(), await owner.texts()]).toEqual([["0"], ["100000"]]);
});

test("past 200,000 producers, a repeat is recognised from the latest but not from the first", async () => {
  const client = await (await TestBroker.start()).connect();
  const prices = topic("prices");
  const sendAs = (producerId) => {
    const message = client.message(prices, producerId, { ...TRANSIENT, details: { producerId, producerSequence: 1 } });
    client.tell({ kind: "send", message, deduplicate: true });
  };
  for (const producerId of numbered(200_001)) sendAs(producerId);
  await client.subscribe(prices);

  sendAs("0");
  sendAs("200000");

  expect(await client.texts()).toEqual(["0"]);
});

test("clients that leave with sends held keep 64 MiB of them, and the last to leave gives way", async () => {
  const broker = await TestBroker.start({ policy: { vmQueueCursor: true, memoryLimit: 1 } });
  const worker = await broker.connect();
  await worker.send(ORDERS, "filler", TRANSIENT);
  const body = Buffer.alloc(30 * 1024 * 1024);
  for (const correlationId of ["first", "second", "third"]) {
    const script = await broker.connect();
    const message = script.message(ORDERS, "", { ...TRANSIENT, body, details: { correlationId } });
    script.tell({ kind: "send", message });
    script.vanish();
  }
  await nextTurn();

  await worker.subscribe(ORDERS, { presettle: "all" });

  const [filler, ...kept] = await worker.take();
  expect(textOf(filler)).toBe("filler");
  expect(kept.map(({ message }) => message.details.correlationId)).toEqual(["first", "second"]);
});
