import {
  type Body,
  bodyToBytes,
  Destination,
  Encoding,
  encodeContent,
  type Headers,
  Message,
  Persistence,
} from "@ferrymq/commands";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeHead } from "../src/head.ts";
import { VERSIONS } from "../src/syntax.ts";
import { Harness } from "./harness.ts";

async function subscribed(version = "1.2", headers = {}): Promise<Harness> {
  const harness = await Harness.connected(version);
  harness.write("SUBSCRIBE", { id: "s", destination: "/queue/q", ...headers });
  return harness;
}

function foreign(headers: Partial<Headers>, body: Body = { kind: "none" }): Message {
  const content = encodeContent({ properties: new Map(), ...headers }, body);
  return new Message({ destination: Destination.parse("q"), persistence: Persistence.none, timestamp: 1, ...content });
}

describe("SEND", () => {
  test.each([
    [{}, { persistence: Persistence.implied, priority: 4, expiration: 0, encoding: Encoding.plain }],
    [{ persistent: "True" }, { persistence: Persistence.requested }],
    [{ persistent: "false" }, { persistence: Persistence.none }],
    [{ persistent: "yes" }, { persistence: Persistence.implied }],
    [
      { priority: 12, timestamp: 5, expires: "9223372036854775807" },
      { priority: 9, expiration: 2 ** 53 - 1 },
    ],
    [{ "ActiveMQ.Retain": true }, { retain: true, encoding: Encoding.plain }],
    [{ JMSXGroupID: "g", JMSXGroupSeq: -1 }, { details: { groupId: "g", groupSequence: -1 } }],
    [{ AMQ_SCHEDULED_DELAY: 1, AMQ_SCHEDULED_CRON: "* *" }, { details: { schedule: { delay: 1, cron: "* *" } } }],
    [
      { "message-id": "x", redelivered: true, JMSXUserID: "x", ack: "x", subscription: "x" },
      { encoding: Encoding.plain },
    ],
  ])("with %j makes a message with %j", async (headers, fields) => {
    expect((await Harness.connected()).send(headers)).toMatchObject(fields);
  });

  test.each([
    [{}, "text"],
    [{ "content-length": 2 }, "bytes"],
    [{ "content-length": 2, "amq-msg-type": "text" }, "text"],
    [{ "content-type": "text/plain", "amq-msg-type": "bytes" }, "bytes"],
    [{ "content-length": 2, "content-type": "application/json;charset=UTF-8" }, "text"],
    [{ "content-length": 2, "content-type": 'application/ld+json; charset="utf-8"' }, "text"],
    [{ "content-length": 2, "content-type": "text/plain;charset=utf-16" }, "bytes"],
    [{ "content-length": 2, "content-type": "application/octet-stream" }, "bytes"],
    [{ transformation: "jms-map-json" }, "map"],
  ])("with %j has a body of %s", async (headers, bodyKind) => {
    expect((await Harness.connected()).send(headers, "{}").bodyKind).toBe(bodyKind);
  });

  test("a listener can keep ActiveMQ's rule that content-length means bytes", async () => {
    const harness = await Harness.connected("1.2", { uriOptions: { "transport.textByContentType": "false" } });
    expect(harness.send({ "content-length": 2, "content-type": "application/json" }, "{}").bodyKind).toBe("bytes");
  });

  test("a body that is not UTF-8 is bytes, whatever its headers say", async () => {
    const harness = await Harness.connected();
    harness.feed(Buffer.from("SEND\ndestination:q\namq-msg-type:text\n\n\xff\0", "latin1"));
    expect(harness.lastMessage).toMatchObject({ bodyKind: "bytes", body: Buffer.of(0xff) });
  });

  test("each destination is read anew when it is not the last one", async () => {
    const harness = await Harness.connected();
    const names = ["/queue/a", "/queue/a", "/topic/a", "/queue/ab", "/queue/a", "é", "/topic/a"];
    expect(names.map((destination) => harness.send({ destination }).destination.key)).toEqual([
      "queue://a",
      "queue://a",
      "topic://a",
      "queue://ab",
      "queue://a",
      "queue://é",
      "topic://a",
    ]);
  });

  test("other protocols see its headers in the shared form", async () => {
    const harness = await Harness.connected();
    const named = { "correlation-id": "c", "reply-to": "/topic/r", type: "t", "content-type": "text/plain" };
    expect(harness.send({ ...named, "content-length": 0, ["__proto__"]: "p" }).headers).toEqual({
      correlationId: "c",
      replyTo: Destination.parse("topic://r"),
      type: "t",
      contentType: "text/plain",
      properties: new Map([["__proto__", "p"]]),
    });
    for (const name of ["somewhere", "/queue/"]) {
      expect(harness.send({ "reply-to": name }).headers).toEqual({ properties: new Map([["reply-to", name]]) });
    }
  });

  test("the stored headers are the sender's, whatever their order and spelling", async () => {
    const harness = await Harness.connected();
    const pair = fc.tuple(
      fc.constantFrom("a", "b", "ab", "é", "id", "type", "receipt", "transaction"),
      fc.constantFrom("", "1", " x ", "a:b", "a\\cb", "😀"),
      fc.constantFrom("\n", "\n", "\r\n"),
    );
    fc.assert(
      fc.property(fc.array(pair, { maxLength: 40, size: "small" }), (pairs) => {
        harness.feed(
          `SEND\ndestination:q\n${pairs.map(([name, value, end]) => `${name}:${value}${end}`).join("")}\n\0`,
        );
        const expected = new Map();
        for (const [name, value] of pairs) {
          if (!["receipt", "transaction", ...expected.keys()].includes(name)) {
            expected.set(name, value.replace("\\c", ":"));
          }
        }
        const { head } = harness.lastMessage;
        expect([...decodeHead(head)]).toEqual([...expected]);
        expect(head.toString().split(":")).toHaveLength(expected.size + 1);
      }),
      { numRuns: 500 },
    );
  });
});

describe("MESSAGE", () => {
  test.each(VERSIONS)("in %s, a first delivery and a redelivery differ only in the flag", async (version) => {
    const [sender, receiver] = [await Harness.connected(), await subscribed(version, { ack: "client" })];
    const optional = {
      destination: fc.constantFrom("/queue/a", "/topic/a\\cé"),
      priority: fc.nat(9),
      persistent: fc.boolean(),
      expires: fc.nat(2),
      timestamp: fc.nat(2),
      "content-type": fc.constantFrom("text/plain", "image/png"),
      custom: fc.constantFrom("plain", "a\\cb\\n\\r\\\\"),
    };
    const headerSets = fc.record(optional, { requiredKeys: [] });
    fc.assert(
      fc.property(headerSets, fc.boolean(), fc.string(), fc.maxSafeNat(), (headers, counted, body, sequence) => {
        const message = sender.send({ ...headers, ...(counted ? { "content-length": body.length } : {}) }, body);
        message.originSequence = sequence;
        const first = receiver.deliver(message, { deliveryId: 7 });
        const again = receiver.deliver(message, { deliveryId: 7, redelivered: true });
        expect(again).toEqual({ ...first, headers: { ...first.headers, redelivered: "true" } });
        expect(first.body.toString()).toBe(body);
        expect(first.headers["content-length"]).toBe(counted ? String(body.length) : undefined);
      }),
      { numRuns: 300 },
    );
  });

  test.each([
    ["1.2", "a\\cb", "x\\cy\\n\\r\\\\\uFFFD"],
    ["1.1", "a\\cb", "x\\cy\\n\r\\\\\uFFFD"],
    ["1.0", "a\\cb", "x:y\\n\\r\\\uFFFD"],
  ])("in %s, no property can break the frame", async (version, name, value) => {
    const message = foreign({ properties: new Map([["a:b", "x:y\n\r\\\0"]]) });
    expect((await subscribed(version)).deliver(message).headers[name]).toBe(value);
  });

  test("a property cannot pose as one of the broker's headers", async () => {
    const names = ["destination", "content-length", "ack", "redelivered", "JMSXUserID", "message-id", ""];
    const { headers } = (await subscribed()).deliver(
      foreign({ properties: new Map(names.map((name) => [name, "X"])) }),
    );
    expect(Object.values(headers)).not.toContain("X");
  });

  test("what the broker adds replaces what a resent message still carries", async () => {
    const harness = await subscribed();
    const details = {
      originalDestinations: Destination.parseList("a,topic://b"),
      originalExpiration: 5,
      deadLetterCause: "why",
      deadLetterFailures: 7,
      scheduledJobId: "new",
      user: "ann",
    };
    const message = harness.send({ scheduledJobId: "old", "original-destination": "old" }).with({ details });
    expect(harness.deliver(message, { failures: 2, retained: true }).headers).toMatchObject({
      "original-destination": "/queue/a,/topic/b",
      originalExpiration: "5",
      dlqDeliveryFailureCause: "why",
      dlqDeliveryFailureCount: "7",
      scheduledJobId: "new",
      JMSXUserID: "ann",
      JMSXDeliveryCount: "3",
      "ActiveMQ.Retained": "true",
    });
  });

  test("text that holds a NUL gets content-length", async () => {
    const harness = await subscribed();
    const message = harness.send({ "amq-msg-type": "text", "content-length": 3 }, "a\0b");
    expect(harness.deliver(message).headers["content-length"]).toBe("3");
  });

  test("a binary correlation id survives a responder's echo", async () => {
    const harness = await subscribed();
    const correlationId = Buffer.of(0, 255, 10);
    const shown = harness.deliver(foreign({ correlationId })).headers["correlation-id"];
    expect(harness.send({ "correlation-id": shown }).headers.correlationId).toEqual(correlationId);
  });

  test("a message that cannot be read is dead-lettered, and the connection goes on", async () => {
    const harness = await subscribed();
    harness.deliver(foreign({}).with({ head: Buffer.from("{") }));
    expect(harness.commands.at(-1)).toMatchObject({ kind: "settle", deliveryId: 1, outcome: "dead-letter" });
    expect([harness.pipe.frames, harness.isCoreClosed]).toEqual([[], false]);
  });

  test("a temporary reply address is the owner's name to the owner, and a remote one to others", async () => {
    const [owner, other] = [await subscribed("1.0"), await subscribed("1.0")];
    const message = owner.send({ "reply-to": "/temp-topic/mine" });
    expect(owner.commands.at(-2)).toMatchObject({ kind: "createDestination", destination: message.headers.replyTo });
    expect(owner.deliver(message).headers["reply-to"]).toBe("/temp-topic/mine");
    expect(other.deliver(message).headers["reply-to"]).toBe(`/remote-temp-topic/${owner.id}:1`);
  });
});

describe("maps", () => {
  const entries = new Map<string, never>(
    Object.entries({ city: "Oslo", floor: { type: "int", value: 3 }, open: true, gone: null }) as never,
  );

  test("arrive as plain JSON", async () => {
    const { headers, body } = (await subscribed()).deliver(foreign({}, { kind: "map", entries }));
    expect(headers["content-type"]).toBe("application/json");
    expect(JSON.parse(body.toString())).toEqual({ city: "Oslo", floor: 3, open: true, gone: null });
  });

  test("arrive in ActiveMQ's layout when asked for, and either layout can be sent", async () => {
    const transformation = "jms-map-json";
    const harness = await subscribed("1.2", { transformation });
    const layout = harness.deliver(foreign({}, { kind: "map", entries })).body.toString();
    expect(layout).toContain('{"map":{"entry":[{"string":["city","Oslo"]},{"string":"floor","int":3},');
    for (const json of [layout, '{"city":"Oslo","floor":3,"open":true,"gone":null}']) {
      expect(harness.send({ transformation }, json).readBody()).toEqual({ kind: "map", entries });
    }
  });

  test.each([
    ["jms-map-json", "[1]"],
    ["jms-map-json", `{"a":${"[".repeat(100)}${"]".repeat(100)}}`],
    ["jms-map-json", '{"map":{"entry":{"string":"a","byte":300}}}'],
    ["jms-object-xml", "<a/>"],
  ])("a body that %s cannot read travels as text, with the reason", async (transformation, body) => {
    const message = (await Harness.connected()).send({ transformation }, body);
    expect([message.bodyKind, message.headers.properties.has("transformation-error")]).toEqual(["text", true]);
  });

  test("any JSON is a map that other protocols can read, or travels as text", async () => {
    const harness = await Harness.connected();
    const types = fc.constantFrom("null", "boolean", "char", "byte-array", "byte", "int", "long", "double", "list");
    const entry = fc
      .tuple(fc.jsonValue(), types, fc.jsonValue())
      .map(([string, type, value]) => ({ string, [type]: value }));
    const layout = fc.array(entry, { maxLength: 2 }).map((entry) => ({ map: { entry } }));
    fc.assert(
      fc.property(fc.oneof(layout, fc.jsonValue()), (json) => {
        const body = harness.send({ transformation: "jms-map-json" }, JSON.stringify(json)).readBody();
        expect(body.kind).toBeOneOf(["map", "text"]);
        JSON.parse(bodyToBytes(body).toString());
      }),
      { numRuns: 300 },
    );
  });

  test("a body of 4 MiB is read as a map, and a longer one travels as text", async () => {
    const harness = await Harness.connected();
    const kindOf = (length) => harness.send({ transformation: "jms-map-json" }, '{"a":1}'.padEnd(length)).bodyKind;
    expect([kindOf(4 * 1024 * 1024), kindOf(4 * 1024 * 1024 + 1)]).toEqual(["map", "text"]);
  });
});
