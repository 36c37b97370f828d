import { Destination, Encoding, encodeContent } from "@ferrymq/commands";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FilterTree } from "../src/filter-tree.ts";
import { Harness, message } from "./harness.ts";

const ids = (packets) => packets.map((packet) => packet.messageId);

test("a QoS 2 PUBLISH leaves once its id is durable, with later messages behind it, and PUBREL likewise", () => {
  const harness = Harness.connected({ records: [] });
  harness.deliver(message({ qos: 2 }, 1));
  harness.deliver(message({ qos: 0 }, 2));
  expect(harness.output()).toEqual([]);
  harness.confirmAll();
  const sent = harness.output();
  expect(sent.map((packet) => packet.qos)).toEqual([2, 0]);

  harness.send({ cmd: "pubrec", messageId: sent[0].messageId });
  expect(harness.last("settle")).toMatchObject({ outcome: "accept", records: [expect.anything()] });
  expect(harness.output()).toEqual([]);
  harness.confirmAll();
  expect(harness.output()).toMatchObject([{ cmd: "pubrel", messageId: sent[0].messageId }]);

  harness.send({ cmd: "pubcomp", messageId: sent[0].messageId });
  expect(harness.records.size).toBe(0);
});

test("QoS 1 needs no record in a kept session, and QoS 2 none in one that is not kept", () => {
  for (const [qos, records] of [[1, []], [2]]) {
    const harness = Harness.connected({ records });
    harness.subscribe("t");
    harness.deliver(message({ qos }));
    expect([harness.output().length, harness.records.size]).toEqual([1, 0]);
  }
});

test("whatever was acknowledged, a resumed session gives the rest the ids that they had", () => {
  // Gaps of a whole turn of the ids make messages want the same one.
  const step = fc.record({ gap: fc.constantFrom(1, 65_534, 65_535), qos: fc.constantFrom(1, 2), acks: fc.boolean() });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 20 }), (steps) => {
      const first = Harness.connected({ records: [] });
      let sequence = 0;
      const messages = steps.map(({ gap, qos }) => {
        sequence += gap;
        return message({ qos }, sequence);
      });
      for (const each of messages) first.deliver(each);
      first.confirmAll();
      const sentIds = ids(first.output());
      expect(new Set(sentIds).size).toBe(steps.length);
      const isAcknowledged = (index) => steps[index].acks && steps[index].qos === 1;
      for (const [index, messageId] of sentIds.entries()) {
        if (isAcknowledged(index)) first.send({ cmd: "puback", messageId });
      }

      const second = Harness.connected({ records: first.records });
      for (const [index, each] of messages.entries()) {
        if (!isAcknowledged(index)) second.deliver(each, { redelivered: true });
      }

      expect(ids(second.output())).toEqual(sentIds.filter((_, index) => !isAcknowledged(index)));
    }),
    { numRuns: 300 },
  );
});

test("a session that moves to another broker keeps its ids, even for copies of one retained message", () => {
  const deliverAll = (harness, firstSequence) => {
    for (const [index, [qos, retained]] of [
      [1, false],
      [2, true],
      [2, true],
      [2, false],
    ].entries()) {
      harness.deliver(Object.assign(message({ qos }, 7), { sequence: firstSequence + index }), { retained });
    }
    harness.confirmAll();
    return ids(harness.output());
  };
  const first = Harness.connected({ records: [] });
  const sentIds = deliverAll(first, 10);

  expect(new Set(sentIds).size).toBe(4);
  expect(deliverAll(Harness.connected({ records: [...first.records].reverse() }), 500)).toEqual(sentIds);
});

test("records in the stored format are read", () => {
  const owned = `{"destination":"topic://a.b","payload":"aGk=","properties":"AQE=","expiration":0,"retain":false,"subscriptionIds":[]}`;
  const records = [
    ["in:4", "received"],
    ["out:1", `{"state":"released","sequence":10}`],
    ["out:2", `{"state":"owned","sequence":11,"message":${owned}}`],
    ["out:3", `{"state":"sent","sequence":12,"identity":"here 12 live 2 topic://t"}`],
    ["sub:t", `{"qos":2,"retainAsPublished":false,"subscriptionId":8}`],
    ["sub:$queue/q", `{"qos":1,"retainAsPublished":false}`],
  ];
  const harness = Harness.connected({ records });
  harness.deliver(message({ qos: 2 }, 12));
  harness.send({ cmd: "pubrel", messageId: 4 });
  harness.confirmAll();

  expect(harness.output()).toMatchObject([
    { cmd: "pubrel", messageId: 1 },
    { cmd: "publish", messageId: 2, dup: true, topic: "a/b", payload: Buffer.from("hi") },
    { cmd: "publish", messageId: 3, dup: true, properties: { subscriptionIdentifier: 8 } },
    { cmd: "pubcomp", messageId: 4, reasonCode: 0 },
  ]);
  expect(harness.last("subscribe").filters).toMatchObject([{ destination: { key: "queue://q" } }]);
});

test("ids whose messages never come back are released before they could run out", () => {
  const record = (_, index) => [
    `out:${index + 1}`,
    JSON.stringify({ state: "sent", sequence: index, identity: `gone ${index}` }),
  ];
  const harness = Harness.connected({ records: Array.from({ length: 32_770 }, record) });
  expect(harness.output()).toMatchObject([1, 2].map((messageId) => ({ cmd: "pubrel", messageId })));
});

test("an exchange whose message has become too large for the client is closed with PUBREL", () => {
  const large = message({ qos: 2, body: Buffer.alloc(200) });
  const first = Harness.connected({ records: [] });
  first.deliver(large);
  first.confirmAll();
  const [messageId] = ids(first.output());

  const second = Harness.connected({ records: first.records, properties: { maximumPacketSize: 100 } });
  second.deliver(large, { redelivered: true });
  expect(second.output()).toMatchObject([{ cmd: "pubrel", messageId }]);
  second.send({ cmd: "pubcomp", messageId });
  expect([second.last("settle").outcome, second.records.size]).toEqual(["discard", 0]);
});

test("a queue message sent at QoS 0 is consumed only when the kernel has its bytes", () => {
  const harness = Harness.connected();
  const consumerId = harness.subscribe("$queue/q", 0);
  harness.deliver(message({ destination: Destination.parse("q") }), { consumerId });
  expect(harness.output()).toMatchObject([{ topic: "$queue/q", qos: 0 }]);
  expect(harness.submitted("settle")).toEqual([]);

  harness.pipe.flush();
  expect(harness.submitted("settle")).toMatchObject([{ consumerId, outcome: "accept" }]);
});

test("the core is told to stop while messages pile up behind one that must wait, or behind a full socket", () => {
  const harness = Harness.connected({ records: [] });
  const congestion = () => harness.submitted("setCongested").map((command) => command.congested);
  harness.deliver(message({ qos: 2 }));
  for (const sequence of [2, 3]) harness.deliver(message({ qos: 0, body: Buffer.alloc(600_000) }, sequence));
  expect(congestion()).toEqual([true]);

  harness.handler.onCongestion(true);
  harness.confirmAll();
  expect([harness.output().length, congestion()]).toEqual([3, [true]]);
  harness.handler.onCongestion(false);
  expect(congestion()).toEqual([true, false]);
});

test("the listener can set how many messages a client has in flight", () => {
  const harness = Harness.connected({ uriOptions: { "transport.activeMQSubscriptionPrefetch": "7" } });
  harness.subscribe("t");
  expect(harness.last("setConnectionWindow").size).toBe(7);
});

test("a refused filter is left with the options that it had", () => {
  const harness = Harness.connected();
  const subscriptions = [{ topic: "t", qos: 1 }];
  harness.send({ cmd: "subscribe", messageId: 1, subscriptions, properties: { subscriptionIdentifier: 3 } });
  harness.refuse(harness.last("addFilter"), "not-authorized");
  harness.deliver(message());
  expect(harness.output()).toMatchObject([
    { granted: [0x87] },
    expect.not.objectContaining({ properties: expect.anything() }),
  ]);
});

test("a reason string is left out where it would exceed the client's Maximum Packet Size", () => {
  const harness = Harness.connected({ properties: { maximumPacketSize: 20 } });
  harness.emit({ kind: "closed", refusal: { reason: "slow-consumer", message: "x".repeat(20) } });
  expect(harness.pipe.frames).toEqual([Buffer.of(0xe0, 2, 0x97, 0)]);
});

test("another protocol's map arrives as JSON, with the headers that MQTT can carry", () => {
  const harness = Harness.connected();
  harness.subscribe("t");
  const properties = new Map([
    ["count", { type: "long", value: 7n }],
    ["with NUL", "a\0b"],
    ["too long", "x".repeat(65_536)],
  ]);
  const headers = { properties, type: "order", correlationId: "é", replyTo: Destination.parse("temp-queue://ID:1") };

  harness.deliver(message(encodeContent(headers, { kind: "map", entries: new Map([["a", true]]) })));

  const [packet] = harness.output();
  expect(`${packet.payload}`).toBe(`{"a":true}`);
  expect(packet.properties).toEqual({
    payloadFormatIndicator: true,
    contentType: "application/json",
    responseTopic: "$temp-queue/ID:1",
    correlationData: Buffer.from("é"),
    userProperties: { count: "7", JMSType: "order" },
  });
});

test("another protocol's control characters never reach an MQTT client", () => {
  const harness = Harness.connected();
  harness.subscribe("#");
  const destination = Destination.parse("topic://a\u0085b");
  const headers = { properties: new Map([["a\tb", "one\ntwo"]]), replyTo: destination };

  harness.deliver(message({ destination, ...encodeContent(headers, { kind: "none" }) }));

  const [{ topic, properties }] = harness.output();
  expect([topic, properties]).toEqual(["a%C2%85b", { userProperties: { "a b": "one two" } }]);
});

test("a message that cannot be converted is dead-lettered, and the next one is delivered", () => {
  const harness = Harness.connected();
  harness.subscribe("t");
  harness.deliver(message({ encoding: Encoding.shared, head: Buffer.from("{") }));
  harness.deliver(message({}, 2));
  expect(harness.submitted("settle")).toMatchObject([
    { outcome: "dead-letter", cause: expect.stringContaining("MQTT") },
  ]);
  expect(harness.output()).toHaveLength(1);
});

test("the filter tree finds the filters that cover a topic, less leading wildcards for $ topics", () => {
  const path = (...levels) => fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 3 });
  const toTopic = (levels) => Destination.fromPath("topic", levels.join("/"));
  const filter = fc.tuple(path("a", "$b", "+"), fc.constantFrom([], ["#"])).map((parts) => toTopic(parts.flat()));
  const change = fc.tuple(fc.oneof(filter, fc.constant(toTopic(["#"]))), fc.boolean());
  fc.assert(
    fc.property(fc.array(change), path("a", "$b").map(toTopic), (changes, topic) => {
      const [tree, model] = [new FilterTree(), new Map()];
      for (const [each, present] of changes) {
        tree.set(each, present ? each.path : undefined);
        model.set(each.path, present && each.covers(topic) && !(topic.path[0] === "$" && /^[+#]/.test(each.path)));
      }
      expect(tree.matching(topic).sort()).toEqual([...model.keys()].filter((key) => model.get(key)).sort());
    }),
    { numRuns: 500 },
  );
});
