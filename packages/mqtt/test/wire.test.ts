import { Destination, Encoding, registerCodec } from "@ferrymq/commands";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { damage } from "../../../test-support/damage.ts";
import { mqttCodec, mqttProtocol } from "../src/index.ts";
import { Harness, message } from "./harness.ts";

registerCodec(mqttCodec);

const text = fc.string({ unit: "grapheme", maxLength: 8 });
const level = text.filter((each) => !/[+#/$]/.test(each));
const topic = fc.array(level, { minLength: 1, maxLength: 4 }).map((levels) => `t/${levels.join("/")}`);
// Around each size at which the length takes another byte or the payload is no longer copied.
const payload = fc
  .oneof(fc.nat(200), fc.integer({ min: 16_300, max: 16_400 }))
  .map((size) => Buffer.alloc(size, "abcdefg"));
const properties = fc.record(
  {
    messageExpiryInterval: fc.integer({ min: 1, max: 0xffff_ffff }),
    payloadFormatIndicator: fc.boolean(),
    contentType: text,
    responseTopic: topic,
    correlationData: fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes)),
    userProperties: fc.dictionary(fc.constantFrom("a", "é", ""), text, { minKeys: 1 }),
  },
  { requiredKeys: [] },
);
const publish = fc.record({
  cmd: fc.constant("publish"),
  topic,
  payload,
  qos: fc.constantFrom(0, 1, 2),
  retain: fc.boolean(),
  messageId: fc.integer({ min: 1, max: 65_535 }),
  properties,
});
const version = fc.constantFrom(3, 4, 5);

test("a PUBLISH that mqtt-packet wrote comes back out as mqtt-packet reads it", () => {
  fc.assert(
    fc.property(version, publish, (version, packet) => {
      const harness = Harness.connected({ version });
      harness.subscribe("#");
      harness.send(packet);

      harness.deliver(harness.last("send").message, { retained: packet.retain });

      const [echo] = harness.output();
      const { topic, qos, retain } = packet;
      expect(echo).toMatchObject({ cmd: "publish", topic, qos, retain, dup: false });
      expect(echo.payload.equals(packet.payload)).toBe(true);
      expect(echo.properties ?? {}).toEqual(version === 5 ? packet.properties : {});
    }),
    { numRuns: 300 },
  );
});

test("the stream may be cut anywhere", () => {
  const cuts = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
  fc.assert(
    fc.property(version, fc.array(publish, { maxLength: 4 }), cuts, (version, publishes, sizes) => {
      const [whole, cut] = [Harness.connected({ version }), Harness.connected({ version })];
      const subscribe = { cmd: "subscribe", messageId: 1, subscriptions: [{ topic: "a/#", qos: 1 }] };
      const packets = [subscribe, ...publishes, { cmd: "pubrel", messageId: 1 }, { cmd: "pingreq" }];
      const stream = Buffer.concat(packets.map((packet) => whole.encode(packet)));

      whole.send(stream);
      for (let at = 0, turn = 0; at < stream.length; at += sizes[turn++ % sizes.length]) {
        cut.send(stream.subarray(at, at + sizes[turn % sizes.length]));
      }

      const observed = (harness) => {
        harness.confirmAll();
        const sends = harness.submitted("send").map(({ message }) => [message.destination.key, `${message.body}`]);
        return { sends, kinds: harness.commands.map((command) => command.kind), output: harness.output() };
      };
      expect(observed(cut)).toEqual(observed(whole));
      expect(cut.pipe.closed).toBe(false);
    }),
  );
});

test("damaged packets never throw, and an MQTT 5 client that is closed for one is told why", () => {
  const will = { topic: "w", payload: "x", properties: { willDelayInterval: 1, contentType: "a" } };
  const connect = { cmd: "connect", protocolVersion: 5, clientId: "c", username: "u", password: "p", will };
  const others = [
    {
      cmd: "publish",
      topic: "a/b",
      payload: "x",
      qos: 2,
      messageId: 1,
      properties: { topicAlias: 1, contentType: "a" },
    },
    {
      cmd: "subscribe",
      messageId: 1,
      subscriptions: [{ topic: "$share/g/a", qos: 1 }],
      properties: { subscriptionIdentifier: 1 },
    },
    { cmd: "unsubscribe", messageId: 1, unsubscriptions: ["a", "b"] },
    { cmd: "pubrec", messageId: 1, reasonCode: 0x80, properties: { reasonString: "no" } },
    { cmd: "disconnect", reasonCode: 4, properties: { sessionExpiryInterval: 0 } },
  ];
  const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(40), fc.nat(255))), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(fc.constantFrom(connect, ...others), edits, (packet, changes) => {
      const harness = packet === connect ? new Harness() : Harness.connected();
      harness.send(damage(harness.encode(packet), changes));

      expect(harness.isCoreClosed).toBe(harness.pipe.closed);
      if (harness.pipe.closed && packet !== connect) expect(harness.output().at(-1).reasonCode).toBeGreaterThan(0x80);
    }),
    { numRuns: 5000 },
  );
});

/** The first byte, then the rest in hexadecimal; the length goes between them. */
function packetOf(hex) {
  const [first, ...rest] = Buffer.from(hex.replaceAll(" ", ""), "hex");
  return Buffer.of(first, rest.length, ...rest);
}

describe("an MQTT 5 client is disconnected for", () => {
  test.each([
    ["packet type 0", "00", 0x82],
    ["a packet that only a server sends", "d0", 0x82],
    ["AUTH", "f0 19 00", 0x82],
    ["reserved flags [MQTT-2.1.3-1]", "80 0001 00 000161 00", 0x81],
    ["a PUBREL without its flag", "60 0001", 0x81],
    ["a PINGREQ with a body", "c0 00", 0x81],
    ["QoS 3 [MQTT-3.3.1-4]", "36 000161 0001 00", 0x81],
    ["packet id 0 [MQTT-2.2.1-3]", "32 000161 0000 00", 0x82],
    ["an empty topic [MQTT-4.7.3-1]", "30 0000 00", 0x82],
    ["a wildcard in a topic [MQTT-3.3.2-2]", "30 000123 00", 0x90],
    ["a control character in a topic", "30 00010a 00", 0x90],
    ["a surrogate in a topic [MQTT-1.5.4-1]", "30 0003eda080 00", 0x81],
    ["NUL in a topic [MQTT-1.5.4-2]", "30 000100 00", 0x81],
    ["bad UTF-8 in a filter", "82 0001 00 0001ff 00", 0x81],
    ["bad UTF-8 in a user property", "30 000161 06 26 0001ff 0000", 0x81],
    ["properties longer than the packet", "30 000161 09 0101", 0x81],
    ["a property that runs past the properties", "30 000161 02 0200 000001", 0x81],
    ["another packet's property", "30 000161 05 1100000001", 0x81],
    ["a repeated property", "30 000161 04 0101 0101", 0x82],
    ["a payload format of 2", "30 000161 02 0102", 0x82],
    ["a payload that is not the UTF-8 it claims", "30 000161 02 0101 ff", 0x99],
    ["a wildcard in a response topic [MQTT-3.3.2-14]", "30 000161 04 0800012b", 0x82],
    ["topic alias 0 [MQTT-3.3.2-8]", "30 000161 03 230000", 0x94],
    ["a topic alias over the maximum [MQTT-3.3.2-9]", "30 000161 03 230401", 0x94],
    ["a topic alias that was never set", "30 0000 03 230001", 0x82],
    ["a SUBSCRIBE with no filter [MQTT-3.8.3-2]", "82 0001 00", 0x82],
    ["an UNSUBSCRIBE with no filter [MQTT-3.10.3-2]", "a2 0001 00", 0x82],
    ["subscription identifier 0", "82 0001 02 0b00 000161 00", 0x82],
    ["reserved subscription options [MQTT-3.8.3-5]", "82 0001 00 000161 40", 0x81],
    ["bytes after an acknowledgement", "40 0001 00 00 00", 0x81],
  ])("%s", (_, hex, reasonCode) => {
    const harness = Harness.connected();
    harness.send(packetOf(hex), { cmd: "publish", topic: "after", payload: "" });
    expect(harness.output()).toMatchObject([{ cmd: "disconnect", reasonCode }]);
    expect([harness.pipe.closed, harness.submitted("send")]).toEqual([true, []]);
  });
});

describe("a CONNECT is refused before any login for", () => {
  test.each([
    ["the reserved flag [MQTT-3.1.2-3]", "05 03 0000 00 0000", 0x81],
    ["will QoS 3 [MQTT-3.1.2-12]", "05 1e 0000 00 0000 00 000161 0000", 0x81],
    ["will retain without a will [MQTT-3.1.2-13]", "05 22 0000 00 0000", 0x81],
    ["a will that is not the UTF-8 it claims", "05 06 0000 00 0000 020101 000161 0001ff", 0x99],
    ["Receive Maximum 0", "05 02 0000 03210000 0000", 0x82],
    ["Maximum Packet Size 0", "05 02 0000 052700000000 0000", 0x82],
    ["authentication data without a method", "05 02 0000 03160000 0000", 0x82],
    ["bad UTF-8 in the client id", "05 02 0000 00 0001ff", 0x81],
    ["trailing bytes", "05 02 0000 00 0000 00", 0x81],
    ["a password without a user name in 3.1.1, which has no code for it", "04 42 0000 0000 0000", undefined],
  ])("%s", (_, hex, reasonCode) => {
    const harness = new Harness();
    harness.send(packetOf(`10 00044d515454 ${hex}`));
    expect(harness.output().map((packet) => packet.reasonCode)).toEqual(reasonCode ? [reasonCode] : []);
    expect([harness.pipe.closed, harness.commands]).toEqual([true, []]);
  });
});

test("a packet's length is judged as soon as it is read, against a lower limit before login", () => {
  const announcing512KiB = (firstByte) => Buffer.of(firstByte, 0x80, 0x80, 0x20);
  const [stranger, known] = [new Harness(), Harness.connected()];
  stranger.send(announcing512KiB(0x10));
  known.send(announcing512KiB(0x30));
  expect([stranger.pipe.closed, known.pipe.closed]).toEqual([true, false]);
});

test("MQTT 3.1 may flag a resent SUBSCRIBE or PUBREL as DUP", () => {
  const harness = Harness.connected({ version: 3 });
  harness.send(packetOf("8a 0001 000161 01"), packetOf("6a 0002"));
  harness.confirmAll();
  expect(harness.output()).toMatchObject([{ cmd: "pubcomp" }, { cmd: "suback", granted: [1] }]);
});

test.each(["80 0001 000161 01", "a0 0001 000161"])("MQTT 3.1.1 is closed for %s, which claims QoS 0", (hex) => {
  const harness = Harness.connected({ version: 4 });
  harness.send(packetOf(hex));
  expect([harness.pipe.closed, harness.output()]).toEqual([true, []]);
});

test("before MQTT 5, a SUBSCRIBE with no filter gets a SUBACK with no codes", () => {
  const harness = Harness.connected({ version: 4 });
  harness.send(packetOf("82 0007"));
  expect([harness.pipe.closed, Buffer.concat(harness.pipe.frames).toString("hex")]).toEqual([false, "90020007"]);
});

test("subscription identifiers that a client leaves in its PUBLISH are not passed on", () => {
  const harness = Harness.connected();
  harness.send(packetOf("30 000161 06 0b01 0b02 0100"));
  expect(harness.last("send").message.head.toString("hex")).toBe("0100");
});

test("each of many topics finds its own destination, however the cache fills", () => {
  const harness = Harness.connected({ version: 4 });
  const topics = Array.from({ length: 20_000 }, (_, index) => `${index % 100 === 0 ? "x".repeat(300) : ""}d/${index}`);
  const packets = topics.map((topic) => harness.encode({ cmd: "publish", topic, payload: "" }));
  harness.send(...packets, ...packets);
  expect(harness.submitted("send").map(({ message }) => message.destination.path)).toEqual([...topics, ...topics]);
});

test("only a message with properties to pass on has the MQTT 5 encoding, whose headers other protocols can read", () => {
  const harness = Harness.connected();
  const userProperties = { a: ["first", "second"], JMSXUserID: "forged" };
  const properties = { responseTopic: "$queue/r/1", correlationData: Buffer.of(1), contentType: "a/b", userProperties };

  harness.send({ cmd: "publish", topic: "t", payload: "", properties: { topicAlias: 1, messageExpiryInterval: 5 } });
  harness.send({ cmd: "publish", topic: "t", payload: "", properties });

  const [bare, rich] = harness.submitted("send").map((send) => send.message);
  expect(bare).toMatchObject({ encoding: Encoding.plain, expiration: harness.clock.now() + 5000 });
  expect(rich.headers).toMatchObject({
    replyTo: { key: "queue://r.1" },
    correlationId: Buffer.of(1),
    contentType: "a/b",
  });
  expect([...rich.headers.properties]).toEqual([["a", "first"]]);
});

test("a name that MQTT cannot hold is escaped on the way out", () => {
  const harness = Harness.connected();
  harness.subscribe("#");
  harness.deliver(message({ destination: new Destination("topic", ["a+", "#"]) }));
  expect(harness.output()[0].topic).toBe("a%2B/%23");
});

test("a connection is recognized by its first byte", () => {
  const starts = [[], [0x10], [0x43], [0, 0]].map((bytes) => mqttProtocol.recognizes(Buffer.from(bytes)));
  expect(starts).toEqual([undefined, true, false, false]);
});
