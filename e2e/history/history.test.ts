import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually } from "../../test-support/waiting.ts";
import { publishAll } from "../mqtt/helpers.ts";
import { adminClient, operate, request } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { freshName } from "../support/names.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp, DURABLE, INDIVIDUAL, type StompClient } from "../support/stomp.ts";
import {
  numbers,
  OLDER_MQTT_READERS,
  openEvents,
  READERS,
  START_FILTER,
  startFilter,
  withoutOffsets,
} from "./readers.ts";

const destinationPolicy = [
  { topic: "kept.>", history: { maxAge: "1h" } },
  { topic: "addressed.>", history: { maxAge: "1h" }, clientIdFilter: {} },
  { topic: "short.>", history: { maxMessages: 3, perTopic: true } },
];

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true, config: { destinationPolicy } });
  stomp = await connectStomp(broker.ports.stomp);
});

const send = (topic: string, ...bodies: string[]) => stomp.sendAll(`/topic/${topic}`, bodies);

/** A new topic with these messages in its past, and their offsets. */
async function topicWith(prefix: string, ...bodies: string[]) {
  const topic = freshName(prefix);
  const live = await READERS.STOMP(broker.ports, topic);
  await send(topic, ...bodies);
  return { topic, offsets: (await live(bodies.length)).map(({ offset }) => offset) };
}

/** One message from a sender of each protocol, on a topic of its own under `base`. */
async function sendByEach(base: string, properties: Record<string, string> = {}) {
  await stomp.send(`/topic/${base}.stomp`, "stomp", properties);
  const mqtt = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
  const userProperties = { ...properties, other: "x" };
  await mqtt.publish(`${base.replace(".", "/")}/mqtt`, "mqtt", { qos: 1, properties: { userProperties } });
  const amqp = await connectAmqp(broker.ports.amqp);
  const sections = { message_annotations: { ...properties, "x-opt-other": "x" }, application_properties: properties };
  await amqp.send(`topic://${base}.amqp`, { durable: true, body: "amqp", ...sections });
  await request(broker.ports.admin, `/api/message/${base}.rest?${new URLSearchParams(properties)}`, { body: "rest" });
  return ["stomp", "mqtt", "amqp", "rest"].map((text) => ({ text, topic: `${base}.${text}` }));
}

describe.each(Object.entries({ ...READERS, ...OLDER_MQTT_READERS }))("%s", (_name, read) => {
  test("joins the past to the present with no gap or repeat, while messages keep coming", async () => {
    const topic = freshName("kept");
    await send(topic, ...numbers(200));
    const [take] = await Promise.all([read(broker.ports, topic, "first"), send(topic, ...numbers(100, 200))]);
    await send(topic, "300");
    expect(texts(await take(301))).toEqual(numbers(301));
  });

  test("starts at an offset, a time, an age or the next message", async () => {
    const { topic, offsets } = await topicWith("kept", "a", "b", "c");
    const inSeconds = Math.floor(Date.now() / 1000);
    const starts = [`offset=${offsets[1]}`, `timestamp=${inSeconds - 600}`, "10m", "next"];
    const readings = await Promise.all(starts.map((from) => read(broker.ports, topic, from)));
    await send(topic, "live");
    const firsts = await Promise.all(readings.map((take) => take(1)));
    expect(texts(firsts.flat())).toEqual(["b", "a", "a", "live"]);
  });

  test("is refused a topic with no history, and a start that means nothing", async () => {
    await expect(read(broker.ports, freshName(), "first")).rejects.toThrow(/history|Subscribe error/);
    await expect(read(broker.ports, freshName("kept"), "yesterday")).rejects.toThrow(/yesterday|Subscribe error/);
  });
});

describe.each(Object.entries(READERS))("%s", (_name, read) => {
  const forged = { "x-stream-offset": "999999999", "x-stream-missed": "7" };

  test("shows the broker's offsets, live and replayed, and never a sender's", async () => {
    const [kept, plain] = [freshName("kept"), freshName()];
    const [live, ordinary] = await Promise.all([kept, plain].map((base) => read(broker.ports, `${base}.*`)));
    const [sentToKept, sentToPlain] = [await sendByEach(kept, forged), await sendByEach(plain, forged)];

    const expected = await (await READERS.STOMP(broker.ports, `${kept}.>`, "first"))(4);
    expect(expected).toEqual(sentToKept.map((each) => ({ ...each, offset: expect.any(Number) })));
    expect(expected.map(({ offset }) => offset)).not.toContain(999_999_999);
    expect(await live(4)).toEqual(expected);
    expect(await (await read(broker.ports, `${kept}.>`, "first"))(4)).toEqual(expected);
    expect(await ordinary(4)).toEqual(sentToPlain);
  });

  test("is told, once, that its start has been trimmed", async () => {
    const { topic, offsets } = await topicWith("short", ...numbers(8));
    const [first, ...rest] = await eventually(async () => {
      const found = await (await read(broker.ports, topic, `offset=${offsets[0]}`))(3);
      expect(texts(found)).toEqual(["5", "6", "7"]);
      return found;
    });
    expect(first).toMatchObject({ offset: offsets[5], missed: 5 });
    expect(rest.map(({ missed }) => missed)).toEqual([undefined, undefined]);
  });
});

describe("STOMP", () => {
  test("a selector applies to the past, and a queue has none", async () => {
    const topic = `/topic/${freshName("kept")}`;
    for (const n of [1, 2, 3]) await stomp.send(topic, `${n}`, { n });
    const client = await connectStomp(broker.ports.stomp);
    const odd = await client.subscribe(topic, { "x-stream-offset": "first", selector: "n <> 2" });
    expect(await odd.texts(2)).toEqual(["1", "3"]);
    const refusal = client.subscribe("/queue/kept.a", { "x-stream-offset": "first" });
    await expect(refusal).rejects.toMatchObject({ reason: "invalid-command" });
  });

  test("a name may say where to start, as it does for Java", async () => {
    const { topic } = await topicWith("kept", "a", "b");
    expect(await (await stomp.subscribe(`/topic/$replay.first.${topic}`)).texts(2)).toEqual(["a", "b"]);
  });

  test("a retroactive subscriber starts with the whole history", async () => {
    const { topic } = await topicWith("kept", "a", "b");
    const subscription = await stomp.subscribe(`/topic/${topic}`, { "activemq.retroactive": true });
    expect(await subscription.texts(2)).toEqual(["a", "b"]);
  });
});

test("a message that is for one client id is replayed to no other", async () => {
  const topic = `/topic/${freshName("addressed")}.PTP`;
  await stomp.send(topic, "for ann", { PTP_CLIENTID: "ann" });
  await stomp.send(topic, "for all");
  const firstFor = async (clientId: string) => {
    const client = await connectStomp(broker.ports.stomp, { "client-id": clientId });
    return (await (await client.subscribe(topic, { "x-stream-offset": "first" })).next()).text;
  };
  expect([await firstFor("ann"), await firstFor("bob")]).toEqual(["for ann", "for all"]);
});

describe("AMQP", () => {
  const { types } = rhea;
  const textsFrom = async (source, count = 1) =>
    (await (await connectAmqp(broker.ports.amqp)).receiver(source)).texts(count);

  test("takes the start as RabbitMQ's clients write it", async () => {
    const { topic, offsets } = await topicWith("kept", "a", "b");
    const address = `topic://${topic}`;
    const spellings = [
      [startFilter(types.wrap_symbol("first")), "a"],
      [startFilter(new Date(Date.now() - 60_000)), "a"],
      [startFilter(types.wrap_ulong(0)), "a"],
      [startFilter(types.wrap_ulong(offsets[1])), "b"],
      [startFilter(types.wrap_long(offsets[1])), "b"],
      [startFilter(types.wrap_int(offsets[1])), "b"],
      [{ [START_FILTER]: "1D" }, "a"],
      [{ "any key": types.wrap_described("first", START_FILTER) }, "a"],
    ];
    for (const [filter, text] of spellings) expect(await textsFrom({ address, filter })).toEqual([text]);
    expect(await textsFrom(`topic://$replay.offset=${offsets[1]}.${topic}`)).toEqual(["b"]);
  });

  test("answers with the filter, which is how a client knows that it is in force", async () => {
    const time = new Date(Date.now() - 60_000);
    const client = await connectAmqp(broker.ports.amqp);
    const { link } = await client.receiver({ address: "topic://kept.any", filter: startFilter(time) });
    expect(link.source.filter[START_FILTER]).toMatchObject({ descriptor: { value: START_FILTER }, value: time });
  });

  test("a copy in a queue does not have its sender's expiry time", async () => {
    const [topic, queue] = [freshName("kept"), freshName("copies")];
    const amqp = await connectAmqp(broker.ports.amqp);
    await amqp.send(`topic://${topic}`, { body: "a", absolute_expiry_time: new Date(Date.now() + 3_600_000) });
    await operate(broker, ["history", "copy", topic, queue, "--from", "first"]);
    const { message } = await (await amqp.receiver(queue)).next();
    expect([message.body, Number(message.absolute_expiry_time)]).toEqual(["a", 0]);
  });

  test("a start of the wrong type ends only its link", async () => {
    const client = await connectAmqp(broker.ports.amqp);
    for (const value of [true, -1, 1.5, ["first"]]) {
      const refusal = client.receiver({ address: "topic://kept.any", filter: startFilter(value) });
      await expect(refusal).rejects.toMatchObject({ condition: "amqp:invalid-field" });
    }
  });
});

describe("MQTT", () => {
  const connect = (clientId?: string, properties = {}) =>
    RawMqtt.connect(broker.ports.mqtt, {
      protocolVersion: 5,
      ...(clientId && { clientId, clean: false }),
      properties: { sessionExpiryInterval: clientId ? 3600 : 0, ...properties },
    });
  const pathOf = (topic: string) => topic.replaceAll(".", "/");

  test("a kept session goes on where it was, though it subscribes again each time", async () => {
    const { topic } = await topicWith("kept", "a", "b");
    const filter = `$replay/first/${pathOf(topic)}`;
    const before = await connect("again");
    await before.subscribe(filter, { qos: 1 });
    expect(texts([await before.receive(), await before.receive()])).toEqual(["a", "b"]);
    await before.disconnect();
    await send(topic, "away");

    const after = await connect("again");
    expect(await after.subscribe(filter, { qos: 2 })).toBe(2);
    await send(topic, "marker");
    expect(texts(await after.receiveUntil("marker"))).toEqual(["away"]);
  });

  test("another start for the same filter replaces the first, and UNSUBSCRIBE lets it start afresh", async () => {
    const { topic, offsets } = await topicWith("kept", "a", "b");
    const [first, second] = ["first", `offset=${offsets[1]}`].map((from) => `$replay/${from}/${pathOf(topic)}`);
    const client = await connect("moving");
    await client.subscribe(first, { qos: 1 });
    const unacknowledged = await client.messages.take(2);
    await client.subscribe(second, { qos: 1 });
    for (const message of unacknowledged) await client.acknowledge(message);
    await send(topic, "c", "marker");
    expect(texts(await client.receiveUntil("marker"))).toEqual(["b", "c"]);

    expect([await client.unsubscribe(first), await client.unsubscribe(second)]).toEqual([0x11, 0]);
    expect(await adminClient(broker).call("listSubscriptions", { search: "moving" })).toMatchObject({ total: 0 });
    await client.subscribe(second, { qos: 1 });
    expect(texts(await client.receiveUntil("marker"))).toEqual(["b", "c"]);
    expect(broker.timesLogged("An MQTT packet was dropped")).toBe(0);
  });

  test("a replay does not hold up the client's other filters, and each keeps its identifier", async () => {
    const { topic } = await topicWith("kept", ...numbers(200));
    const client = await connect(undefined, { receiveMaximum: 2 });
    await client.subscribe("alarms", { qos: 1, subscriptionIdentifier: 1 });
    await client.subscribe(`$replay/first/${pathOf(topic)}`, { qos: 1, subscriptionIdentifier: 2 });
    await send("alarms", "alarm");
    const earlier = await client.receiveUntil("alarm");
    expect(earlier.length).toBeLessThan(10);
    expect(
      client.messages.all.slice(0, earlier.length + 1).map((each) => each.properties.subscriptionIdentifier),
    ).toEqual([...earlier.map(() => 2), 1]);
  });

  test("a new group starts in the past, and later members join it whatever start they name", async () => {
    const { topic } = await topicWith("kept", "a", "b");
    const members = await Promise.all([connect(), connect(), connect()]);
    await members[0].subscribe(`$share/g/$replay/first/${pathOf(topic)}`, { qos: 1 });
    expect(texts([await members[0].receive(), await members[0].receive()])).toEqual(["a", "b"]);
    await members[1].subscribe(`$share/g/$replay/1h/${pathOf(topic)}`, { qos: 1 });
    await members[2].subscribe(`$share/g/${pathOf(topic)}`, { qos: 1 });
    await publishAll(await connect(), pathOf(topic), ["1", "2", "3"]);
    expect(texts(await Promise.all(members.map((member) => member.receive()))).sort()).toEqual(["1", "2", "3"]);
  });

  test.each([
    ["$replay/first", "$replay/FROM/filter"],
    ["$replay/first/$share/g/kept/#", "$share/group/$replay/FROM/filter"],
    ["$replay/first/$queue/kept", "queue"],
    ["$replay/first/plain/#", "history"],
  ])("%s is refused with its cause, and a client of 3.1.1 stays connected", async (filter, cause) => {
    const [modern, older] = [await connect(), await RawMqtt.connect(broker.ports.mqtt)];
    expect(await modern.subscribe(filter)).toBeGreaterThan(0x80);
    expect(modern.replies.all.at(-1).properties.reasonString).toContain(cause);
    expect(await older.subscribe(filter)).toBe(0x80);
    await older.ping();
  });
});

describe("HTTP", () => {
  const open = (target: string, headers = {}) => openEvents(broker.ports.admin, target, { headers });

  test("an event has its offset as its id, and any body on one line", async () => {
    const topic = freshName("kept");
    await stomp.send(`/topic/${topic}`, "one\r\n\nid: 1", { "correlation-id": "c", colour: "red" });
    await stomp.send(`/topic/${topic}`, Buffer.of(0xff, 0));
    const events = await (await open(`${topic}?from=first`)).read().take(2);
    expect(events.map(({ data }) => JSON.parse(data))).toMatchObject([
      { offset: Number(events[0].id), body: "one\r\n\nid: 1", correlationId: "c", properties: { colour: "red" } },
      { offset: Number(events[1].id), body: "/wA=", encoding: "base64" },
    ]);
  });

  test("Last-Event-ID counts before from", async () => {
    const { topic, offsets } = await topicWith("kept", "a", "b");
    const { read, messages } = await open(`${topic}?from=first`, { "last-event-id": `${offsets[0]}` });
    read();
    expect(await messages(1)).toMatchObject([{ body: "b" }]);
  });

  test("a live reader that is cut off before its first message misses nothing", async () => {
    const { topic } = await topicWith("kept", "earlier");
    const before = await open(topic);
    const { id } = await before.read().next();
    before.response.destroy();
    await send(topic, "meanwhile");
    const { read, messages } = await open(topic, { "last-event-id": id });
    read();
    const [{ body, missed }] = await messages(1);
    expect([body, missed]).toEqual(["meanwhile", undefined]);
  });

  test("a queue, and an id that is no offset, are refused", async () => {
    await expect(open("jobs?type=queue")).rejects.toThrow("400 Server-sent events are for topics");
    await expect(open("kept.a", { "last-event-id": "x" })).rejects.toThrow("400 Last-Event-ID");
  });

  test("a client that polls starts in the past too", async () => {
    const { topic, offsets } = await topicWith("kept", "a", "b");
    const poll = () => request(broker.ports.admin, `/api/message/${topic}?from=first&clientId=poller`);
    const answers = [await poll(), await poll()];
    expect(answers.map(({ text, headers }) => [text, Number(headers["x-stream-offset"])])).toEqual([
      ["a", offsets[0]],
      ["b", offsets[1]],
    ]);
  });
});

test("receive --from prints a topic's past, says what is gone, and refuses a topic that has none", async () => {
  const { topic, offsets } = await topicWith("short", ...numbers(5));
  const [trimmed, none] = await Promise.all([
    operate(broker, ["receive", topic, "--from", `offset=${offsets[0]}`, "--count", "3", "--json"]),
    operate(broker, ["receive", "plain", "--from", "first"]),
  ]);
  const printed = trimmed.stdout.trim().split("\n");
  expect(printed.map((line) => JSON.parse(line).offset)).toEqual(offsets.slice(2));
  expect(trimmed.stderr).toContain("Up to 2 messages had already left the history");
  expect(none).toMatchObject({ code: expect.toBeOneOf([1, 2]), stderr: expect.stringContaining("history") });
});

test("after kill -9 every protocol replays the same messages, and subscriptions go on from where they were", async () => {
  const base = freshName("kept");
  const sent = await sendByEach(base);
  const before = await (await READERS.STOMP(broker.ports, `${base}.>`, "first"))(4);
  const durably = async () => {
    const client = await connectStomp(broker.ports.stomp, { "client-id": "durable" });
    return client.subscribe(`/topic/${base}.>`, { ...DURABLE, ...INDIVIDUAL, "x-stream-offset": "first" });
  };
  const resume = () => RawMqtt.connect(broker.ports.mqtt, { clientId: "crashing", clean: false });
  await (await (await durably()).next()).ack();
  const session = await resume();
  for (const text of numbers(4)) await session.publish("kept/exactly-once", text, { qos: 2 });
  await session.subscribe("$replay/first/kept/exactly-once", { qos: 2 });
  await session.receive();
  const unacknowledged = await session.messages.take(3);

  await broker.crash();

  for (const read of Object.values(READERS)) {
    expect(await (await read(broker.ports, `${base}.>`, "first"))(4)).toEqual(before);
  }
  for (const read of Object.values(OLDER_MQTT_READERS)) {
    expect(withoutOffsets(await (await read(broker.ports, `${base}.>`, "first"))(4))).toEqual(sent);
  }
  expect(await (await durably()).texts(3)).toEqual(["mqtt", "amqp", "rest"]);
  const resumed = await resume();
  await (await connectStomp(broker.ports.stomp)).send("/topic/kept.exactly-once", "marker");
  const resent = await resumed.messages.takeUntil(({ text }) => text === "marker");
  expect(resent).toMatchObject(unacknowledged.map(({ text, messageId }) => ({ text, messageId, dup: true })));
});
