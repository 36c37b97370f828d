import { expect, test } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestBroker, topic } from "../../core/test/harness.ts";
import { World } from "./world.ts";

const composite = (name, target, forwardOnly = false) => ({ name, forwardOnly, forwardTo: [{ destination: target }] });
const HOLDERS = ["a", "b", "ab"];

/** Clients publish on a. Each broker that is named in `holders` has the settings. */
async function pair(holders, settings, linkSettings = {}) {
  const world = new World();
  for (const name of "ab") await world.addBroker(name, holders.includes(name) ? settings : {});
  const [a, b] = world.brokers;
  await world.link(a, b, { duplex: true, ...linkSettings });
  return { a, b };
}

async function consumer(broker, destination) {
  const client = await broker.connect();
  await client.subscribe(destination);
  await nextTurn();
  return client;
}

const KINDS = [
  [topic("in"), queue("out")],
  [topic("in"), topic("out")],
  [queue("in"), queue("out")],
  [queue("in"), topic("out")],
];

test.each(KINDS.flatMap(([from, to]) => HOLDERS.map((holders) => [from.key, to.key, holders, from, to])))(
  "a rule from %s to %s fires once if it is on %s",
  async (_from, _to, holders, from, to) => {
    const { a, b } = await pair(holders, { compositeDestinations: [composite(from, to)] });
    const [first, second] = [await consumer(b, from), await consumer(b, to)];

    await (await a.connect()).send(from, "one");

    expect([await first.drain(), await second.drain()]).toEqual([["one"], ["one"]]);
  },
);

test.each(HOLDERS)("a virtual topic with a name of its own fills a queue once if it is on %s", async (holders) => {
  const virtualTopics = [{ name: topic("orders"), prefix: "App.*.", postfix: "", selectorAware: false }];
  const { a, b } = await pair(holders, { virtualTopics });
  const [watcher, worker] = [await consumer(b, topic("orders")), await consumer(b, queue("App.x.orders"))];

  await (await a.connect()).send(topic("orders"), "one");

  expect([await watcher.drain(), await worker.drain()]).toEqual([["one"], ["one"]]);
});

test("of a chain of rules, the second broker applies only the part that the first lacks", async () => {
  const world = new World();
  const rules = [composite(topic("in"), queue("middle")), composite(queue("middle"), queue("out"))];
  const a = await world.addBroker("a", { compositeDestinations: rules.slice(0, 1) });
  const b = await world.addBroker("b", { compositeDestinations: rules });
  await world.link(a, b, { duplex: true });
  const consumers = [];
  for (const destination of [topic("in"), queue("middle"), queue("out")])
    consumers.push(await consumer(b, destination));

  await (await a.connect()).send(topic("in"), "one");

  for (const each of consumers) expect(await each.drain()).toEqual(["one"]);
});

test("a queue's rule does not fire again for a message that goes to and fro", async () => {
  const { a, b } = await pair("b", { compositeDestinations: [composite(queue("in"), queue("out"))] });
  const copies = await consumer(b, queue("out"));
  await (await a.connect()).send(queue("in"), "one");

  for (const broker of [b, a, b]) {
    const holder = await consumer(broker, queue("in"));
    expect(await holder.texts()).toEqual(["one"]);
    holder.vanish();
    await broker.advance(5000);
  }

  expect(await copies.drain()).toEqual(["one"]);
});

test("each broker fills its own copy of a queue that the link excludes", async () => {
  const settings = { compositeDestinations: [composite(topic("in"), queue("local"))] };
  const { a, b } = await pair("ab", settings, { excludedDestinations: ["queue://local"] });
  await consumer(b, topic("in"));
  const consumers = [await consumer(a, queue("local")), await consumer(b, queue("local"))];

  await (await a.connect()).send(topic("in"), "one");

  for (const each of consumers) expect(await each.drain()).toEqual(["one"]);
});

test.each([[["original", "copy"]], [["copy", "original"]], [["original"]], [["copy"]]])(
  "a rule's queue gets one of each message when another kind of broker forwards %j",
  async (order) => {
    const broker = await TestBroker.start({ compositeDestinations: [composite(topic("in"), queue("out"))] });
    for (const what of order) {
      const bridge = await broker.connect();
      for (const producerSequence of [1, 2, 4]) {
        const originalDestinations = what === "copy" ? [topic("in")] : undefined;
        const details = { producerId: "p", producerSequence, originalDestinations };
        const destination = what === "copy" ? queue("out") : topic("in");
        await bridge.send(destination, String(producerSequence), { details }, { isForwarded: true });
      }
      await broker.crash();
    }

    expect(await (await consumer(broker, queue("out"))).drain()).toEqual(["1", "2", "4"]);
  },
);
