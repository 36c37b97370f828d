import { once } from "node:events";
import net from "node:net";
import type { Broker, Client, Plugin } from "@ferrymq/app";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { capturedSends } from "../../packages/openwire/test/captured.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { connectAmqp } from "../support/amqp.ts";
import type { Inbox } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { BY_NAME, embed, eventsOf, PROTOCOLS, SPEAKERS } from "./support.ts";

let broker: Broker;
let errors: Inbox<{ msg: string; err?: Error }>;
let program: Client;
let hook: Plugin["onPublish"];
let count = 0;

beforeAll(async () => {
  ({ broker, errors } = await embed({
    authenticate: BY_NAME,
    authorize: ({ user, levels }) => user === "program" || levels[0] !== "private",
    onPublish: (message, client) => hook?.(message, client),
  }));
  program = await broker.connect();
});

beforeEach(() => {
  hook = undefined;
});

/** A topic of the test's own, and the program's consumer of it. */
async function watch(prefix = "topic") {
  const topic = `${prefix}.n${++count}`;
  return { topic, consumer: await program.consume(`topic://${topic}`, { autoAck: true }) };
}

describe.each(PROTOCOLS)("over %s", (protocol) => {
  async function connect() {
    const user = `device${++count}`;
    return { user, speaker: await SPEAKERS[protocol](broker.ports, user) };
  }

  test("the hook and the consumer see the message and who sent it, whatever the sender claims", async () => {
    const [{ topic, consumer }, { user, speaker }] = await Promise.all([watch(), connect()]);
    const seen = [];
    hook = (message, client) => void seen.push({ message, json: message.json(), client });

    await speaker.send(topic, '{"°C":21}', { user: "admin", clientId: "other", sender: "admin", JMSXUserID: "admin" });

    const clientId = `${user}-id`;
    const fields = { destination: `topic://${topic}`, mqttTopic: topic.replace(".", "/"), user, clientId };
    expect(seen).toMatchObject([
      {
        message: { ...fields, size: 10, isWill: false, properties: { user: "admin" } },
        json: { "°C": 21 },
        client: { user, clientId, protocol, groups: ["devices"], anonymous: false, address: "127.0.0.1" },
      },
    ]);
    expect(await consumer.receive()).toMatchObject(fields);
  });

  test("the hook changes the body, the properties and the destination, even to one that the sender may not use", async () => {
    const [{ topic, consumer }, { user, speaker }] = await Promise.all([watch("private"), connect()]);
    hook = (message) => ({
      body: { was: message.text() },
      properties: { added: 7, removed: undefined },
      destination: `topic://${topic}`,
    });

    await speaker.send("anywhere", "raw", { kept: "yes", removed: "no" });

    const { body, properties, user: sender } = await consumer.receive();
    expect([body, properties, sender]).toEqual([{ was: "raw" }, { kept: "yes", added: 7 }, user]);
  });

  test.for([
    ["returns false", () => false],
    ["throws", (message) => message.json()],
  ])("a hook that %s refuses that message and no other", async ([kind, refuse]) => {
    const [{ topic, consumer }, first, second] = await Promise.all([watch(), connect(), connect()]);
    hook = (message) => (message.text() === "bad" ? refuse(message) : undefined);

    await expect(first.speaker.send(topic, "bad")).rejects.toThrow(/A plugin|Not authorized/);
    await second.speaker.send(topic, "good");

    expect((await consumer.receive()).text()).toBe("good");
    if (kind === "throws")
      expect(await errors.next()).toMatchObject({ msg: "The onPublish hook failed", user: first.user });
    expect(errors.unread).toEqual([]);
  });
});

test("a changed message reaches each protocol's subscribers under its new name", async () => {
  const login = { username: "reader", password: "secret" };
  const mqtt = await connectMqtt(broker.ports.mqtt, { protocolVersion: 5, ...login });
  await mqtt.client.subscribeAsync("new/name");
  const stompClient = await connectStomp(broker.ports.stomp, { login: "reader", passcode: "secret" });
  const stomp = await stompClient.subscribe("/topic/new.name");
  const amqp = await (await connectAmqp(broker.ports.amqp, login)).receiver("topic://new.name");

  for (const protocol of PROTOCOLS) {
    const speaker = await SPEAKERS[protocol](broker.ports, `renamed-${protocol}`);
    for (const body of [undefined, "changed"]) {
      hook = () => ({ destination: "mqtt://new/name", body });
      await speaker.send("old.name", "sent", { unit: "K" });

      const text = body ?? "sent";
      const properties = { userProperties: { unit: "K" } };
      expect(await mqtt.messages.next()).toMatchObject({ topic: "new/name", text, properties });
      expect(await stomp.next()).toMatchObject({ text, headers: { destination: "/topic/new.name", unit: "K" } });
      expect(await amqp.next()).toMatchObject({ text, message: { application_properties: { unit: "K" } } });
    }
  }
});

test("REST is refused and changed too", async () => {
  const { topic, consumer } = await watch();
  hook = (message, client) => message.text() !== "bad" && { properties: { via: client.protocol } };
  const headers = { authorization: `Basic ${btoa("script:secret")}` };
  const post = (body) =>
    fetch(`${broker.urls.http}/api/message/${topic}?type=topic`, { method: "POST", headers, body });

  expect([(await post("bad")).status, (await post("good")).status]).toEqual([403, 200]);

  expect(await consumer.receive()).toMatchObject({ body: "good", user: "script", properties: { via: "rest" } });
});

test("each kind of body in a Java client's transaction survives a change of its properties", async () => {
  const open = await embed({ onPublish: (_message, { protocol }) => ({ properties: { protocol } }) });
  const orders = await (await connectStomp(open.broker.ports.stomp)).subscribe("/queue/orders");
  const socket = net.connect(open.broker.ports.tcp, "127.0.0.1").resume();

  socket.end(capturedSends("v12-tight-cached"));

  const [text, bytes, map, stream, object] = await orders.take(5);
  const headers = { "reply-to": "/topic/replies", float: "1.5", protocol: "openwire" };
  expect(text).toMatchObject({ text: "nul \0 é 😀", headers });
  expect([bytes.body, map.text, stream.text]).toEqual([Buffer.of(0, 255), '{"char":"é"}', '[1,"Ag=="]']);
  expect(object.headers["content-type"]).toBe("application/x-java-serialized-object");
  await (socket.closed || once(socket, "close"));
});

test("a will is changed or refused when it is published", async () => {
  const { topic, consumer } = await watch();
  const drops = eventsOf(broker, "drop");
  hook = (message, client) =>
    client.user !== "mute" && { body: `${client.clientId} ${message.isWill} ${message.text()}` };

  for (const username of ["mute", "loud"]) {
    const will = { topic: topic.replace(".", "/"), payload: Buffer.from("gone") };
    const { client } = await connectMqtt(broker.ports.mqtt, { username, clientId: `${username}-id`, will });
    client.stream.destroy();
  }

  expect(await consumer.receive()).toMatchObject({ body: "loud-id true gone", user: "loud", clientId: "loud-id" });
  expect(await drops.next()).toMatchObject({ reason: "undeliverable", message: { destination: `topic://${topic}` } });
});

test("the hook never sees what the sender may not send, and sees a transacted or scheduled message once", async () => {
  const { topic, consumer } = await watch();
  const seen = [];
  hook = (message) => seen.push(message.text());
  const client = await broker.connect({ userName: "guest" });

  await expect(client.send("topic://private", "forbidden")).rejects.toThrow("not authorized");
  await client.transaction((transaction) => transaction.send(`topic://${topic}`, "transacted"));
  await client.send(`topic://${topic}`, "scheduled", { schedule: { delayMs: 1 } });

  expect([(await consumer.receive()).body, (await consumer.receive()).body]).toEqual(["transacted", "scheduled"]);
  expect(seen).toEqual(["transacted", "scheduled"]);
});

test("each destination of a list is checked, and the list goes whole or not at all", async () => {
  const [one, two] = await Promise.all([watch(), watch()]);
  const answers = {
    "queue://refused": false,
    "queue://edited": { body: "other" },
    "queue://moved": { destination: `topic://${two.topic}` },
  };
  hook = ({ destination }) => answers[destination];

  await expect(program.send(`topic://${one.topic},refused`, "first")).rejects.toThrow("refused the message");
  await expect(program.send(`topic://${one.topic},edited`, "second")).rejects.toThrow("one at a time");
  await program.send(`topic://${one.topic},moved`, "third");

  expect([(await one.consumer.receive()).body, (await two.consumer.receive()).body]).toEqual(["third", "third"]);
});

test.for([
  ["is async", async () => Promise.reject(new Error("late")), "cannot be async"],
  ["returns text", () => "new body", "must return nothing, false, or an object"],
  ["misspells a change", () => ({ payload: "x" }), "must return nothing, false, or an object"],
  ["names a pattern", () => ({ destination: "topic://a.>" }), "is not the name of one queue or topic"],
  ["gives a body that cannot be sent", () => ({ body: 7 }), "A body must be"],
])("a hook that %s refuses the message, and the log says why", async ([, mistaken, problem]) => {
  hook = mistaken;

  await expect(program.send("mistakes", "text")).rejects.toMatchObject({ reason: "not-authorized" });

  expect((await errors.next()).err?.message).toContain(problem);
});

test("writing to the message changes nothing, and it can be logged", async () => {
  const { topic, consumer } = await watch();
  let logged = "";
  hook = (message) => {
    logged = JSON.stringify(message);
    message.body.fill(0);
    message.properties.unit = "F";
    return message;
  };

  await program.send(`topic://${topic}`, Buffer.of(1, 2), { properties: { unit: "K" } });

  expect(await consumer.receive()).toMatchObject({ body: Buffer.of(1, 2), properties: { unit: "K" } });
  expect(JSON.parse(logged)).toMatchObject({ user: "program", properties: { unit: "K" } });
});

test("the sender stays with a message through a restart and dead-lettering, and other protocols do not see it", async () => {
  const options = {
    persistent: true,
    dataDirectory: temporaryDirectory(),
    authenticate: BY_NAME,
    allowAnonymous: true,
  };
  const first = await embed(options);
  await (await first.broker.connect({ userName: "ann", clientId: "desk-7" })).send("orders", "rope");
  await first.broker.stop();

  const { broker: second } = await embed({ ...options, authenticate: undefined });
  const [browsed] = await (await connectStomp(second.ports.stomp)).browse("/queue/orders");
  const client = await second.connect();
  await (await (await client.consume("orders")).receive()).deadLetter();
  await client.send("ActiveMQ.DLQ", "anonymous");

  const letters = await client.consume("ActiveMQ.DLQ");
  expect(await letters.receive()).toMatchObject({ body: "rope", user: "ann", clientId: "desk-7" });
  expect(await letters.receive()).toMatchObject({ body: "anonymous", user: undefined, clientId: undefined });
  expect(Object.values(browsed.headers).filter((value) => /ann|desk-7/.test(value))).toEqual([]);
});
