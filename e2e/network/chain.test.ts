import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { numbered, padded } from "../../test-support/samples.ts";
import { eventually } from "../../test-support/waiting.ts";
import { connectAmqp } from "../support/amqp.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { startNetwork, untilDemandKnown } from "../support/network.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { INDIVIDUAL, ONE_AT_A_TIME } from "../support/stomp.ts";
import { held, retainedAt, stompAt } from "./setup.ts";

let A: BrokerProcess;
let B: BrokerProcess;
let C: BrokerProcess;

beforeAll(async () => {
  // Nothing here may depend on advisories.
  const config = { advisorySupport: false };
  const destinationPolicy = [{ queue: "small.>", memoryLimit: "16kb", vmQueueCursor: true }];
  ({ A, B, C } = await startNetwork(
    { A: { to: ["B"], config }, B: { to: ["C"], config: { ...config, destinationPolicy } }, C: { config } },
    { connector: { duplex: true, networkTTL: 2, prefetchSize: 20 } },
  ));
});

describe("queues", () => {
  test("messages wait where they were sent until there is demand, then cross two links in order", async () => {
    await (await stompAt(A)).sendAll("/queue/order", numbered(200));
    await untilDemandKnown(A, C);
    expect(await held(A, "/queue/order")).toHaveLength(200);
    expect(await (await (await stompAt(C)).subscribe("/queue/order")).texts(200)).toEqual(numbered(200));
  });

  test("a selector travels with its demand, and what it does not want stays behind", async () => {
    const red = await (await stompAt(C)).subscribe("/queue/paint", { selector: "colour = 'red'" });
    await untilDemandKnown(A, C);
    const sender = await stompAt(A);
    for (const colour of ["blue", "red", "green", "red"]) await sender.send("/queue/paint", colour, { colour });
    expect(await red.texts(2)).toEqual(["red", "red"]);
    expect(await held(A, "/queue/paint")).toEqual(["blue", "green"]);
  });

  test("what a consumer leaves behind follows it back, and only what it was sent is flagged", async () => {
    const first = await stompAt(C);
    const there = await first.subscribe("/queue/moving", ONE_AT_A_TIME);
    await (await stompAt(A)).sendAll("/queue/moving", numbered(10));
    await there.next();
    await eventually(async () => expect(await held(C, "/queue/moving")).toContain("9"));
    await first.drop();

    const messages = await (await (await stompAt(A)).subscribe("/queue/moving")).take(10);
    expect(texts(messages).sort()).toEqual(numbered(10));
    expect(texts(messages.filter(({ headers }) => headers.redelivered))).toEqual(["0"]);
  });

  test("a full queue holds up no other on its link, and loses nothing", async () => {
    const slow = await (await stompAt(B)).subscribe("/queue/small.a", ONE_AT_A_TIME);
    const bodies = padded(200, 1024);
    await (await stompAt(A)).sendAll("/queue/small.a", bodies);
    const first = await slow.next();
    await untilDemandKnown(A, B);
    await untilDemandKnown(A, C);
    expect(await held(A, "/queue/small.a")).toContain(bodies.at(-1));

    await first.ack();
    for (const body of bodies.slice(1)) {
      const message = await slow.next();
      expect(message.text).toBe(body);
      await message.ack();
    }
  });

  test("a reply finds its way back to a temporary queue", async () => {
    const [asker, service] = [await stompAt(A), await stompAt(C)];
    const replies = await asker.subscribe("/temp-queue/replies");
    await asker.send("/queue/service", "question", { "reply-to": "/temp-queue/replies" });
    const request = await (await service.subscribe("/queue/service")).next();
    await service.send(request.headers["reply-to"], "answer");
    expect(await replies.texts(1)).toEqual(["answer"]);
  });
});

describe("messages cross unchanged", () => {
  test("MQTT 5 properties", async () => {
    const subscriber = await RawMqtt.connect(C.ports.mqtt, { protocolVersion: 5 });
    await subscriber.subscribe("five/#", { qos: 2 });
    await untilDemandKnown(A, C);
    const properties = {
      contentType: "application/json",
      responseTopic: "five/reply",
      correlationData: Buffer.of(0, 255),
      payloadFormatIndicator: true,
      userProperties: { repeated: ["a", "b"] },
    };
    const publisher = await RawMqtt.connect(A.ports.mqtt, { protocolVersion: 5 });
    await publisher.publish("five/v1.2//x", "{}", { qos: 2, properties });
    expect(await subscriber.receive()).toMatchObject({ topic: "five/v1.2//x", qos: 2, text: "{}", properties });
  });

  test("AMQP types", async () => {
    const content = {
      durable: true,
      message_id: 7,
      application_properties: { when: new Date(1e12), small: rhea.types.wrap_ubyte(200) },
      message_annotations: { "x-opt-mine": [1, "two"] },
      body: { nested: [1.5, null, Buffer.of(1)] },
    };
    await (await connectAmqp(A.ports.amqp)).send("typed", content);
    const { message } = await (await (await connectAmqp(C.ports.amqp)).receiver("typed")).next();
    expect(message).toMatchObject({ ...content, application_properties: { when: new Date(1e12), small: 200 } });
  });

  test("a body of many megabytes", async () => {
    const body = Buffer.alloc(20 * 1024 * 1024, "ferry");
    await (await stompAt(A)).send("/queue/large", body);
    expect((await (await (await stompAt(C)).subscribe("/queue/large")).next()).body.equals(body)).toBe(true);
  });
});

describe("topics", () => {
  test("a retained value, and its deletion, reach brokers that had no subscriber", async () => {
    const device = await RawMqtt.connect(A.ports.mqtt);
    await device.publish("home/hall/light", "on", { qos: 1, retain: true });
    await eventually(async () => expect(await retainedAt(C, "home/#")).toEqual(["on"]));
    const late = await (await stompAt(B)).subscribe("/topic/home.>", { "activemq.retroactive": true });
    expect(await late.texts(1)).toEqual(["on"]);

    await (await RawMqtt.connect(C.ports.mqtt)).publish("home/hall/light", "", { qos: 1, retain: true });
    await eventually(async () => expect(await retainedAt(A, "home/#")).toEqual([]));
  });

  test("a shared subscription is one group across brokers", async () => {
    const members = await Promise.all([A, C].map(({ ports }) => RawMqtt.connect(ports.mqtt, { protocolVersion: 5 })));
    for (const member of members) {
      await member.subscribe("$share/workers/jobs", { qos: 1 });
    }
    await Promise.all([untilDemandKnown(B, A), untilDemandKnown(B, C)]);
    await (await stompAt(B)).sendAll("/topic/jobs", numbered(20));
    const shares = () => members.map(({ messages }) => texts(messages.all));
    await eventually(async () => expect(shares().flat().sort()).toEqual(numbered(20).sort()));
    for (const member of members) for (const message of member.messages.all) await member.acknowledge(message);
    await Promise.all([untilDemandKnown(B, A), untilDemandKnown(B, C)]);
    expect(shares().flat()).toHaveLength(20);
    expect(Math.min(...shares().map(({ length }) => length))).toBeGreaterThan(0);
  });

  test("a virtual topic feeds a consumer queue on another broker once", async () => {
    const queue = await (await stompAt(C)).subscribe("/queue/Consumer.billing.VirtualTopic.sales");
    const topic = await (await stompAt(C)).subscribe("/topic/VirtualTopic.sales");
    await untilDemandKnown(A, C);
    const sender = await stompAt(A);
    await sender.sendAll("/topic/VirtualTopic.sales", numbered(5));
    expect(await topic.texts(5)).toEqual(numbered(5));
    expect(await queue.texts(5)).toEqual(numbered(5));
    await sender.send("/queue/Consumer.billing.VirtualTopic.sales", "marker");
    expect(await queue.textsUntil("marker")).toEqual([]);
  });
});

describe("state follows its client to another broker", () => {
  test("an MQTT session, with its backlog and with QoS 2 exchanges under way in both directions", async () => {
    const session = { clientId: "roamer", clean: false };
    const watcher = await RawMqtt.connect(B.ports.mqtt);
    await watcher.subscribe("from-roamer", { qos: 2 });
    const before = await RawMqtt.connect(A.ports.mqtt, session);
    await before.subscribe("to-roamer", { qos: 2 });
    await Promise.all([untilDemandKnown(B, A), untilDemandKnown(A, B), untilDemandKnown(C, A)]);
    await watcher.publish("to-roamer", "released", { qos: 2 });
    await watcher.publish("to-roamer", "unanswered", { qos: 2 });
    const [released, unanswered] = await before.messages.take(2);
    before.send({ cmd: "pubrec", messageId: released.messageId });
    await before.expect("pubrel");
    const own = before.publishPacket("from-roamer", "once", { qos: 2, messageId: 77 });
    before.send(own);
    await before.expect("pubrec");
    await before.hangUp();
    await watcher.publish("to-roamer", "while away", { qos: 1 });

    const after = await RawMqtt.connect(C.ports.mqtt, session);
    expect(after.connack).toMatchObject({ returnCode: 0, sessionPresent: true });
    expect(await after.expect("pubrel")).toMatchObject({ messageId: released.messageId });
    after.send({ cmd: "pubcomp", messageId: released.messageId });
    expect(await after.receive()).toMatchObject({ text: "unanswered", dup: true, messageId: unanswered.messageId });
    expect((await after.receive()).text).toBe("while away");
    after.send({ ...own, dup: true });
    await after.expect("pubrec");
    after.send({ cmd: "pubrel", messageId: 77 });
    await after.expect("pubcomp");
    await after.publish("from-roamer", "marker", { qos: 2 });
    expect(texts(await watcher.receiveUntil("marker"))).toEqual(["once"]);
    await watcher.publish("to-roamer", "marker", { qos: 1 });
    expect(await after.receiveUntil("marker")).toEqual([]);
  });

  test("a session whose old connection is still open, which is closed", async () => {
    const session = { clientId: "twin", clean: false };
    const old = await RawMqtt.connect(C.ports.mqtt, session);
    await old.subscribe("twin", { qos: 1 });
    await untilDemandKnown(A, C);
    const fresh = await RawMqtt.connect(A.ports.mqtt, session);
    await old.closed;
    await (await stompAt(C)).send("/topic/twin", "hello");
    expect(fresh.connack.sessionPresent).toBe(true);
    expect((await fresh.receive()).text).toBe("hello");
  });

  test("a durable subscription, again and again, while messages keep coming", async () => {
    const durable = { ...INDIVIDUAL, "activemq.subscriptionName": "news" };
    const visit = async (broker: BrokerProcess) => {
      const client = await stompAt(broker, { "client-id": "reader" });
      return { client, inbox: await client.subscribe("/topic/news", durable) };
    };
    await (await visit(A)).client.disconnect();
    await Promise.all([untilDemandKnown(B, A), untilDemandKnown(C, A)]);
    const publisher = await stompAt(B);
    const seen: string[] = [];
    for (const [round, broker] of [C, A, B, C].entries()) {
      const sending = publisher.sendAll("/topic/news", numbered(30, round * 30));
      const { client, inbox } = await visit(broker);
      for (const message of await inbox.take(round === 3 ? 60 : 20)) {
        seen.push(message.text);
        await message.ack();
      }
      await Promise.all([sending, client.disconnect()]);
    }
    expect(seen.sort()).toEqual(numbered(120).sort());
  });
});
