import { numbered } from "../../test-support/samples.ts";
import { texts } from "../support/inbox.ts";
import type { MqttMessage } from "../support/mqtt.ts";
import type { RawConnectOptions, RawMqtt } from "../support/raw-mqtt.ts";
import { closingReason, publishAll, rawPacket } from "./helpers.ts";

/** `name` is a topic level and client id of the scenario's own. */
export type Scenario = (connect: (options?: RawConnectOptions) => Promise<RawMqtt>, name: string) => Promise<unknown>;

function seen({ text, qos, retain, dup }: MqttMessage) {
  return { text, qos, retain, dup };
}

/** Each returns what a client could observe. These run at every protocol level that a broker speaks. */
export const SCENARIOS: Record<string, Scenario> = {
  async "QoS is the lower of the message's and the subscription's"(connect, name) {
    const levels = [];
    for (const granted of [0, 1, 2] as const) {
      const [publisher, subscriber] = [await connect(), await connect()];
      levels.push(await subscriber.subscribe(`${name}/${granted}`, { qos: granted }));
      for (const qos of [0, 1, 2] as const) {
        await publisher.publish(`${name}/${granted}`, "x", { qos });
        levels.push((await subscriber.receive()).qos);
      }
    }
    return levels;
  },

  async "wildcards match whole levels, empty ones too"(connect, name) {
    const matches: Record<string, string[]> = {};
    for (const filter of ["#", "+", "+/+", "a/#", "a/+", "+/b/#"]) {
      const client = await connect();
      await client.subscribe(`${name}/${filter}`);
      await client.subscribe(`${name}-end`);
      for (const topic of ["a", "a/", "a/b", "a/b/c", "/b", "A", "a.b"]) {
        await client.publish(`${name}/${topic}`, topic);
      }
      await client.publish(`${name}-end`, "end");
      matches[filter] = texts(await client.receiveUntil("end"));
      await client.disconnect();
    }
    return matches;
  },

  async "a leading wildcard does not match a $ topic"(connect, name) {
    const client = await connect();
    await client.subscribe(`+/${name}`);
    await client.publish(`$x/${name}`, "hidden");
    await client.publish(`x/${name}`, "end");
    return texts(await client.receiveUntil("end"));
  },

  async "messages keep their order"(connect, name) {
    const [publisher, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe(name, { qos: 1 });
    await publishAll(publisher, name, [...numbered(200), "end"]);
    return texts(await subscriber.receiveUntil("end"));
  },

  async "a retained message is replaced, flagged only when replayed, and cleared"(connect, name) {
    const [publisher, early, late, last] = [await connect(), await connect(), await connect(), await connect()];
    await early.subscribe(name, { qos: 1 });
    for (const text of ["old", "new"]) await publisher.publish(name, text, { qos: 1, retain: true });
    const live = await early.messages.take(2);
    await late.subscribe(name, { qos: 2 });
    const replayed = await late.receive();
    await publisher.publish(name, "", { qos: 1, retain: true });
    const clearing = await early.messages.next();
    await last.subscribe(name, { qos: 1 });
    await publisher.publish(name, "end", { qos: 1 });
    return [...live, replayed, clearing, ...(await last.receiveUntil("end"))].map(seen);
  },

  async "a will is sent only when its client vanishes"(connect, name) {
    const watcher = await connect();
    await watcher.subscribe(name, { qos: 1 });
    await (await connect({ will: { topic: name, payload: "polite", qos: 1 } })).disconnect();
    await (await connect({ will: { topic: name, payload: "abrupt", qos: 1 } })).hangUp();
    return seen(await watcher.receive());
  },

  async "a kept session collects messages, and a clean start discards it"(connect, name) {
    const kept = { clientId: name, clean: false, properties: { sessionExpiryInterval: 60 } };
    const first = await connect(kept);
    await first.subscribe(name, { qos: 1 });
    await first.disconnect();
    await publishAll(await connect(), name, ["a", "b"]);
    const second = await connect(kept);
    const collected = texts([await second.receive(), await second.receive()]);
    await second.disconnect();
    const third = await connect({ clientId: name });
    return { collected, present: [first, second, third].map((client) => client.connack.sessionPresent) };
  },

  async "an unacknowledged message is resent with its packet id, flagged DUP"(connect, name) {
    const kept = { clientId: name, clean: false, properties: { sessionExpiryInterval: 60 } };
    const first = await connect(kept);
    await first.subscribe(name, { qos: 1 });
    await (await connect()).publish(name, "x", { qos: 1 });
    const { messageId } = await first.messages.next();
    await first.hangUp();
    const resent = await (await connect(kept)).receive();
    return { dup: resent.dup, sameId: resent.messageId === messageId };
  },

  async "a repeated QoS 2 PUBLISH is delivered once"(connect, name) {
    const [publisher, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe(name, { qos: 2 });
    publisher.send(publisher.publishPacket(name, "once", { qos: 2, messageId: 9 }));
    await publisher.expect("pubrec");
    await publisher.publish(name, "once", { qos: 2, messageId: 9, dup: true });
    await publisher.publish(name, "end", { qos: 2 });
    return texts(await subscriber.messages.takeUntil((message) => message.text === "end"));
  },

  async "unsubscribing ends the flow"(connect, name) {
    const client = await connect();
    for (const topic of [name, `${name}-end`]) await client.subscribe(topic);
    const codes = [await client.unsubscribe(name), await client.unsubscribe(name)];
    await client.publish(name, "late");
    await client.publish(`${name}-end`, "end");
    return { codes, received: texts(await client.receiveUntil("end")) };
  },

  async "a second connection with the same id replaces the first"(connect, name) {
    const [first, second] = [await connect({ clientId: name }), await connect({ clientId: name })];
    await first.closed;
    await second.ping();
    return second.packets.map((packet) => packet.cmd);
  },

  async "a wildcard in a topic name ends the connection unacknowledged"(connect, name) {
    const client = await connect();
    client.send(client.publishPacket(`${name}/+`, "x", { qos: 1 }));
    await client.closed;
    return client.packets.some((packet) => packet.cmd === "puback");
  },
};

export const VERSION_5_SCENARIOS: Record<string, Scenario> = {
  async "properties reach subscribers, on live, retained and will messages"(connect, name) {
    const properties = {
      payloadFormatIndicator: true,
      contentType: "text/plain",
      responseTopic: "replies",
      correlationData: Buffer.of(0, 255),
      userProperties: { a: ["1", "2"], b: "3" },
    };
    const [early, late] = [await connect(), await connect()];
    await early.subscribe(name);
    await late.publish(name, "x", { qos: 1, retain: true, properties });
    await late.subscribe(name);
    const [live, retained] = [await early.receive(), await late.receive()];
    await (await connect({ will: { topic: name, payload: "x", properties } })).hangUp();
    return [live, retained, await early.receive()].map((message) => message.properties);
  },

  async "a PUBACK says whether anybody subscribes"(connect, name) {
    const client = await connect();
    const before = await client.publish(name, "x", { qos: 1 });
    await client.subscribe(name);
    return [before?.reasonCode, (await client.publish(name, "x", { qos: 1 }))?.reasonCode];
  },

  async "subscription options and identifiers apply"(connect, name) {
    const [client, other] = [await connect(), await connect()];
    await other.publish(name, "not replayed", { qos: 1, retain: true });
    await client.subscribe(name, { nl: true, rap: true, rh: 2, subscriptionIdentifier: 300 });
    await client.publish(name, "own", { qos: 1 });
    await other.publish(name, "other's", { retain: true });
    const message = await client.receive();
    return [seen(message), message.properties];
  },

  async "a topic alias stands for its topic"(connect, name) {
    const client = await connect();
    await client.subscribe(name);
    for (const topic of [name, ""]) await client.publish(topic, "x", { properties: { topicAlias: 1 } });
    return (await client.messages.take(2)).map((message) => message.topic === name);
  },

  async "a shared subscription deals messages out in turn"(connect, name) {
    const members = [await connect(), await connect()];
    const granted = [];
    for (const member of members) granted.push(await member.subscribe(`$share/g/${name}`, { qos: 2 }));
    await publishAll(await connect(), name, numbered(6));
    const shares = await Promise.all(members.map((member) => member.messages.texts(3)));
    return { granted, shares: shares.sort() };
  },

  async "a message over the client's Maximum Packet Size is skipped"(connect, name) {
    const client = await connect({ properties: { maximumPacketSize: 200 } });
    await client.subscribe(name, { qos: 1 });
    await publishAll(await connect(), name, ["a", "x".repeat(200), "b", "end"]);
    return texts(await client.receiveUntil("end"));
  },

  async "the client's Receive Maximum holds"(connect, name) {
    const client = await connect({ properties: { receiveMaximum: 2 } });
    await client.subscribe(name, { qos: 1 });
    await publishAll(await connect(), name, ["a", "b", "c"]);
    const window = await client.messages.take(2);
    await client.ping();
    const beyond = client.messages.unread;
    await client.acknowledge(window[0]);
    return [texts(window), texts(beyond), (await client.receive()).text];
  },

  async "an unknown authentication method is refused"(connect) {
    return closingReason(await connect({ properties: { authenticationMethod: "none-such" } }));
  },

  async "an empty client id is replaced"(connect) {
    return typeof (await connect({ clientId: "" })).connack.properties?.assignedClientIdentifier;
  },

  async "a client that is replaced is told so"(connect, name) {
    const first = await connect({ clientId: name });
    await connect({ clientId: name });
    return closingReason(first);
  },

  async "a PUBLISH with QoS 3 is malformed"(connect, name) {
    const client = await connect();
    client.send(rawPacket(0x36, name, [0, 1, 0]));
    return closingReason(client);
  },
};
