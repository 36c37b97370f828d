import { Destination } from "@ferrymq/commands";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { Harness, message } from "./harness.ts";

const levels = (count) => Array(count).fill("a").join("/");

test("a topic may have 256 levels, and a publisher that uses more is disconnected", () => {
  const harness = Harness.connected();
  harness.send({ cmd: "publish", topic: levels(256), payload: "" });
  expect(harness.submitted("send")).toHaveLength(1);

  harness.send({ cmd: "publish", topic: levels(257), payload: "" });

  expect(harness.output()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x90 }]);
});

test("a filter of 257 levels is refused, and the others of its packet are granted", () => {
  const harness = Harness.connected();
  const subscriptions = [256, 257].map((count) => ({ topic: levels(count), qos: 1 }));

  harness.send({ cmd: "subscribe", messageId: 1, subscriptions });
  harness.confirmAll();

  expect(harness.output()).toMatchObject([{ cmd: "suback", granted: [1, 0x8f] }]);
});

test("however large the prefetch, 16,384 messages are in flight, and the next waits for an acknowledgement", () => {
  const harness = Harness.connected({ uriOptions: { activeMQSubscriptionPrefetch: "50000" } });
  harness.subscribe("t");
  for (let sequence = 1; sequence <= 16_385; sequence++) harness.deliver(message({}, sequence));
  expect(harness.pipe.frames.splice(0)).toHaveLength(16_384);

  harness.send({ cmd: "puback", messageId: 2 });

  expect(harness.output()).toMatchObject([{ cmd: "publish" }]);
});

test("a DISCONNECT waits 30 s for messages that a full destination holds, and no longer", () => {
  const harness = Harness.connected();
  harness.send({ cmd: "publish", topic: "t", payload: "", qos: 1, messageId: 1 }, { cmd: "disconnect" });
  harness.clock.advance(30_000 - 1);
  expect([harness.pipe.closed, harness.isCoreClosed]).toEqual([false, false]);

  harness.clock.advance(1);

  expect([harness.pipe.closed, harness.isCoreClosed, harness.output()]).toEqual([true, true, []]);
});

test.each([
  [undefined, undefined],
  [90_500, 90],
])("a session that the broker keeps for %s ms has the expiry interval %s in CONNACK", (keepForMs, seconds) => {
  const harness = new Harness();
  harness.send({ cmd: "connect", clientId: "c", protocolVersion: 5, properties: { sessionExpiryInterval: 3600 } });
  harness.confirm(harness.last("login"));
  harness.confirm(harness.last("connect"), { kind: "connected", sessionResumed: false, records: new Map(), keepForMs });
  expect(harness.output()[0].properties.sessionExpiryInterval).toBe(seconds);
});

test("a long list of filters is worked through in slices, and later packets wait for it", async () => {
  const harness = Harness.connected();
  const subscriptions = Array.from({ length: 2000 }, (_, index) => ({ topic: `t/${index}`, qos: index % 3 }));

  harness.send({ cmd: "subscribe", messageId: 1, subscriptions }, { cmd: "publish", topic: "t/1999", payload: "" });

  expect(harness.submitted("addFilter").length).toBeLessThanOrEqual(256);
  expect([harness.pipe.paused, harness.submitted("send")]).toEqual([true, []]);
  await nextTurn();
  expect(harness.commands.slice(-2)).toMatchObject([{ kind: "addFilter" }, { kind: "send" }]);
  harness.confirmAll();
  expect(harness.output()).toMatchObject([{ cmd: "suback", granted: subscriptions.map(({ qos }) => qos) }]);
  expect(harness.pipe.paused).toBe(false);
});

test("a connection that ends in the middle of a list of filters adds no more of them", async () => {
  const harness = Harness.connected();
  const subscriptions = Array.from({ length: 2000 }, (_, index) => ({ topic: `t/${index}`, qos: 0 }));
  harness.send({ cmd: "subscribe", messageId: 1, subscriptions });
  const count = harness.commands.length;

  harness.handler.onClose();
  await nextTurn();

  expect(harness.commands).toHaveLength(count);
});

test("the filters of clients that subscribe together are worked through in slices that they share", async () => {
  const clock = new FakeClock();
  const harnesses = Array.from({ length: 50 }, () => Harness.connected({ clock }));
  const subscriptions = Array.from({ length: 100 }, (_, index) => ({ topic: `t/${index}`, qos: 0 }));
  const addedCount = () => harnesses.flatMap((harness) => harness.submitted("addFilter")).length;

  for (const harness of harnesses) harness.send({ cmd: "subscribe", messageId: 1, subscriptions });

  expect(addedCount()).toBeLessThan(1024 + harnesses.length);
  await nextTurn();
  expect(addedCount()).toBe(5000);
});

test.each([
  [5, 0b11],
  [5, 0b11_0000],
  [5, 0b100_0000],
  [4, 0b100],
])("in version %i, a filter with the options %i ends the connection before any filter is added", (version, options) => {
  const harness = Harness.connected({ version });
  const subscriptions = ["good", "bad"].map((topic) => ({ topic, qos: 0 }));
  const packet = harness.encode({ cmd: "subscribe", messageId: 1, subscriptions });
  packet[packet.length - 1] = options;

  harness.send(packet);

  expect([harness.pipe.closed, harness.submitted("addFilter")]).toEqual([true, []]);
});

test("a client's topic aliases may stand for 524,288 characters in all, however often each is set again", () => {
  const harness = Harness.connected();
  const publish = (topicAlias) => ({
    cmd: "publish",
    topic: "x".repeat(60_000),
    payload: "",
    properties: { topicAlias },
  });
  harness.send(...[1, 1, 1, 2, 3, 4, 5, 6, 7, 8].map(publish));
  expect(harness.output()).toEqual([]);

  harness.send(publish(9));

  expect(harness.output()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x97 }]);
});

test("a topic name of over 512 bytes is given no alias", () => {
  const harness = Harness.connected({ properties: { topicAliasMaximum: 10 } });
  harness.subscribe("#");
  for (const length of [513, 512]) {
    harness.deliver(message({ destination: Destination.fromPath("topic", "x".repeat(length)) }, length));
  }
  expect(harness.output().map(({ properties }) => properties?.topicAlias)).toEqual([undefined, 1]);
});
