import { expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { freshQueue } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { INDIVIDUAL, NOT_PERSISTENT } from "../support/stomp.ts";

const broker = new SharedBroker();

test("a SEND with no persistent header survives kill -9, and persistent:false opts out", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.send(queue, "opted out", NOT_PERSISTENT);
  await client.send(queue, "no header");
  await broker.crash();
  expect(await broker.held(queue)).toEqual(["no header"]);
});

test("what was delivered before a crash comes again flagged, under its id, and is not charged a failure", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.sendAll(queue, numbered(3));
  const before = await (await client.subscribe(queue, INDIVIDUAL)).take(3);
  await before[1].ack();
  await broker.crash();
  const after = await (await (await broker.connect()).subscribe(queue)).take(2);
  expect(after.map(({ headers }) => [headers["message-id"], headers.redelivered, headers.JMSXDeliveryCount])).toEqual(
    [before[0], before[2]].map(({ headers }) => [headers["message-id"], "true", undefined]),
  );
});

test("a message's failures are remembered over a restart", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.send(queue, "bad");
  const subscription = await client.subscribe(queue, INDIVIDUAL);
  for (const _ of numbered(3)) await (await subscription.next()).nack({ requeue: true });
  await broker.crash();
  expect((await (await (await broker.connect()).subscribe(queue)).next()).headers.JMSXDeliveryCount).toBe("4");
});

test("an ack:auto consumer that stops reading and dies takes only what the kernel had accepted", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const frozen = await broker.frozenSubscriber(queue, { "activemq.exclusive": true });
  const heir = await client.subscribe(queue);
  await client.sendAll(queue, [...padded(50, 1_000_000), "marker"]);
  frozen.socket.resetAndDestroy();
  const saved = numbersOf(await heir.takeUntil((message) => message.text === "marker"));
  expect(saved.length).toBeGreaterThan(30);
  expect(saved).toEqual(numbered(50).slice(-saved.length));
});
