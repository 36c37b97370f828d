import { deflateSync } from "node:zlib";
import { Destination, encodeContent, Message, Persistence } from "@ferrymq/commands";
import { describe, expect, test } from "vitest";
import { MAX_INFLATED_BYTES } from "../src/content.ts";
import { decodeMap, encodeMap } from "../src/wire/primitives.ts";
import { AckType, TransactionOperation } from "../src/wire/structures.ts";
import { CONSUMER_ID, Harness, LOGIN, long, QUEUE, textMessage } from "./harness.ts";

const properties = (entries) => encodeMap(new Map(Object.entries(entries)));
const stored = (wire) => Harness.loggedIn().say(wire).submitted("send")[0].message;

function consuming(options = {}, prefetch = 10) {
  const harness = Harness.loggedIn({}, options);
  return harness.say({ kind: "consumerInfo", consumerId: CONSUMER_ID, destination: QUEUE, prefetch });
}

function deliver(harness, message, deliveryId = 1) {
  harness.emit({ kind: "deliver", consumerId: 1, deliveryId, message, failures: 0, returns: 0 });
  return harness.heard()[0]?.message;
}

describe("a message", () => {
  test("goes from OpenWire to OpenWire without its properties or content being read", () => {
    const sent = { properties: Buffer.from("not a map"), content: Buffer.from("not zlib"), compressed: true };
    const blob = { ...sent, kind: "blobMessage", blobUrl: "file:blob", replyTo: { kind: "topic", name: "a,b" } };
    for (const fields of [sent, blob, { content: null }, { content: Buffer.alloc(4) }]) {
      expect(deliver(consuming(), stored(textMessage(fields)))).toMatchObject(fields);
    }
  });

  const HEAD = "1c000100000100017401640100066f72646572730100000009000000010001610101000000";

  test("is stored in a layout that does not change, followed by the time of its arrival", () => {
    const harness = Harness.loggedIn();
    harness.say(textMessage({ type: "t", replyTo: QUEUE, properties: properties({ a: true }), brokerInTime: 5 }));
    const { head, body } = harness.submitted("send")[0].message;
    expect(head.toString("hex", 0, head.length - 9)).toBe(HEAD);
    expect([head.readDoubleBE(head.length - 9), head.at(-1)]).toEqual([harness.clock.now(), 2]);
    expect(body.toString("hex")).toBe("000000026869");
  });

  test.each([
    [{ properties: null, compressed: true }, "1c01010000000000000000"],
    [{ properties: Buffer.of(7), content: null }, "1c000000000000010000000107000000"],
  ])("with no headers but %j is stored in the same layout", (fields, layout) => {
    const message = stored(textMessage(fields));
    expect(message.head.toString("hex", 0, message.head.length - 9)).toBe(layout);
    expect(deliver(consuming(), message.with({ head: Buffer.from(layout, "hex") }))).toMatchObject(fields);
  });

  test("shows when it came and left; if it was stored without that time, its timestamp stands in", () => {
    const harness = consuming();
    const cameAt = harness.clock.now();
    const message = stored(textMessage({ timestamp: 7 }));
    harness.clock.advance(300);
    expect(deliver(harness, message)).toMatchObject({ brokerInTime: cameAt, brokerOutTime: cameAt + 300 });
    const untimed = message.with({ head: Buffer.from(HEAD, "hex") });
    expect(deliver(harness, untimed, 2)).toMatchObject({ type: "t", replyTo: QUEUE, brokerInTime: 7 });
  });

  test("with an empty text has an empty body, which clears a retained message", () => {
    const wire = textMessage({ content: Buffer.alloc(4), properties: properties({ "ActiveMQ.Retain": true }) });
    expect(stored(wire)).toMatchObject({ retain: true, body: Buffer.alloc(0) });
  });

  test("gives up its schedule, and cannot name its own sender", () => {
    const sent = { AMQ_SCHEDULED_DELAY: long(5), AMQ_SCHEDULED_REPEAT: "2", JMSXUserID: "root", kept: "yes" };
    const message = stored(textMessage({ properties: properties(sent), userId: "root" }));
    expect(message.details.schedule).toEqual({ delay: 5, repeat: 2 });
    const received = deliver(consuming(), message);
    expect([received.userId, decodeMap(received.properties)]).toEqual([null, new Map([["kept", "yes"]])]);
  });

  test("with a schedule that is no number is refused", () => {
    const wire = textMessage({ responseRequired: true, properties: properties({ AMQ_SCHEDULED_DELAY: "soon" }) });
    expect(Harness.loggedIn().say(wire).heard()[0].exception.className).toBe("javax.jms.MessageFormatException");
  });

  test("that was never to expire does not show a time in the past as a dead letter", () => {
    const letter = stored(textMessage()).with({ details: { originalExpiration: 2 ** 63 } });
    expect(decodeMap(deliver(consuming(), letter).properties).get("originalExpiration")).toEqual(long(2n ** 63n - 1n));
  });

  test("is never inflated past the limit", () => {
    const content = deflateSync(Buffer.alloc(MAX_INFLATED_BYTES + 1), { level: 1 });
    const message = stored(textMessage({ kind: "objectMessage", content, compressed: true }));
    expect(() => message.readBody()).toThrow("more than 104857600 bytes");
  });

  test.each([
    ["has a header that OpenWire cannot carry", { type: "x".repeat(70_000) }, 1, "at most 65535 bytes"],
    ["is larger than the client would read", {}, 200_000, "over the limit of 100000"],
  ])("that %s is dead-lettered, and the next is delivered", (_what, headers, size, cause) => {
    const harness = consuming({ MaxFrameSize: long(100_000) });
    const content = encodeContent({ ...headers, properties: new Map() }, { kind: "bytes", bytes: Buffer.alloc(size) });
    const destination = Destination.parse("orders");
    deliver(harness, new Message({ destination, persistence: Persistence.none, timestamp: 0, ...content }));

    expect(harness.submitted("settle")).toMatchObject([
      { outcome: "dead-letter", cause: expect.stringContaining(cause) },
    ]);
    expect(deliver(harness, stored(textMessage()), 2).kind).toBe("textMessage");
  });
});

test("after a message that cannot be sent, a pull goes on for the time that it has left", () => {
  const harness = consuming({}, 0).say({ kind: "messagePull", consumerId: CONSUMER_ID, timeout: 500 });
  const malformed = stored(textMessage({ properties: Buffer.from("not a map") }));
  harness.clock.advance(200);
  expect(deliver(harness, malformed.with({ details: { deadLetterCause: "earlier" } }))).toBeUndefined();
  expect(harness.commands.slice(-2)).toMatchObject([{ outcome: "dead-letter" }, { credit: 1, drainAfterMs: 300 }]);
});

describe("an acknowledgement", () => {
  /** A consumer that holds deliveries 1 to 4, and their ids. */
  function holdingFour() {
    const harness = consuming();
    const ids = [1, 2, 3, 4].map((producerSequence) => {
      const wire = textMessage({ messageId: { ...textMessage().messageId, producerSequence } });
      return deliver(harness, stored(wire), producerSequence).messageId;
    });
    return { harness, ids };
  }
  const ack = (firstMessageId, lastMessageId, messageCount, fields = {}) => ({
    ...{ kind: "messageAck", consumerId: CONSUMER_ID, ackType: AckType.standard },
    ...{ firstMessageId, lastMessageId, messageCount, ...fields },
  });
  const settled = (harness) => harness.submitted("settle").map((settle) => settle.deliveryId);

  test("covers its range and nothing before it", () => {
    const { harness, ids } = holdingFour();
    expect(settled(harness.say(ack(ids[1], ids[3], 3)))).toEqual([2, 3, 4]);
  });

  test("that poisons a message gives its whole cause, as Java prints it", () => {
    const { harness, ids } = holdingFour();
    const poisonCause = { className: "java.lang.Throwable", message: "x".repeat(3000) };
    harness.say(ack(ids[0], ids[0], 1, { ackType: AckType.poison, poisonCause }));
    const cause = `java.lang.Throwable: ${poisonCause.message}`;
    expect(harness.submitted("settle")).toMatchObject([{ outcome: "reject", cause }]);
  });

  test("from an earlier connection settles the message that it names, not the one that now has its number", () => {
    const { harness, ids } = holdingFour();
    const stale = { ...ids[2], brokerSequence: 1 };
    const gone = { ...ids[1], producerSequence: 99 };
    expect(settled(harness.say(ack(stale, stale, 1), ack(gone, gone, 1)))).toEqual([3]);
  });

  test("never covers messages that the client did not count, and rolls back a transaction that would", () => {
    const { harness, ids } = holdingFour();
    const transactionId = { kind: "localTransactionId", value: 1 };
    const step = (operation) => ({ kind: "transactionInfo", transactionId, operation, responseRequired: true });
    harness.say(
      step(TransactionOperation.begin),
      ack(ids[0], ids[3], 2, { transactionId }),
      step(TransactionOperation.commitOnePhase),
    );
    expect(settled(harness)).toEqual([1, 4]);
    expect(harness.submitted("commit")).toEqual([]);
    expect(harness.heard().at(-1).exception.className).toBe("javax.jms.TransactionRolledBackException");
  });
});

test("a consumer that a failover restored gets its policy's prefetch when it asks for the default", () => {
  const harness = consuming({}, 0).say({ kind: "consumerControl", consumerId: CONSUMER_ID, prefetch: 1000 });
  expect(harness.submitted("subscribe")).toMatchObject([{ creditMode: "count", credit: 0 }]);
  expect(harness.submitted("setCredit")).toMatchObject([{ creditMode: "window", credit: 7 }]);
});

describe("giving up on a message", () => {
  /** Delivers three messages, and acknowledges the last of them without naming a first. */
  function settled(fields) {
    const harness = consuming();
    const [, , last] = [1, 2, 3].map((producerSequence) => {
      const messageId = { ...textMessage().messageId, producerSequence };
      return deliver(harness, stored(textMessage({ messageId })), producerSequence);
    });
    harness.say({ kind: "messageAck", consumerId: CONSUMER_ID, lastMessageId: last.messageId, ...fields });
    return harness.submitted("settle").map(({ deliveryId, outcome }) => `${deliveryId} ${outcome}`);
  }

  test("covers only as many as the client counts, even if it names no first one", () => {
    expect(settled({ ackType: AckType.expired, messageCount: 1 })).toEqual(["3 expired"]);
    expect(settled({ ackType: AckType.poison, messageCount: 2 })).toEqual(["2 reject", "3 reject"]);
  });

  test("that the application has already handled is never retried", () => {
    const poisonCause = { className: "java.lang.Throwable", message: "Suppressing duplicate delivery on connection" };
    expect(settled({ ackType: AckType.poison, messageCount: 1, poisonCause })).toEqual(["3 dead-letter"]);
  });
});

test.each([
  ["ActiveMQ", "5.17.2", "true", "javax"],
  ["ActiveMQ", "5.18.3", "false", "javax"],
  ["ActiveMQ", "5.18.3", "true", "jakarta"],
  ["ActiveMQ", null, "true", "jakarta"],
  ["ActiveMQ", "6.0.1", "false", "jakarta"],
  ["Another client", "7.0", "true", "javax"],
])("%s %s, with jakartaClients=%s, is sent exceptions of %s.jms", (ProviderName, ProviderVersion, option, prefix) => {
  const harness = new Harness({ uriOptions: { "wireFormat.jakartaClients": option } });
  harness.negotiate({ ProviderName, ProviderVersion }).say(LOGIN).heard();
  harness.refusals.send = "no-space";
  harness.say(textMessage({ responseRequired: true }), textMessage());
  const names = harness.heard().map(({ exception }) => exception.className);
  expect(names).toEqual(Array(2).fill(`${prefix}.jms.ResourceAllocationException`));
});

test("options and outer spaces are no part of a destination's name", () => {
  const destination = { kind: "queue", name: " jobs?consumer.exclusive=true" };
  expect(stored(textMessage({ destination })).destination.key).toBe("queue://jobs");
});

test("only a retry under the broker's redelivery policy is marked as one, and the count has both kinds of return", () => {
  const harness = consuming();
  const delivery = { kind: "deliver", consumerId: 1, message: stored(textMessage()), failures: 1, returns: 2 };
  harness.emit({ ...delivery, deliveryId: 1 });
  harness.emit({ ...delivery, deliveryId: 2, retryDelayMs: 500 });
  const [unmarked, marked] = harness.heard().map(({ message }) => message);
  expect(unmarked).toMatchObject({ properties: null, redeliveryCounter: 3 });
  expect(decodeMap(marked.properties).get("redeliveryDelay")).toEqual(long(500));
});
