import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { microtasks, nextTurn } from "../../../test-support/waiting.ts";
import { topic } from "../../core/test/harness.ts";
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

test.each(["a", "b", "c"])(
  "while %s publishes, a move from a to b keeps the backlog first, and each of the two ways in order",
  async (name) => {
    const brokers = await triangle();
    const publisher = await brokers[name].connect();
    await publisher.sendAll(NEWS, numbered(50));
    await nextTurn();

    const moving = device(brokers.b, { filter: NEWS });
    for (const text of numbered(50, 50)) {
      void publisher.send(NEWS, text);
      await microtasks(10);
    }
    const received = (await (await moving).drain()).map(Number);

    const ascending = (list) => list.toSorted((first, second) => first - second);
    const overtaken = received.filter((number, index) => received.slice(0, index).some((other) => other > number));
    const lastByOldWay = Math.max(49, ...overtaken);
    const byOldWay = received.filter((number) => number <= lastByOldWay);
    const direct = received.filter((number) => number > lastByOldWay);
    expect(received.slice(0, 50).map(String)).toEqual(numbered(50));
    expect([...byOldWay, ...direct]).toEqual(ascending(received));
    expect(ascending(received).map(String)).toEqual(numbered(100));
  },
);

test("what waits behind a cut link to the old owner does not hold up later messages, and follows them", async () => {
  const { b, c, toOldOwner } = await triangle();
  const publisher = await c.connect();
  toOldOwner.cut();
  await publisher.sendAll(NEWS, ["0", "1"]);
  const moved = await device(b);

  await publisher.send(NEWS, "2");
  expect(await moved.drain()).toEqual(["2"]);

  await toOldOwner.heal();
  expect(await moved.drain()).toEqual(["0", "1"]);
});

test.each([
  ["stays ahead of new messages if its client repeats a filter", NEWS, true],
  ["is overtaken if its client adds a filter", topic("other"), false],
])("a backlog that is still on its way %s", async (_, filter, staysFirst) => {
  const { a, b } = await pair({ duplex: true, prefetchSize: 1 });
  (await device(a, { filter: NEWS })).vanish();
  await (await a.connect()).sendAll(NEWS, numbered(50));
  const publisher = await b.connect();
  const client = await b.connect({ clientId: "device", session: { resume: true, keepForMs: Infinity } });
  const consumerId = await client.subscribe(undefined, { subscription: { name: "own", lifetime: "session" } });

  await client.ask({ kind: "addFilter", consumerId, filter: { destination: filter, maxQos: 1 } });
  await publisher.send(NEWS, "new");

  const received = await client.drain();
  expect(received.filter((text) => text !== "new")).toEqual(numbered(50));
  expect(received.indexOf("new") === 50).toBe(staysFirst);
});
