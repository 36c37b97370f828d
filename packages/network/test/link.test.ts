import { isDeepStrictEqual } from "node:util";
import { RefusalError } from "@ferrymq/commands";
import { FakePipe } from "@ferrymq/commands/testing";
import { seedsToRun } from "@ferrymq/store/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { damage, splitAt } from "../../../test-support/damage.ts";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, topic } from "../../core/test/harness.ts";
import { FramedConnection, MAX_HELD_FRAMES } from "../src/link/framed-connection.ts";
import { MAGIC } from "../src/wire/frames.ts";
import { World } from "./world.ts";

const NEEDS_PROOF = {
  secretFor: (url) => (url === "tcp://b" ? "sesame" : undefined),
  admit: ({ credentials, hasProvedSecret }) => {
    if (!hasProvedSecret && credentials.password !== "bridge") throw new RefusalError("not-authorized", "Not a broker");
  },
};

async function dial(request, name = "b") {
  const world = new World();
  const [a, b] = [await world.addBroker("a"), await world.addBroker(name, { guard: { ...NEEDS_PROOF } })];
  const link = await world.link(a, b, request);
  return { world, a, b, link, state: () => a.network.insight.map().links[0] };
}

const frame = (json) => {
  const body = Buffer.from(`\0${JSON.stringify(json)}`);
  return Buffer.concat([Buffer.from(Uint32Array.of(body.length).buffer).reverse(), body]);
};

test.each([
  [{ credentials: { userName: "a", password: "bridge" } }, "up", undefined],
  [{ credentials: { userName: "a", password: "guess" } }, "down", "The peer refused the link: Not a broker"],
  [{ secret: "sesame" }, "up", undefined],
  [{ secret: "guess" }, "down", "The peer refused the link: The two brokers do not have the same shared secret"],
])("a peer that offers %j is %s", async (request, state, lastError) => {
  expect((await dial(request)).state()).toMatchObject({ state, lastError });
});

test("a shared secret never crosses the wire, and holds only for an address that the broker announces", async () => {
  const { link } = await dial({ secret: "sesame" });
  expect(Buffer.concat(link.pipes.flatMap(({ written }) => written)).includes("sesame")).toBe(false);

  expect((await dial({ secret: "sesame" }, "relay")).state().lastError).toMatch(/no shared secret for the address/);
});

test("a peer that welcomes the link without proving the secret is given nothing", async () => {
  const { link } = await dial({ secret: "guess" });
  const pipe = new FakePipe();
  const handler = link.dial.connect(pipe, "tcp://impostor");

  handler.onData(frame({ type: "welcome", brokerId: "impostor", brokerName: "x" }), 0);

  expect([pipe.closed, pipe.frames.length, link.lastError]).toEqual([true, 2, expect.stringMatching(/did not prove/)]);
});

test("a link ends when a reload takes away its peer's right to be a broker", async () => {
  const { b, state } = await dial({ credentials: { userName: "a", password: "bridge" } });
  b.guard.admit = () => Promise.reject(new RefusalError("not-authorized", "No longer"));

  await b.network.recheckPeers();
  await nextTurn();

  expect(state().state).toBe("down");
});

test("a peer of another version is told so, whatever else its hello holds", async () => {
  const pipe = new FakePipe();
  const { network } = await new World().addBroker("b");

  network.protocol.accept(pipe).onData(Buffer.concat([MAGIC, frame({ type: "hello", version: 2 })]), 0);

  expect([pipe.closed, String(pipe.frames)]).toEqual([
    true,
    expect.stringContaining("version 1 of the link protocol, not 2"),
  ]);
});

test.each([
  ["a frame over the limit", Buffer.from([0, 4, 0, 1])],
  ["a link's frame", frame({ type: "adverts", updates: [] })],
  ["an empty hello", frame({ type: "hello", version: 1 })],
])("%s before admission closes the connection", async (_, bytes) => {
  const { b } = await dial({ secret: "sesame" });
  const pipe = new FakePipe();

  b.network.protocol.accept(pipe).onData(Buffer.concat([MAGIC, bytes]), 0);

  expect(pipe.closed).toBe(true);
});

/** All that one broker sends to another whose clients use every feature of a link, a write to an item. */
async function recordLink() {
  const { world, a, b, link } = await dial({ credentials: { password: "bridge" }, duplex: true });
  const session = { clientId: "device", takeOver: true, session: { resume: true, keepForMs: Infinity } };
  const group = { subscription: { name: "g", global: true, shared: true, lifetime: "durable" } };
  for (const broker of [b, a]) {
    const client = await broker.connect(session);
    await client.subscribe({ destination: queue("q"), selector: "JMSPriority > 1" });
    await client.subscribe(topic("t"), { subscription: { name: "own", lifetime: "session" } });
    await client.subscribe(topic("t"), group);
    await world.untilQuiet();
  }
  a.network.insight.trace(queue("q"), () => {});
  await (await b.connect()).subscribe(queue("q"));
  await world.untilQuiet();
  const client = await a.connect();
  await client.sendAll(queue("q"), numbered(4));
  await client.send(topic("t"), "state", { retain: true });
  await b.connect(session);
  await world.untilQuiet();
  return link.pipes[0].written;
}

const writes = await recordLink();

function damaged(stream) {
  const changes = fc.array(fc.tuple(fc.nat(stream.length - 1), fc.nat(255)), { maxLength: 3 });
  return changes.map((each) => damage(stream, each));
}

/** A wire that notes its frames and, last, why it closed. With `admits`, the first frame lets the peer in. */
function listen(admits = true) {
  const pipe = new FakePipe();
  const wire = new FramedConnection(pipe, "b", "accepting");
  const heard = [];
  wire.handler = {
    onFrame: (each) => heard.push(each) === 1 && admits && wire.admit("a"),
    onClosed: (cause) => heard.push(cause),
  };
  return { pipe, wire, heard };
}

test("a stream, sound or damaged, gives the same result however it is split", () => {
  const stream = Buffer.concat(writes);
  const read = (chunks) => {
    const { wire, heard } = listen();
    for (const chunk of chunks) wire.onData(chunk);
    return heard;
  };
  const property = fc.property(damaged(stream), fc.array(fc.nat(stream.length)), (bytes, cuts) => {
    return isDeepStrictEqual(read(splitAt(bytes, cuts)), read([bytes]));
  });

  expect(read([stream]).map(({ type }) => type)).toEqual(expect.arrayContaining(["batch", "retained", "note"]));
  expect(read([...stream].map((byte) => Buffer.of(byte)))).toEqual(read([stream]));
  fc.assert(property, { numRuns: 300 });
});

test.each([
  ["a stranger", false, 256 * 1024],
  ["a peer", true, 2 ** 31 - 1],
])("a length from %s is refused at once if it is over the limit, and else reserves no memory", (_, admits, limit) => {
  const lengths = fc.oneof(fc.constantFrom(limit, limit + 1), fc.integer({ min: 200, max: 2 ** 32 - 1 }));
  const property = fc.property(lengths, fc.uint8Array({ maxLength: 100 }), (length, start) => {
    const { pipe, wire } = listen(admits);
    const header = Buffer.alloc(4);
    header.writeUInt32BE(length);
    const before = process.memoryUsage().arrayBuffers;

    for (const chunk of [writes[0], writes[1], header]) wire.onData(chunk);
    expect(pipe.closed).toBe(length > limit);
    wire.onData(Buffer.from(start));

    expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(64 * 1024);
  });
  fc.assert(property);
});

test("frames wait while the pipe is congested, and a peer that leaves too many unread loses its link", () => {
  const { pipe, wire, heard } = listen();
  const receipts = [1, 2].map((number) => ({ type: "receipt", number }));
  wire.onCongestion(true);
  for (const receipt of receipts) wire.send(receipt);
  expect(pipe.frames).toEqual([]);
  wire.onCongestion(false);
  expect(pipe.frames).toEqual(receipts.map(frame));

  wire.onCongestion(true);
  for (let count = 0; count <= MAX_HELD_FRAMES; count++) wire.send(receipts[0]);
  wire.onCongestion(false);

  expect([pipe.frames.length, heard]).toEqual([2, ["The peer has left over 1000000 frames unread"]]);
});

/** The broker must go on serving, and start again from whatever it stored. Resolves to whether it ended the link. */
async function expectToSurvive(stream) {
  const world = new World();
  const broker = await world.addBroker("b");
  await (await broker.connect()).subscribe(queue("q"));
  const pipe = new FakePipe();
  const handler = broker.network.protocol.accept(pipe);
  handler.onData(Buffer.concat(writes.slice(0, 2)), 0);
  await nextTurn();
  handler.onData(stream, 0);
  for (let lives = 0; lives < 2; lives++) {
    await nextTurn();
    expect(broker.faults).toEqual([]);
    const client = await broker.connect();
    await client.send(queue("q"), "still serving");
    await client.send(topic("t"), "still serving");
    await broker.advance(11_000);
    broker.network.insight.why(queue("q"));
    await world.revive(broker);
  }
  expect(broker.faults).toEqual([]);
  return { hasEndedLink: pipe.closed };
}

/** The first seed makes all the streams. */
function expectToSurviveEach(streams) {
  const seeds = seedsToRun(100);
  const property = fc.asyncProperty(streams, async (stream) => void (await expectToSurvive(stream)));
  return fc.assert(property, { seed: seeds[0], numRuns: seeds.length });
}

test("damaged bytes may end their link, and never the broker", () =>
  expectToSurviveEach(damaged(Buffer.concat(writes.slice(2)))));

/** Each way to put one value of another type into some JSON, also where a string holds more JSON. */
function* misshapen(value) {
  yield* [undefined, null, -1, "x", [], {}].filter((other) => !isDeepStrictEqual(other, value));
  if (typeof value === "string" && value.startsWith("{")) {
    for (const inner of misshapen(JSON.parse(value))) yield JSON.stringify(inner);
  } else if (typeof value === "object" && value !== null) {
    for (const [key, field] of Object.entries(value)) {
      for (const other of misshapen(field)) yield Object.assign(structuredClone(value), { [key]: other });
    }
  }
}

test("a value of the wrong type may end its link, and never the broker", () => {
  const frames = writes.slice(2);
  const streams = frames.flatMap((bytes, index) => {
    const variants = bytes[4] === 0 ? [...misshapen(JSON.parse(bytes.toString("utf8", 5)))] : [];
    return variants.map((variant) => frames.with(index, frame(variant)));
  });
  return expectToSurviveEach(fc.noBias(fc.constantFrom(...streams)).map((each) => Buffer.concat(each)));
});

test.each([
  ["an entry", '\\"destination\\"', '\\"destinatiox\\"'],
  ["a client's state", '"subscriptions"', '"subscriptionx"'],
  ["a backlog's name", "queue:queue://q", "queue:queue://>"],
])("%s that is malformed ends the link before it is stored", async (_, sound, malformed) => {
  const stream = Buffer.concat(writes.slice(2));
  expect(await expectToSurvive(stream)).toEqual({ hasEndedLink: false });
  const changed = Buffer.from(stream.toString("latin1").replace(sound, malformed), "latin1");
  expect(await expectToSurvive(changed)).toEqual({ hasEndedLink: true });
});

test("a link is pinged when it is idle, and closed when its peer is silent", () => {
  const { pipe, wire, heard } = listen();
  wire.onData(Buffer.concat(writes.slice(0, 2)));

  wire.onIdle();
  wire.onSilence();

  expect(pipe.idleLimits).toEqual({ silenceMs: 15_000, idleMs: 3000 });
  expect([pipe.frames, heard.at(-1)]).toEqual([[frame({ type: "ping" })], "The peer was silent for 15000 ms"]);
});
