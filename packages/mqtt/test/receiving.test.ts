import { expect, test } from "vitest";
import { Harness } from "./harness.ts";

const publish = (qos, messageId) => ({ cmd: "publish", topic: "t", payload: "x", qos, messageId });

test("nothing is acknowledged before the core confirms it, or before what came earlier", () => {
  const harness = Harness.connected();
  harness.send(publish(1, 1), publish(2, 2), publish(1, 3));
  const [first, second, third] = harness.submitted("send");

  harness.confirm(third);
  harness.refuse(second, "no-space");
  expect(harness.output()).toEqual([]);
  harness.confirm(first);

  expect(harness.output()).toMatchObject([
    { cmd: "puback", messageId: 1, reasonCode: 0 },
    { cmd: "pubrec", messageId: 2, reasonCode: 0x97 },
    { cmd: "puback", messageId: 3, reasonCode: 0 },
  ]);
});

test("the repeat of a QoS 2 PUBLISH shares its refusal, after which the id is free", () => {
  const harness = Harness.connected();
  harness.send(publish(2, 1), { ...publish(2, 1), dup: true });
  harness.refuse(harness.last("send"), "not-authorized");
  expect(harness.output().map((packet) => packet.reasonCode)).toEqual([0x87, 0x87]);

  harness.send(publish(2, 1));
  expect(harness.submitted("send")).toHaveLength(2);
});

test("before MQTT 5, a refused PUBLISH closes the connection after the earlier acknowledgements", () => {
  const harness = Harness.connected({ version: 4 });
  harness.send(publish(1, 1), publish(1, 2), publish(1, 3));
  harness.refuse(harness.submitted("send")[1], "no-space");
  harness.confirmAll();
  expect(harness.output()).toMatchObject([{ cmd: "puback", messageId: 1 }]);
  expect(harness.pipe.closed).toBe(true);
});

test("a kept session stores a QoS 2 id with its message, and sends PUBCOMP once the id is durably forgotten", () => {
  const harness = Harness.connected({ records: [] });
  harness.send(publish(2, 9));
  expect(harness.last("send").records).toHaveLength(1);
  harness.confirmAll();
  harness.output();

  harness.send({ cmd: "pubrel", messageId: 9 });
  expect([harness.output(), harness.records.size]).toEqual([[], 0]);
  harness.confirmAll();
  expect(harness.output()).toMatchObject([{ cmd: "pubcomp", messageId: 9 }]);
});

test("a client that only publishes opens no consumer, and one that is not kept stores nothing", () => {
  const harness = Harness.connected();
  harness.send(publish(2, 1), { cmd: "pubrel", messageId: 1 });
  expect(harness.commands.map((command) => command.kind)).toEqual(["login", "connect", "send"]);
  expect(harness.last("send").records).toBeUndefined();
});

test("what follows CONNECT waits, with the socket paused, and is dropped if the login fails", () => {
  const harness = new Harness(4);
  harness.send({ cmd: "connect", clientId: "c", username: "u", password: "p" }, publish(0));
  expect(harness.pipe.paused).toBe(true);
  expect(harness.last("login").credentials).toEqual({ userName: "u", password: "p" });

  harness.refuse(harness.last("login"), "bad-credentials");

  expect(harness.output()).toMatchObject([{ cmd: "connack", returnCode: 4 }]);
  expect([harness.pipe.closed, harness.submitted("send")]).toEqual([true, []]);
});

test("the socket is paused while the core throttles it", () => {
  const harness = Harness.connected();
  harness.emit({ kind: "throttle", paused: true });
  expect(harness.pipe.paused).toBe(true);
  harness.emit({ kind: "throttle", paused: false });
  expect(harness.pipe.paused).toBe(false);
});

test.each(["the throttle ends", "the client leaves"])("what was read while throttled waits until %s", async (end) => {
  const harness = Harness.connected();
  harness.emit({ kind: "throttle", paused: true });
  harness.send(publish(1, 1), publish(1, 2));
  expect(harness.submitted("send")).toEqual([]);

  if (end === "the client leaves") harness.handler.onClose();
  else harness.emit({ kind: "throttle", paused: false });
  await Promise.resolve();
  expect(harness.submitted("send")).toHaveLength(2);
  expect(harness.pipe.paused).toBe(end === "the client leaves");
});

test.each([
  [10, 15_000],
  [0, 0],
])("a keep-alive of %i s allows %i ms of silence", (keepalive, silenceMs) => {
  expect(Harness.connected({ keepalive }).pipe.idleLimits).toEqual({ silenceMs, idleMs: 0 });
});

test.each([
  { userProperties: { trace: "one\ntwo" } },
  { userProperties: { "a\u0085": "b" } },
  { contentType: "text/\uFFFF" },
  { responseTopic: "a\tb" },
])("a message with %j, on which subscribers may hang up, is refused", (properties) => {
  const harness = Harness.connected();
  harness.send({ ...publish(1, 1), properties });
  expect([harness.submitted("send"), harness.output()]).toMatchObject([[], [{ cmd: "disconnect", reasonCode: 0x82 }]]);
});

test("a packet may have 10,000 user properties, and no more", () => {
  const harness = Harness.connected();
  for (const count of [10_000, 10_001]) {
    harness.send({ ...publish(0), properties: { userProperties: { é: Array(count).fill("") } } });
  }
  expect([harness.submitted("send").length, harness.output()]).toMatchObject([
    1,
    [{ cmd: "disconnect", reasonCode: 0x97 }],
  ]);
});

test("a packet that names more filters than a session may have is refused before any is made", () => {
  const harness = Harness.connected();
  // An UNSUBSCRIBE of 300,006 bytes, with its id and no properties, and then the filter "t" again and again.
  const start = Buffer.of(0xa2, 0xe6, 0xa7, 0x12, 0, 1, 0);
  harness.send(Buffer.concat([start, Buffer.alloc(3 * 100_001, "\0\x01t")]));
  expect(harness.output()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x97 }]);
});
