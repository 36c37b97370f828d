import { beforeAll, describe, expect, test } from "vitest";
import { numbered, padded } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectStomp } from "../support/stomp.ts";
import { clientsOf, closingReason, publishAll, unique } from "./helpers.ts";

let broker: BrokerProcess;
const { connect, connect5, resume5 } = clientsOf(() => broker);
beforeAll(async () => {
  broker = await startBroker();
});

async function subscribed(connecting, filter, qos = 1) {
  const client = await connecting;
  await client.subscribe(filter, { qos });
  return client;
}

describe.each([
  ["a shared subscription", (name) => ({ filter: `$share/g/${name}/+`, topic: `${name}/x` })],
  ["a queue", (name) => ({ filter: `$queue/${name}/x`, topic: `$queue/${name}/x` })],
])("%s", (_, namesFor) => {
  test("gives each message to one member, in turn, whatever their versions and QoS", async () => {
    const { filter, topic } = namesFor(unique());
    const members = [await subscribed(connect5(), filter, 1), await subscribed(connect(), filter, 0)];

    await publishAll(await connect(), topic, numbered(10));

    const [modern, older] = await Promise.all(members.map((member) => member.messages.take(5)));
    expect(texts([...modern, ...older]).sort()).toEqual(numbered(10));
    expect([modern[0], older[0]]).toMatchObject([
      { topic, qos: 1 },
      { topic, qos: 0 },
    ]);
  });

  test("hands what a departed member never acknowledged, and all that follows, to those who are connected", async () => {
    const { filter, topic } = namesFor(unique());
    const [publisher, leaver] = [await connect(), await subscribed(resume5(unique("id")), filter)];
    await publishAll(publisher, topic, ["acknowledged", "abandoned"]);
    await leaver.receive();
    await leaver.messages.next();
    const stayer = await subscribed(connect(), filter);

    await leaver.hangUp();
    await publishAll(publisher, topic, [...numbered(4), "end"]);

    expect(texts(await stayer.receiveUntil("end"))).toEqual(["abandoned", ...numbered(4)]);
  });

  test("collects messages while its only member is away", async () => {
    const [{ filter, topic }, clientId] = [namesFor(unique()), unique("id")];
    await (await subscribed(resume5(clientId), filter)).disconnect();
    await publishAll(await connect(), topic, numbered(3));

    expect(texts(await (await resume5(clientId)).messages.take(3))).toEqual(numbered(3));
  });

  test("lets a member that unsubscribes finish what it holds, and sends it nothing more", async () => {
    const [{ filter, topic }, clientId] = [namesFor(unique()), unique("id")];
    const [publisher, leaver] = [await connect(), await subscribed(resume5(clientId), filter)];
    await publisher.publish(topic, "held", { qos: 1 });
    const held = await leaver.messages.next();
    const stayer = await subscribed(connect(), filter);

    expect(await leaver.unsubscribe(filter)).toBe(0);
    await publishAll(publisher, topic, numbered(4));
    await leaver.acknowledge(held);
    await leaver.disconnect();
    await resume5(clientId);
    await publishAll(publisher, topic, ["a", "b", "end"]);

    expect(texts(await stayer.receiveUntil("end"))).toEqual([...numbered(4), "a", "b"]);
  });

  test("serves a member that subscribes again before it has finished leaving", async () => {
    const { filter, topic } = namesFor(unique());
    const [publisher, member] = [await connect(), await subscribed(connect(), filter)];
    await publisher.publish(topic, "held", { qos: 1 });
    const held = await member.messages.next();

    await member.unsubscribe(filter);
    await member.subscribe(filter, { qos: 1 });
    await member.acknowledge(held);
    await publisher.publish(topic, "next", { qos: 1 });

    expect((await member.receive()).text).toBe("next");
  });
});

describe("a shared subscription", () => {
  test("is separate from other groups and from the client's own, and gets no retained message", async () => {
    const topic = unique();
    const client = await connect5();
    await client.publish(topic, "retained", { qos: 1, retain: true });
    await client.subscribe(`$share/a/${topic}`, { qos: 1, subscriptionIdentifier: 1 });
    await client.subscribe(`$share/b/${topic}`, { qos: 1, subscriptionIdentifier: 2 });
    await client.subscribe(topic, { qos: 1, subscriptionIdentifier: 3, rh: 2 });

    await client.publish(topic, "live", { qos: 1 });

    const copies = await client.messages.take(3);
    expect(texts(copies)).toEqual(["live", "live", "live"]);
    expect(copies.map((copy) => copy.properties.subscriptionIdentifier).sort()).toEqual([1, 2, 3]);
    expect(new Set(copies.map((copy) => copy.messageId)).size).toBe(3);
  });

  test("ends with its last member, even one that left with a message in flight", async () => {
    const [topic, clientId] = [unique(), unique("id")];
    const [publisher, member] = [await connect5(), await subscribed(resume5(clientId), `$share/g/${topic}`)];
    await publisher.publish(topic, "held", { qos: 1 });
    await member.messages.next();
    await member.unsubscribe(`$share/g/${topic}`);
    await member.hangUp();
    await (await resume5(clientId)).ping();

    expect(await publisher.publish(topic, "x", { qos: 1 })).toMatchObject({ reasonCode: 0x10 });
  });

  test("drops a message that a member refuses", async () => {
    const topic = unique();
    const [publisher, member] = [await connect(), await subscribed(connect5(), `$share/g/${topic}`)];
    await publisher.publish(topic, "refused", { qos: 1 });
    member.send({ cmd: "puback", messageId: (await member.messages.next()).messageId, reasonCode: 0x80 });
    await member.ping();
    await publisher.publish(topic, "end", { qos: 1 });
    expect(await member.receiveUntil("end")).toEqual([]);
  });

  test("cannot have the No Local option", async () => {
    const client = await connect5();
    client.send({ cmd: "subscribe", messageId: 1, subscriptions: [{ topic: "$share/g/a", qos: 0, nl: true }] });
    expect(await closingReason(client)).toBe(0x82);
  });
});

describe("a queue", () => {
  test("keeps messages for a late consumer, whose SUBACK comes first, and is apart from the topic", async () => {
    const name = unique();
    const [publisher, listener, worker] = [await connect(), await subscribed(connect(), "#"), await connect()];
    await publishAll(publisher, `$queue/${name}/a`, numbered(3));
    await publisher.publish(`${name}/a`, "end");

    await worker.subscribe(`$queue/${name}/#`, { qos: 1 });

    expect(await worker.messages.texts(3)).toEqual(numbered(3));
    expect(worker.packets[1].cmd).toBe("suback");
    expect((await listener.receiveUntil("end")).filter((message) => !message.retain)).toEqual([]);
    await listener.disconnect();
  });

  test("keeps what the kernel never took for a QoS 0 consumer", async () => {
    const queue = `$queue/${unique()}`;
    const will = { topic: unique(), payload: "gone" };
    const [publisher, frozen] = [
      await subscribed(connect(), will.topic),
      await subscribed(connect({ will }), queue, 0),
    ];
    frozen.socket.pause();
    await publishAll(publisher, queue, padded(40, 1024 * 1024));
    await publisher.publish(queue, "end", { qos: 1 });

    frozen.socket.resetAndDestroy();
    await publisher.receive();

    const rest = texts(await (await subscribed(connect(), queue)).receiveUntil("end")).map((text) => text.trimEnd());
    expect(rest.length).toBeGreaterThan(20);
    expect(rest).toEqual(numbered(40).slice(-rest.length));
  });

  test("dead-letters, with the cause, what a consumer refuses or is too small for", async () => {
    const queue = `$queue/${unique()}`;
    const stomp = await connectStomp(broker.ports.stomp);
    const deadLetters = await stomp.subscribe("/queue/ActiveMQ.DLQ");
    const worker = await subscribed(connect5({ properties: { maximumPacketSize: 100 } }), queue);

    await publishAll(await connect(), queue, ["x".repeat(100), "refused"]);
    worker.send({ cmd: "puback", messageId: (await worker.messages.next()).messageId, reasonCode: 0x99 });

    const causes = (await deadLetters.take(2)).map((letter) => letter.headers.dlqDeliveryFailureCause);
    expect(causes).toEqual([expect.stringContaining("maximum packet size"), expect.stringContaining("0x99")]);
    await stomp.disconnect();
  });

  test("passes over, and keeps, a dead letter that is too large for the reader of the dead letters", async () => {
    const [queue, large] = [`$queue/${unique()}`, "x".repeat(1000)];
    const small = await subscribed(connect5({ properties: { maximumPacketSize: 500, receiveMaximum: 1 } }), queue);
    await small.subscribe("$queue/ActiveMQ/DLQ", { qos: 1 });

    await publishAll(await connect(), queue, [large, "next"]);
    expect((await small.receive()).text).toBe("next");
    await small.disconnect();

    expect((await (await subscribed(connect(), "$queue/ActiveMQ/DLQ")).receive()).text).toBe(large);
  });
});
