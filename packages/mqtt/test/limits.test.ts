import { expect, test } from "vitest";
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
