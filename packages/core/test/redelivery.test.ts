import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { DEFAULT_REDELIVERY_POLICY } from "../src/index.ts";
import { queue, TestBroker } from "./harness.ts";

const JOBS = queue("jobs");

test("orderly closes raise the delivery count, and the first broken connection is still only the first failure", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.send(JOBS, "job");
  for (const _ of numbered(10)) {
    const consumerId = await client.subscribe(JOBS);
    const [{ deliveryId }] = await client.take();
    await client.ask({ kind: "detach", consumerId, lastSeen: deliveryId });
  }
  await client.subscribe(JOBS);
  expect(await client.take()).toMatchObject([{ returns: 10, failures: 0, redelivered: true }]);

  client.vanish();

  const next = await broker.connect();
  await next.subscribe(JOBS);
  expect(await next.take()).toMatchObject([{ returns: 10, failures: 1 }]);
});

test("a message that is released again and again slows to once a second, and is never dead-lettered", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.send(JOBS, "job");
  await client.subscribe(JOBS);
  const releaseForASecond = async () => {
    let count = 0;
    for (const _ of numbered(100)) {
      for (let batch = await client.take(); batch.length > 0; batch = await client.take(), count++) {
        await client.settle(batch[0], "release");
      }
      await broker.advance(10);
    }
    return count;
  };

  const counts = [await releaseForASecond(), await releaseForASecond(), await releaseForASecond()];

  expect(counts).toEqual([17, 1, 1]);
  expect(broker.backlog(JOBS).deadLettered).toBe(0);
});

test("a rejected message is retried as often as its destination's policy says", async () => {
  const redelivery = { ...DEFAULT_REDELIVERY_POLICY, maximumRedeliveries: 3 };
  const broker = await TestBroker.start({ policy: { redelivery } });
  const client = await broker.connect();
  await client.send(JOBS, "job");
  await client.subscribe(JOBS);
  const failures = [];

  for (let batch = await client.take(); batch.length > 0; batch = await client.take()) {
    failures.push(batch[0].failures);
    await client.settle(batch[0], "reject");
  }

  expect(failures).toEqual([0, 1, 2, 3]);
  expect(broker.backlog(JOBS).deadLettered).toBe(1);
});
