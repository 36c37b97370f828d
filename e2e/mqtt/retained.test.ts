import { beforeAll, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";
import { clientsOf, unique } from "./helpers.ts";

const SLOW_SESSION = { sessionExpiryInterval: 3600, receiveMaximum: 1 };

let broker: BrokerProcess;
const { connect, connect5 } = clientsOf(() => broker);
beforeAll(async () => {
  broker = await startBroker();
});

test("a late subscriber gets each matching topic's last value, after its SUBACK, at the lower QoS", async () => {
  const home = unique();
  const [publisher, subscriber] = await Promise.all([connect(), connect({ clean: false })]);
  await publisher.publish(`${home}/hall`, "old", { qos: 1, retain: true });
  await publisher.publish(`${home}/hall`, "hall", { qos: 2, retain: true });
  await publisher.publish(`${home}/hall`, "not retained", { qos: 1 });
  await publisher.publish(`${home}/attic/lamp`, "lamp", { retain: true });
  await publisher.publish(`${home}-next-door/hall`, "elsewhere", { qos: 1, retain: true });

  await subscriber.subscribe(`${home}/#`, { qos: 1 });
  await publisher.publish(home, "end", { qos: 1 });

  const values = (await subscriber.receiveUntil("end")).sort((a, b) => a.text.localeCompare(b.text));
  expect(values).toMatchObject([
    { topic: `${home}/hall`, text: "hall", qos: 1, retain: true },
    { topic: `${home}/attic/lamp`, text: "lamp", qos: 0, retain: true },
  ]);
  expect(subscriber.packets[1].cmd).toBe("suback");
});

test("an empty payload reaches current subscribers and clears the value", async () => {
  const topic = unique();
  const [current, late] = await Promise.all([connect(), connect()]);
  await current.subscribe(topic);
  await current.publish(topic, "value", { qos: 1, retain: true });
  await current.publish(topic, "", { qos: 1, retain: true });
  expect(await current.messages.texts(2)).toEqual(["value", ""]);

  await late.subscribe(topic);
  await current.publish(topic, "end");
  expect(await late.receiveUntil("end")).toEqual([]);
});

test("a STOMP subscriber gets retained values if it asks, and can set them", async () => {
  const home = unique();
  const [device, stomp] = await Promise.all([connect(), connectStomp(broker.ports.stomp)]);
  await device.publish(`${home}/hall`, "21", { qos: 1, retain: true });

  const asking = await stomp.subscribe(`/topic/${home}.>`, { "activemq.retroactive": true });
  const plain = await stomp.subscribe(`/topic/${home}.>`);
  await stomp.send(`/topic/${home}.attic`, "end", { "ActiveMQ.Retain": true });

  const headers = { destination: `/topic/${home}.hall`, "ActiveMQ.Retained": "true" };
  expect(await asking.next()).toMatchObject({ text: "21", headers });
  expect(await plain.textsUntil("end")).toEqual([]);
  await device.subscribe(`${home}/attic`);
  expect(await device.receive()).toMatchObject({ text: "end", retain: true });
});

test("a fleet's values survive kill -9, stream under the subscriber's credit, and never follow a newer one", async () => {
  const devices = numbered(20_000);
  const publisher = await connect();
  publisher.send(...devices.map((id) => publisher.publishPacket(`fleet/${id}/state`, id, { qos: 1, retain: true })));
  await publisher.replies.take(devices.length);
  await broker.crash();

  const subscriber = await connect5({ properties: { receiveMaximum: 100 } });
  await subscriber.subscribe("fleet/+/state", { qos: 1 });
  const firstWindow = await subscriber.messages.take(100);
  const updater = await connect();
  await updater.publish("fleet/19999/state", "newer", { qos: 1, retain: true });
  await updater.publish("fleet/marker/state", "end", { qos: 1 });
  await subscriber.ping();
  expect(subscriber.messages.unread).toEqual([]);

  for (const message of firstWindow) await subscriber.acknowledge(message);
  const received = [...firstWindow, ...(await subscriber.receiveUntil("end"))];
  const lastValues = new Map(received.map((message) => [message.topic, message.text]));
  expect(lastValues).toEqual(new Map(devices.map((id) => [`fleet/${id}/state`, id === "19999" ? "newer" : id])));
});

test("kept sessions that subscribed together get all their retained values after a restart", async () => {
  const [home, rooms, clientIds] = [unique(), numbered(100), numbered(40).map(() => unique("id"))];
  const publisher = await connect();
  for (const room of rooms) await publisher.publish(`${home}/${room}`, Buffer.alloc(100_000), { qos: 1, retain: true });
  const resume = (clientId) => connect5({ clientId, clean: false, properties: SLOW_SESSION });
  const clients = await Promise.all(clientIds.map(resume));
  await Promise.all(clients.map((client) => client.subscribe(`${home}/#`, { qos: 1 })));

  await broker.restart();

  for (const clientId of [clientIds[0], clientIds[20], clientIds[39]]) {
    const client = await resume(clientId);
    const topics = new Set();
    for (const _ of rooms) topics.add((await client.receive()).topic);
    expect(topics.size).toBe(rooms.length);
  }
});
