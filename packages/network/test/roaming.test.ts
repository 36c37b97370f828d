import { seedsToRun } from "@ferrymq/store/testing";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { microtasks, nextTurn } from "../../../test-support/waiting.ts";
import { TestDisk, topic } from "../../core/test/harness.ts";
import { World } from "./world.ts";

const NEWS = topic("news");

async function pair(settings = { duplex: true }) {
  const world = new World();
  const [a, b] = await world.addBrokers(["a", "b"]);
  return { world, a, b, link: await world.link(a, b, settings) };
}

async function device(broker, { resume = true, filter, ...request } = {}) {
  const client = await broker.connect({
    clientId: "device",
    takeOver: true,
    session: { resume, keepForMs: Infinity },
    ...request,
  });
  const consumerId = await client.subscribe(undefined, { subscription: { name: "own", lifetime: "session" } });
  if (filter) await client.ask({ kind: "addFilter", consumerId, filter: { destination: filter, maxQos: 1 } });
  await nextTurn();
  return client;
}

test("a session follows its client with its records and its backlog, in order, and closes the old connection", async () => {
  const { a, b } = await pair();
  const before = await device(a, { filter: NEWS });
  await before.ask({ kind: "changeRecords", records: [{ key: "k", value: "v" }] });
  await (await b.connect()).sendAll(NEWS, numbered(300));
  await nextTurn();

  const after = await device(b);
  await (await a.connect()).send(NEWS, "300");

  expect(before.closed).toMatchObject({ reason: "taken-over" });
  expect(after.connected).toMatchObject({ sessionResumed: true, records: new Map([["k", "v"]]) });
  expect(await after.drain()).toEqual(numbered(301));
});

test("a durable subscription follows its client, but not while that is connected elsewhere", async () => {
  const { a, b } = await pair();
  const durable = { subscription: { name: "s", lifetime: "durable" } };
  const before = await a.connect({ clientId: "app" });
  await before.subscribe(NEWS, durable);
  await before.send(NEWS, "waiting");
  await nextTurn();

  await expect(b.connect({ clientId: "app" })).rejects.toMatchObject({ reason: "client-id-in-use" });
  before.vanish();
  const after = await b.connect({ clientId: "app" });
  await after.subscribe(NEWS, durable);

  expect(await after.drain()).toEqual(["waiting"]);
});

test("a client that comes back the moment its session has left gets that session, not a new one", async () => {
  const { a, b } = await pair();
  const before = await device(a, { filter: NEWS });
  await before.ask({ kind: "changeRecords", records: [{ key: "k", value: "v" }] });
  // As on a real clock, other input is read before what was deferred runs.
  a.clock.defer = setImmediate;
  const returning = new Promise((resolve) => {
    before.onEvent = ({ kind }) => kind === "closed" && resolve(device(a));
  });

  void b.connect({ clientId: "device", takeOver: true, session: { resume: true, keepForMs: Infinity } });
  // The session has to reach b before a can ask for it again.
  for (const _ of numbered(10)) await a.advance(250);

  expect((await returning).connected).toMatchObject({ sessionResumed: true, records: new Map([["k", "v"]]) });
});

test("another user cannot fetch a session", async () => {
  const { a, b } = await pair();
  const owner = await device(a, { userName: "owner" });

  await expect(device(b, { userName: "thief" })).rejects.toMatchObject({ reason: "not-authorized" });

  expect(owner.closed).toBeUndefined();
});

test("a clean start on another broker ends the old session", async () => {
  const { a, b } = await pair();
  await device(a, { filter: NEWS });

  const after = await device(b, { resume: false });

  expect([after.connected.sessionResumed, a.core.backlogs()]).toEqual([false, []]);
});

test("a client whose session is on a broker that cannot be reached is told so after a short wait", async () => {
  const { world, a, b, link } = await pair();
  await device(a, { filter: NEWS });
  link.cut();

  const refused = expect(device(b)).rejects.toMatchObject({ reason: "unavailable" });
  await nextTurn();
  await world.advance(5000);

  await refused;
});

test("over a one-way link each broker keeps a session of its own", async () => {
  const { a, b } = await pair({ duplex: false });
  const first = await device(a, { filter: NEWS });

  const second = await device(b);

  expect([first.closed, second.connected.sessionResumed]).toEqual([undefined, false]);
});

test("sessions that were made apart are merged where the client is connected", async () => {
  const world = new World();
  const [a, b] = await world.addBrokers(["a", "b"]);
  const away = await device(a, { filter: topic("old") });
  await away.send(topic("old"), "from the other half");
  away.vanish();
  const present = await device(b, { filter: topic("new") });

  await world.link(a, b, { duplex: true });
  await world.advance(1000);
  await (await a.connect()).send(topic("old"), "old filter");
  await (await a.connect()).send(topic("new"), "new filter");

  expect(await present.drain()).toEqual(["from the other half", "old filter", "new filter"]);
});

/** The session is on a, and c publishes to it. Each broker has a link to both others. */
async function triangle() {
  const world = new World();
  const [a, b, c] = await world.addBrokers(["a", "b", "c"]);
  await world.link(a, b, { duplex: true });
  await world.link(c, b, { duplex: true });
  const toOldOwner = await world.link(c, a, { duplex: true });
  (await device(a, { filter: NEWS })).vanish();
  return { world, a, b, c, toOldOwner };
}

test.each(["a", "b", "c"])("while %s publishes, a move from a to b keeps its order", async (name) => {
  const brokers = await triangle();
  const publisher = await brokers[name].connect();
  await publisher.sendAll(NEWS, numbered(50));
  await nextTurn();

  const moving = device(brokers.b, { filter: NEWS });
  for (const text of numbered(100, 50)) {
    void publisher.send(NEWS, text);
    await microtasks(10);
  }

  expect(await (await moving).drain()).toEqual(numbered(150));
});

test.each(seedsToRun(8))(
  "seed %i: a session that keeps moving gets each publisher's messages in order",
  async (seed) => {
    const world = new World(seed, seed % 2 === 0 ? 2 : undefined);
    const { random } = world;
    const brokers = await world.addBrokers(["a", "b", "c", "d"], {
      policy: { memoryLimit: random.pick([500, undefined]) },
    });
    const settings = { duplex: true, messageTTL: -1, consumerTTL: -1, prefetchSize: random.pick([2, 1000]) };
    for (const [index, broker] of brokers.slice(1).entries()) {
      await world.link(broker, random.pick(brokers.slice(0, index + 1)), settings);
    }
    (await device(brokers[0], { filter: NEWS })).vanish();
    const publishers = await Promise.all(brokers.map((broker) => broker.connect()));
    let sent = 0;
    let isMoving = true;
    const publishing = (async () => {
      for (; isMoving && sent < 400; sent++) {
        for (const publisher of publishers) void publisher.send(NEWS, `${publisher.broker.name} ${sent}`);
        await microtasks(random.below(100));
      }
    })();

    const session = { clientId: "device", takeOver: true, session: { resume: true, keepForMs: Infinity } };
    for (let left = 12; left > 0; left--) {
      const connecting = random.pick(brokers).connect(session);
      await Promise.race([connecting, nextTurn().then(() => world.advance(250))]);
      (await connecting).vanish();
      await microtasks(random.below(200));
    }
    isMoving = false;
    await publishing;
    await nextTurn();
    const received = await (await device(brokers[0])).drain();

    for (const { name } of brokers) {
      expect(received.filter((text) => text[0] === name).map((text) => text.slice(2))).toEqual(numbered(sent));
    }
  },
);

test("later messages wait for those behind a link to the old owner that is cut for a moment", async () => {
  const { b, c, toOldOwner } = await triangle();
  const publisher = await c.connect();
  toOldOwner.cut();
  await publisher.sendAll(NEWS, ["0", "1"]);
  const moved = await device(b);
  await publisher.send(NEWS, "2");
  await nextTurn();

  await toOldOwner.heal();

  expect(await moved.drain()).toEqual(numbered(3));
});

test.each([
  ["its link to the publisher stays cut", () => {}],
  ["it goes down", ({ world, a }) => world.kill(a)],
  ["it goes down, and the new owner restarts", ({ world, a, b }) => [world.kill(a), world.kill(b), world.revive(b)][2]],
])("later messages go ahead of the old owner's after a short wait if %s", async (_, fail) => {
  const brokers = await triangle();
  const { world, a, b, c, toOldOwner } = brokers;
  const publisher = await c.connect();
  toOldOwner.cut();
  await publisher.sendAll(NEWS, ["0", "1"]);
  await device(b);
  await publisher.send(NEWS, "2");
  await nextTurn();

  await fail(brokers);
  await world.untilQuiet();
  await world.advance(6000);
  const moved = await device(b);
  expect(await moved.drain()).toEqual(["2"]);

  if (a.isDown) await world.revive(a);
  await toOldOwner.heal();
  expect(await moved.drain()).toEqual(["0", "1"]);
});

test.each([
  ["repeats a filter", NEWS],
  ["adds a filter", topic("other")],
])("a backlog that is still on its way stays ahead of new messages if its client %s", async (_, filter) => {
  const { a, b } = await pair({ duplex: true, prefetchSize: 1 });
  (await device(a, { filter: NEWS })).vanish();
  await (await a.connect()).sendAll(NEWS, numbered(50));
  const publisher = await b.connect();
  const client = await b.connect({ clientId: "device", session: { resume: true, keepForMs: Infinity } });
  const consumerId = await client.subscribe(undefined, { subscription: { name: "own", lifetime: "session" } });

  await client.ask({ kind: "addFilter", consumerId, filter: { destination: filter, maxQos: 1 } });
  await publisher.send(NEWS, "50");
  await publisher.send(filter, "51");

  expect(await client.drain()).toEqual(numbered(52));
});

/** What moves have left in the broker's store. */
async function leftovers(broker) {
  const disk = Object.assign(new TestDisk(), { batches: broker.disk.batches });
  const records = [...(await disk.open()).records];
  const under = (pattern) => records.filter(([key]) => pattern.test(key));
  const subscriptions = under(/^subscription/).map(([, json]) => JSON.parse(json));
  return {
    subscriptions: subscriptions.length,
    earlierStays: subscriptions.flatMap(({ journey }) => journey?.earlier ?? []).length,
    handovers: under(/^(departure|arrival)|"(leaving|arrived)"/).length,
  };
}

test("while a broker is off, moves leave one stub for each client, and its stragglers still arrive once", async () => {
  const world = new World();
  const [a, b, c] = await world.addBrokers(["a", "b", "c"]);
  await world.link(a, b, { duplex: true });
  const toC = [await world.link(a, c, { duplex: true }), await world.link(b, c, { duplex: true })];
  const clientIds = ["d0", "d1", "d2"];
  const moveAll = (broker, request) =>
    Promise.all(clientIds.map((clientId) => device(broker, { clientId, ...request })));
  // Each broker gets its own copy for a subscriber that stays, so each stub is offered every straggler.
  for (const broker of [a, b]) await device(broker, { clientId: broker.name, filter: NEWS });
  await moveAll(a, { filter: NEWS });
  await moveAll(b);
  await moveAll(a);
  for (const link of toC) link.cut();
  await (await c.connect()).sendAll(NEWS, numbered(5));
  world.kill(c);
  await world.untilQuiet();
  await world.advance(6000);

  for (let round = 0; round < 15; round++) for (const broker of [b, a]) await moveAll(broker);
  const bounded = { subscriptions: 4, handovers: expect.toBeOneOf([0, 3]) };
  expect([await leftovers(a), await leftovers(b)]).toMatchObject([bounded, bounded]);
  await world.advance(11 * 60_000);
  // Only the stays that the absent broker may have heard of are still remembered.
  expect([await leftovers(a), await leftovers(b)]).toMatchObject([{ earlierStays: 6 }, { earlierStays: 3 }]);

  const devices = await moveAll(b);
  await world.revive(c);
  for (const link of toC) await link.heal();
  for (const each of devices) expect(await each.drain()).toEqual(numbered(5));
  await world.advance(11 * 60_000);
  expect([await leftovers(a), await leftovers(b)]).toEqual([
    { subscriptions: 1, earlierStays: 0, handovers: 0 },
    { subscriptions: 4, earlierStays: 0, handovers: 0 },
  ]);
});

test("while a broker is off, a client that keeps starting afresh leaves no pile of stubs", async () => {
  const { world, a, b, c } = await triangle();
  world.kill(c);
  await world.advance(6000);

  for (let round = 0; round < 10; round++) {
    await device(a, { resume: false, filter: NEWS });
    await device(b);
  }
  await world.advance(11 * 60_000);

  expect(await leftovers(a)).toEqual({ subscriptions: 1, earlierStays: 0, handovers: 1 });
});
