import { FakeClock } from "@ferrymq/commands/testing";
import { describe, expect, test } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { Connectors } from "../src/discovery/index.ts";
import { MAX_FOUND_PEERS } from "../src/discovery/multicast-watch.ts";
import { DEFAULT_LINK_SETTINGS } from "../src/settings.ts";

const BACK_OFF = {
  initialReconnectDelay: 1000,
  maxReconnectDelay: 30_000,
  useExponentialBackOff: true,
  backOffMultiplier: 2,
};
const GROUP = { address: "239.255.2.3", port: 6155, group: "default", timeToLive: 1, keepAliveInterval: 500 };
const MULTICAST = { kind: "multicast", group: GROUP };

function address(url) {
  const match = /^(tcp|ssl):\/\/(.+):(\d+)$/.exec(url);
  return match ? { url, host: match[2], port: Number(match[3]), isSecure: match[1] === "ssl" } : undefined;
}

const listOf = (...targets) => ({ kind: "static", targets: targets.map((urls) => [urls].flat().map(address)) });

/** Connectors in a world where only the addresses in `listening` answer. */
function setUp({ random = 0, hasTrustStore = false } = {}) {
  const clock = new FakeClock(0);
  const world = { clock, listening: new Set(), attempts: [], dials: [], sent: [], logged: [], joinFailures: 0 };
  const members = new Set();
  const note = (_fields, message) => world.logged.push(message);
  const dialler = {
    hasTrustStore,
    async open({ url }, handle, signal) {
      world.attempts.push({ url, at: clock.now() });
      if (!world.listening.has(url)) throw new Error(`${url} is closed`);
      handle({ signal });
    },
  };
  const connectors = new Connectors({
    clock,
    log: { warn: note, error: note },
    random: () => random,
    parseAddress: address,
    isLoopback: (host) => host === "127.0.0.1",
    addDial(request) {
      const dial = {
        request,
        failures: [],
        isRemoved: false,
        connect: (pipe) => Object.assign(dial, { pipe }),
        reportFailure: (message) => dial.failures.push(message),
        remove: () => Object.assign(dial, { isRemoved: true }),
        cut: (isSelf = false) => request.onDown({ message: "cut", isSelf }),
      };
      world.dials.push(dial);
      return dial;
    },
    async joinGroup(_group, onDatagram) {
      if (world.joinFailures-- > 0) throw new Error("No interface");
      members.add(onDatagram);
      return { send: (text) => world.sent.push(text), close: async () => members.delete(onDatagram) };
    },
  });
  const defaults = { name: "NC", backOff: BACK_OFF, link: DEFAULT_LINK_SETTINGS, dialler, allowAnonymous: false };
  return Object.assign(world, {
    connectors,
    members,
    times: () => world.attempts.map(({ at }) => at),
    urls: () => world.attempts.map(({ url }) => url),
    async apply(...settings) {
      connectors.apply(settings.map((each) => ({ ...defaults, ...each })));
      await nextTurn();
    },
    async pass(durationMs) {
      for (let passed = 0; passed < durationMs; passed += 250) {
        clock.advance(250);
        await nextTurn();
      }
    },
    async hear(url, { state = "alive", group = "default", isFromThisMachine = true } = {}) {
      for (const member of members) member(`${group}.ActiveMQ-4.${state}.%localhost%${url}`, isFromThisMachine);
      await nextTurn();
    },
  });
}

describe("a static list", () => {
  test("is retried for ever, after 1 s doubling to 30 s, and each failure is reported", async () => {
    const world = setUp();
    await world.apply({ discovery: listOf("tcp://b:1") });
    await world.pass(121_000);
    expect(world.times()).toEqual([0, 1, 3, 7, 15, 31, 61, 91, 121].map((seconds) => seconds * 1000));
    expect(world.dials[0].failures).toEqual(Array(9).fill("tcp://b:1 is closed"));
  });

  test("keeps its first delay without exponential back-off, less the jitter", async () => {
    const world = setUp({ random: 1 });
    await world.apply({ discovery: listOf("tcp://b:1"), backOff: { ...BACK_OFF, useExponentialBackOff: false } });
    await world.pass(2500);
    expect(world.times()).toEqual([0, 750, 1500, 2250]);
  });

  test("backs off after a failed handshake too, and starts afresh once a link has been up", async () => {
    const world = setUp();
    world.listening.add("tcp://b:1");
    await world.apply({ discovery: listOf("tcp://b:1") });
    const [dial] = world.dials;
    for (const delayMs of [1000, 2000]) {
      dial.cut();
      await world.pass(delayMs);
    }
    dial.request.onUp();
    dial.cut();
    await world.pass(1000);
    expect(world.times()).toEqual([0, 1000, 3000, 4000]);
  });

  test("tries a master and its slaves in one round, under one name", async () => {
    const world = setUp();
    await world.apply({ discovery: listOf(["tcp://a:1", "tcp://b:1"]) });
    world.listening.add("tcp://b:1");
    await world.pass(5000);
    expect(world.urls()).toEqual(["tcp://a:1", "tcp://b:1", "tcp://a:1", "tcp://b:1"]);
    expect(world.times()).toEqual([0, 0, 1000, 1000]);
    expect(world.dials.map(({ request }) => request.url)).toEqual(["masterslave:(tcp://a:1,tcp://b:1)"]);
  });

  test("drops this broker's own address, so that every broker can have the same list", async () => {
    const world = setUp();
    world.listening.add("tcp://me:1");
    await world.apply({ discovery: listOf("tcp://me:1") });
    world.dials[0].cut(true);
    await world.pass(5000);
    expect(world.attempts).toHaveLength(1);
    expect(world.dials[0].isRemoved).toBe(true);
  });

  test("is changed by a reload link by link", async () => {
    const world = setUp();
    for (const host of "abc") world.listening.add(`tcp://${host}:1`);
    await world.apply({ discovery: listOf("tcp://a:1", "tcp://b:1") });
    await world.apply({ discovery: listOf("tcp://b:1", "tcp://c:1") });
    const [a, b, c] = world.dials;
    expect([a, b, c].map(({ isRemoved }) => isRemoved)).toEqual([true, false, false]);
    expect([a, b, c].map(({ pipe }) => pipe.signal.aborted)).toEqual([true, false, false]);

    await world.apply({ discovery: listOf("tcp://b:1"), link: { ...DEFAULT_LINK_SETTINGS, duplex: true } });
    expect([b.pipe.signal.aborted, b.isRemoved, c.isRemoved]).toEqual([true, false, true]);
    expect(world.dials[3].request).toMatchObject({ url: "tcp://b:1", settings: { duplex: true } });
  });

  test("is not dialled after a stop, and nothing is forgotten", async () => {
    const world = setUp();
    await world.apply({ discovery: listOf("tcp://b:1") });
    await world.connectors.stop();
    await world.pass(5000);
    expect(world.attempts).toHaveLength(1);
    expect(world.dials[0].isRemoved).toBe(false);
  });
});

describe("multicast", () => {
  test("announces a listener twice a second in ActiveMQ's words, and its end once", async () => {
    const world = setUp();
    world.connectors.announce(GROUP, "tcp://a:61616");
    await world.pass(1000);
    await world.connectors.stop();
    await world.pass(1000);
    expect(world.sent).toEqual(
      ["alive", "alive", "dead"].map((state) => `default.ActiveMQ-4.${state}.%localhost%tcp://a:61616`),
    );
    expect(world.members.size).toBe(0);
  });

  test("keeps trying to join, and says so once", async () => {
    const world = setUp();
    world.joinFailures = 2;
    await world.apply({ discovery: MULTICAST });
    await world.pass(10_000);
    expect(world.members.size).toBe(1);
    expect(world.logged).toEqual(["No interface. It will be tried again"]);
  });

  test("ignores other groups, other protocols, itself, and another machine's loopback", async () => {
    const world = setUp();
    world.connectors.announce(GROUP, "tcp://me:1");
    await world.apply({ discovery: MULTICAST, allowAnonymous: true });
    await world.hear("tcp://a:1", { group: "default2" });
    await world.hear("stomp://a:1");
    await world.hear("tcp://me:1");
    await world.hear("tcp://127.0.0.1:1", { isFromThisMachine: false });
    await world.hear("tcp://b:1");
    await world.hear("tcp://b:1");
    expect(world.urls()).toEqual(["tcp://b:1"]);
  });

  test("gives a peer that it found no password", async () => {
    const world = setUp();
    await world.apply({ discovery: MULTICAST, credentials: { userName: "a", password: "b" }, secret: "shared" });
    await world.hear("tcp://b:1");
    expect(world.dials[0].request.credentials).toBeUndefined();
    expect(world.dials[0].request.secret).toBe("shared");
  });

  test.each([
    [false, ["tcp://127.0.0.1:1"]],
    [true, ["ssl://b:1", "tcp://127.0.0.1:1"]],
  ])("without a secret dials only loopback and what a trust store (%s) can check", async (hasTrustStore, dialled) => {
    const world = setUp({ hasTrustStore });
    await world.apply({ discovery: MULTICAST });
    for (const url of ["tcp://b:1", "tcp://b:1", "ssl://b:1", "tcp://127.0.0.1:1"]) await world.hear(url);
    expect(world.urls()).toEqual(dialled);
    expect(world.logged.filter((line) => line.startsWith("Not linking to tcp://b:1"))).toHaveLength(1);
  });

  test("drops an unproven peer once a reload asks for proof", async () => {
    const world = setUp();
    await world.apply({ discovery: MULTICAST, allowAnonymous: true });
    await world.hear("tcp://b:1");
    await world.apply({ discovery: MULTICAST });
    expect(world.dials.map(({ isRemoved }) => isRemoved)).toEqual([true]);
  });

  test("stops dialling after ten missed beats, and dials at once when they are back", async () => {
    const world = setUp();
    await world.apply({ discovery: MULTICAST, secret: "shared" });
    await world.hear("tcp://b:1");
    await world.pass(20_000);
    await world.hear("tcp://b:1");
    expect(world.times()).toEqual([0, 1000, 3000, 20_000]);
  });

  test("lets no datagram end a link", async () => {
    const world = setUp();
    world.listening.add("tcp://b:1");
    await world.apply({ discovery: MULTICAST, secret: "shared" });
    await world.hear("tcp://b:1");
    world.dials[0].request.onUp();
    await world.hear("tcp://b:1", { state: "dead" });
    expect(world.dials).toMatchObject([{ isRemoved: false, pipe: { signal: { aborted: false } } }]);
  });

  test("dials a bounded number of addresses, and makes room only by dropping silent strangers", async () => {
    const world = setUp();
    world.listening.add("tcp://b:0");
    await world.apply({ discovery: MULTICAST, secret: "shared" });
    for (let port = 0; port <= MAX_FOUND_PEERS; port++) await world.hear(`tcp://b:${port}`);
    expect(world.dials).toHaveLength(MAX_FOUND_PEERS);
    world.dials[0].request.onUp();
    await world.pass(5000);
    await world.hear("tcp://c:1");
    expect(world.dials.filter(({ isRemoved }) => isRemoved).map(({ request }) => request.url)).toEqual(["tcp://b:1"]);
  });
});
