import { expect, test } from "vitest";
import { until } from "../../../test-support/waiting.ts";
import { textOf } from "../../core/test/harness.ts";
import { A, B, DURABLE, FIRST, follow, keeping, missedIn, numbers, read } from "../../core/test/history-support.ts";
import { World } from "./world.ts";

const MIB = 1024 * 1024;

/** Both have a history, and a client has left the first in the middle of a replay of these. */
async function leftInMidReplay(texts) {
  const world = new World();
  const a = await world.addBroker("a", { policies: [keeping("d.>")] });
  const b = await world.addBroker("b", { policies: [keeping("d.>")] });
  await world.link(a, b, { duplex: true });
  const sender = await a.connect();
  await sender.sendAll(A, texts);
  const client = await a.connect({ clientId: "app" });
  await client.subscribe(A, { subscription: DURABLE, from: FIRST, credit: 1 });
  await until(() => client.deliveries.length === 1);
  client.vanish();
  return { world, a, b, sender, move: () => follow(b, A, { subscription: DURABLE }, { clientId: "app" }) };
}

test("what a subscription brings from another broker has no offset, and what follows has its new broker's", async () => {
  const { world, b, sender, move } = await leftInMidReplay(["past"]);
  await sender.send(A, "waiting");
  const { deliveries } = await move();
  while (deliveries.length < 2) await world.advance(100);
  await (await b.connect()).send(A, "new");
  while (deliveries.length < 3) await world.advance(100);

  const { offset } = (await read(b, A, FIRST)).at(-1);
  expect(deliveries.map((delivery) => [textOf(delivery), delivery.offset])).toEqual([
    ["past", undefined],
    ["waiting", undefined],
    ["new", offset],
  ]);
});

test("a long replay moves only as fast as the link takes it, and whole", async () => {
  const texts = numbers(0, 400).map((text) => text.padEnd(50_000));
  const { world, a, b, move } = await leftInMidReplay(texts);
  while (b.core.statistics().history.messages < texts.length) await world.advance(100);
  await world.advance(1000);
  const bytesBefore = a.disk.usedBytes;
  const { deliveries } = await move();
  const release = b.disk.hold();
  for (const _step of numbers(0, 200)) await world.advance(10);
  expect(a.disk.usedBytes - bytesBefore).toBeLessThan(6 * MIB);

  release();
  while (deliveries.length < texts.length) await world.advance(50);
  expect(deliveries.map((delivery) => textOf(delivery).trim())).toEqual(numbers(0, 400));
});

test.each([
  ["a message that waits", ["waiting"], [keeping("d.>")]],
  ["a message that waits, on a broker with no history", ["waiting"], []],
  ["the next new message", [], [keeping("d.>")]],
  ["the next new message, on a broker with no history", [], []],
])("a subscription that moves is told of its gap by %s", async (_name, waiting, policies) => {
  const world = new World();
  const a = await world.addBroker("a", { policies: [keeping("d.>", { maxMessages: 600 })] });
  const b = await world.addBroker("b", { policies });
  await world.link(a, b, { duplex: true });
  const sender = await a.connect();
  await sender.sendAll(A, numbers(0, 600));
  const client = await a.connect({ clientId: "app" });
  await client.subscribe(A, { subscription: DURABLE, from: FIRST, credit: 1 });
  await until(() => client.deliveries.length === 1);
  client.vanish();
  await sender.sendAll(B, numbers(0, 1000));
  await sender.sendAll(A, waiting);
  await world.advance(5000);

  const { deliveries } = await follow(b, A, { subscription: DURABLE }, { clientId: "app" });
  await world.advance(1000);
  await (await b.connect()).send(A, "new");
  while (!deliveries.map(textOf).includes("new")) await world.advance(100);

  const past = deliveries.filter((delivery) => /\d/.test(textOf(delivery)));
  expect(past.length).toBeLessThan(600);
  expect(past.length + missedIn(deliveries)).toBe(600);
  if (waiting.length > 0) expect(deliveries.find(({ missed }) => missed)).toBe(deliveries.at(-2));
});
