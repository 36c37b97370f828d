import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { hex } from "../../test-support/samples.ts";
import { type AmqpClient, connectAmqp } from "../support/amqp.ts";
import { startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawAmqp, rejected } from "../support/raw-amqp.ts";

const { types, filter } = rhea;

let ports: Record<string, number>;
let client: AmqpClient;

beforeAll(async () => {
  ({ ports } = await startBroker());
  client = await connectAmqp(ports.amqp);
});

const connect = (container_id?) => connectAmqp(ports.amqp, container_id && { container_id });

describe("addresses", () => {
  test("a prefix decides the kind; without one a capability does; with neither it is a queue", async () => {
    const topic = await client.receiver("topic://kinds");
    const queue = await client.receiver("queue://kinds");
    const targets = [
      { address: "kinds" },
      { address: "kinds", capabilities: "topic" },
      { address: "queue://kinds", capabilities: ["topic"] },
      { address: "topic://kinds", capabilities: ["queue"] },
    ];
    for (const [index, target] of targets.entries()) await (await client.sender({ target })).send(String(index));

    expect([await queue.texts(2), await topic.texts(2)]).toEqual([
      ["0", "2"],
      ["1", "3"],
    ]);
  });

  test("a list sends to each of its parts, and a wildcard receiver learns where a message is from", async () => {
    const topics = await client.receiver("topic://list.>");
    await client.send("list.a,topic://list.b.c", "copy");

    expect((await topics.next()).message.message_annotations["x-opt-destination"]).toBe("topic://list.b.c");
    expect(await client.held("list.a")).toEqual(["copy"]);
  });

  test.each(["consumer.priority=5", "consumer.exclusive=true"])(
    "a receiver with %s gets everything",
    async (option) => {
      const queue = `favoured.${option.length}`;
      await client.receiver(queue);
      const favoured = await client.receiver(`${queue}?${option}`);
      await client.send(queue, "a", "b", "c", "d");
      expect(await favoured.texts(4)).toEqual(["a", "b", "c", "d"]);
    },
  );

  test("a link with no address routes each message by its `to`, and by the kind that Qpid JMS annotates", async () => {
    const topic = await client.receiver("topic://relayed");
    const relay = await client.sender({ target: {} });

    await relay.send({ to: "relayed", body: "queue" });
    await relay.send({ to: "topic://relayed", body: "prefix" });
    await relay.send({
      to: "relayed",
      body: "annotation",
      message_annotations: { "x-opt-jms-dest": types.wrap_byte(1) },
    });

    expect(await topic.texts(2)).toEqual(["prefix", "annotation"]);
    expect(await client.held("relayed")).toEqual(["queue"]);
    await expect(relay.send({ body: "lost" })).rejects.toMatchObject({ condition: "amqp:invalid-field" });
  });
});

describe("dynamic nodes", () => {
  test("a dynamic source is a temporary queue that only its owner reads, and it ends with its link", async () => {
    const replies = await client.receiver({ dynamic: true });
    const other = await connect();
    const relay = await other.sender({ target: {} });
    expect(replies.address).toMatch(/^temp-queue:\/\//);

    await relay.send({ to: replies.address, body: "reply" });
    expect(await replies.texts(1)).toEqual(["reply"]);
    await expect(other.receiver(replies.address)).rejects.toMatchObject({ condition: "amqp:unauthorized-access" });

    await replies.close();
    await expect(relay.send({ to: replies.address, body: "late" })).rejects.toMatchObject({
      condition: "amqp:not-found",
    });
  });

  test("a dynamic target makes a temporary topic, as Qpid JMS asks for one", async () => {
    const creator = await client.sender({ target: { dynamic: true, capabilities: ["temporary-topic"] } });
    const { address } = creator.link.target;
    expect(address).toMatch(/^temp-topic:\/\//);
    const receivers = [await client.receiver(address), await client.receiver(address)];

    await (await connect()).send(address, "to both");

    for (const receiver of receivers) expect(await receiver.texts(1)).toEqual(["to both"]);
    await Promise.all(receivers.map((receiver) => receiver.close()));
    await creator.close();
    await expect(client.receiver(address)).rejects.toMatchObject({ condition: "amqp:not-found" });
  });
});

describe("filters", () => {
  test("a selector sees properties and headers, and leaves the rest in the queue", async () => {
    const order = (body, amount, subject) => ({ body, subject, application_properties: { amount } });
    await client.send("selected", order("small", 5, "order"), order("wanted", 500, "order"), order("refund", 500, "x"));

    const selector = filter.selector("amount > 100 AND JMSType = 'order'");
    const receiver = await client.receiver({ address: "selected", filter: selector }, { credit_window: 0 });

    expect(texts(await receiver.drain(10))).toEqual(["wanted"]);
  });

  test("filters are known by descriptor under any key, and the answer lists only those applied", async () => {
    const filters = {
      mine: types.wrap_described("a = 1", "apache.org:selector-filter:string"),
      quiet: types.wrap_described([], 0x468c00000003),
      xquery: types.wrap_described("/a", "apache.org:xquery-filter:string"),
    };
    const { link } = await client.receiver({ address: "topic://filters", filter: filters });
    expect(Object.keys(link.source.filter)).toEqual(["mine", "quiet"]);
  });

  test("a selector that does not parse refuses the link", async () => {
    const refused = client.receiver({ address: "selected", filter: filter.selector("amount >") });
    await expect(refused).rejects.toMatchObject({ condition: "amqp:invalid-field" });
  });

  test("no-local skips what the same connection sends", async () => {
    const noLocal = { "no-local": types.wrap_described([], "apache.org:no-local-filter:list") };
    const receiver = await client.receiver({ address: "topic://chat", filter: noLocal });
    await client.send("topic://chat", "own");
    await (await connect()).send("topic://chat", "theirs");
    expect(await receiver.texts(1)).toEqual(["theirs"]);
  });
});

test("a browser gets copies page by page, and its drains are answered after the end too", async () => {
  await client.send("browsed", "a", "b", "c");
  const browser = await client.receiver({ address: "browsed", distribution_mode: "copy" }, { credit_window: 0 });

  const pages = [await browser.drain(2), await browser.drain(2), await browser.drain(2)];

  expect(pages.map(texts)).toEqual([["a", "b"], ["c"], []]);
  expect(await (await client.receiver("browsed")).texts(3)).toEqual(["a", "b", "c"]);
});

describe("named subscriptions", () => {
  const durable = (topic, more = {}) => ({ address: `topic://${topic}`, durable: 2, expiry_policy: "never", ...more });

  /** Attaches with no source, as Qpid JMS does to unsubscribe. */
  async function lookUp(container_id, name) {
    const raw = await RawAmqp.connect(ports.amqp, { open: { container_id } });
    const handle = raw.writeAttach("receiver", undefined, { name });
    return { raw, handle, source: (await raw.expect("attach")).source };
  }

  test("detaching keeps a durable subscription, and closing deletes it", async () => {
    const subscriber = await connect("keeper");
    await (await subscriber.receiver(durable("kept"), { name: "sub" })).detach();
    await subscriber.close();
    await client.send("topic://kept", "while away");

    const returned = await connect("keeper");
    const resumed = await returned.receiver(durable("kept"), { name: "sub" });
    expect(await resumed.texts(1)).toEqual(["while away"]);

    await resumed.close();
    await client.send("topic://kept", "missed");
    const fresh = await returned.receiver(durable("kept"), { name: "sub" });
    await client.send("topic://kept", "marker");
    expect(await fresh.textsUntil("marker")).toEqual([]);
  });

  test("an attach with no source finds the subscription by name, and closing that link deletes it", async () => {
    const subscriber = await connect("finder");
    await subscriber.receiver(durable("found", { filter: filter.selector("a = 1") }), { name: "sub" });
    await subscriber.close();

    const { raw, handle, source } = await lookUp("finder", "sub");
    expect([source.address, source.filter["jms-selector"].value]).toEqual(["topic://found", "a = 1"]);
    raw.write("detach", { handle, closed: true });
    expect((await raw.expect("detach")).error).toBeUndefined();

    raw.writeAttach("receiver", undefined, { name: "sub" });
    expect((await raw.expect("attach")).source).toBeNull();
    expect((await raw.expect("detach")).error.condition).toBe("amqp:not-found");
  });

  test("links that share a subscription each get part of it, across connections if it is global", async () => {
    const source = { address: "shared", capabilities: ["topic", "shared", "global"] };
    const first = await (await connect()).receiver(source, { name: "workers|global-volatile1" });
    const second = await (await connect()).receiver(source, { name: "workers|global-volatile1" });
    const otherGroup = await client.receiver(source, { name: "auditors|global-volatile1" });

    await client.send("topic://shared", "a", "b", "c", "d");

    expect([...(await first.texts(2)), ...(await second.texts(2))].sort()).toEqual(["a", "b", "c", "d"]);
    expect(await otherGroup.texts(4)).toEqual(["a", "b", "c", "d"]);
  });

  test("without `global`, each container has a shared subscription of its own", async () => {
    const source = { address: "topic://scoped", capabilities: ["shared"] };
    const own = await connect();
    const pair = [
      await own.receiver(source, { name: "s|volatile1" }),
      await own.receiver(source, { name: "s|volatile2" }),
    ];
    const outsider = await client.receiver(source, { name: "s|volatile1" });

    await client.send("topic://scoped", "a", "b");

    expect([...(await pair[0].texts(1)), ...(await pair[1].texts(1))].sort()).toEqual(["a", "b"]);
    expect(await outsider.texts(2)).toEqual(["a", "b"]);
  });

  test("a shared durable subscription keeps messages for nobody, and cannot be deleted while it is in use", async () => {
    const source = durable("pooled", { capabilities: ["shared", "global"] });
    await (await client.receiver(source, { name: "pool|global" })).detach();
    await client.send("topic://pooled", "kept");
    const member = await (await connect()).receiver(source, { name: "pool|global2" });
    expect(await member.texts(1)).toEqual(["kept"]);

    const { raw, handle } = await lookUp("remover", "pool|global");
    raw.write("detach", { handle, closed: true });
    expect((await raw.expect("detach")).error.condition).toBe("amqp:resource-locked");
  });

  test("a shared durable subscription of one container is found by its bare name", async () => {
    const owner = await connect("pool-owner");
    await owner.receiver(durable("own.pool", { capabilities: ["shared"] }), { name: "pool|2" });
    await owner.close();
    expect((await lookUp("pool-owner", "pool")).source.address).toBe("topic://own.pool");
  });
});

describe("retained messages", () => {
  test("a subscriber that asks gets those that match, marked, and no other subscriber does", async () => {
    const device = await connectMqtt(ports.mqtt);
    await device.client.publishAsync("home/hall", "21", { qos: 1, retain: true });
    await client.send("topic://home.attic", {
      body: "15",
      durable: true,
      application_properties: { "ActiveMQ.Retain": true },
    });

    const plain = await client.receiver("topic://home.>");
    const asking = await client.receiver("topic://home.>?consumer.retroactive=true", { credit_window: 0 });

    const retained = [...(await asking.drain(1)), ...(await asking.drain(5))];
    expect(texts(retained).sort()).toEqual(["15", "21"]);
    for (const { message } of retained) expect(message.message_annotations["x-opt-retained"]).toBe(true);
    expect(retained.find(({ text }) => text === "21").message.application_properties["ActiveMQ.Retained"]).toBe(true);
    await client.send("topic://home.marker", "marker");
    expect(await plain.textsUntil("marker")).toEqual([]);
  });

  test("an empty body clears the value", async () => {
    const retain = (body) => ({ body, application_properties: { "ActiveMQ.Retain": "true" } });
    await client.send("topic://cleared", retain("on"), retain(""));
    const asking = await client.receiver("topic://cleared?consumer.retroactive=true", { credit_window: 0 });
    expect(await asking.drain(5)).toEqual([]);
  });
});

describe("scheduled delivery", () => {
  test.each([
    ["a delay", () => ({ message_annotations: { "x-opt-delivery-delay": 300 } })],
    ["a time", () => ({ message_annotations: { "x-opt-delivery-time": types.wrap_long(Date.now() + 300) } })],
    ["a property", () => ({ application_properties: { AMQ_SCHEDULED_DELAY: 300 } })],
  ])("%s holds a message back", async (name, schedule) => {
    const receiver = await client.receiver(`later.${name}`);
    const sentAt = Date.now();
    await client.send(`later.${name}`, { body: "later", ...schedule() });
    await receiver.next();
    expect(Date.now() - sentAt).toBeGreaterThanOrEqual(299);
  });

  test("a repeated message comes each time, without the annotations that would schedule it again", async () => {
    const message_annotations = { "x-opt-delivery-period": 20, "x-opt-delivery-repeat": 2, "x-opt-own": "kept" };
    await client.send("repeated", { body: "tick", message_annotations });

    for (const { message } of await (await client.receiver("repeated")).take(3)) {
      expect(Object.keys(message.message_annotations).sort()).toEqual(["x-opt-own", "x-opt-scheduled-job-id"]);
    }
  });

  test.each([
    [{ "x-opt-delivery-delay": "soon" }],
    [{ "x-opt-delivery-delay": -5 }],
    [{ "x-opt-delivery-cron": "never" }],
    [{ "x-opt-delivery-delay": 5, "x-opt-delivery-time": new Date(Date.now() + 3_600_000) }],
  ])("a bad schedule is rejected: %j", async (message_annotations) => {
    const sent = client.send("badly.scheduled", { body: "x", message_annotations });
    await expect(sent).rejects.toMatchObject({ condition: "amqp:invalid-field" });
  });
});

describe("from AMQP to AMQP", () => {
  // Encodings that no library would choose again: symbolic descriptors, wide forms, a decimal, a described value.
  const bare = Buffer.concat([
    hex("00 a3 14"),
    Buffer.from("amqp:properties:list"),
    hex("d0 0000000e 00000002 80 ffffffffffffffff 40"),
    hex("00 80 0000000000000074 c1 14 04 b1 00000001 61 70 00000001 a1 01 64 74 2250000f"),
    hex("00 53 77 00 a3 01 78 e0 04 02 50 01 02"),
  ]);
  const footer = hex("00 53 78 c1 05 02 a3 01 66 41");

  test("the bare message and the footer are kept byte for byte, as a dead letter too", async () => {
    const raw = await RawAmqp.connect(ports.amqp);
    const header = hex("00 53 70 c0 02 01 41");
    const deliveryAnnotations = hex("00 53 71 c1 05 02 a3 01 68 41");
    await raw.send(await raw.sender("verbatim"), Buffer.concat([header, deliveryAnnotations, bare, footer]));
    const tail = Buffer.concat([bare, footer]);

    await raw.receiver("verbatim", 1);
    const first = await raw.receive();
    expect(first.payload.subarray(-tail.length)).toEqual(tail);
    expect(first.message.delivery_annotations).toBeUndefined();

    raw.settle(first.id, rejected());
    await raw.receiver("ActiveMQ.DLQ", 1);
    const dead = await raw.receive();
    expect(dead.payload.subarray(-tail.length)).toEqual(tail);
    expect(dead.message.message_annotations["x-opt-original-destination"]).toBe("queue://verbatim");
  });

  test("the header shows the time to live that is left, and an expired message is not delivered", async () => {
    const expired = { body: "expired", absolute_expiry_time: new Date(Date.now() - 1) };
    await client.send("mortal", expired, { body: "alive", ttl: 600_000, priority: 7, durable: true });
    const sentBy = Date.now();
    const receiver = await client.receiver("mortal", { credit_window: 0 });
    const askedAt = Date.now();

    const [{ message }, ...others] = await receiver.drain(5);

    expect([message.body, message.priority, message.durable, others]).toEqual(["alive", 7, true, []]);
    expect(message.ttl).toBeLessThanOrEqual(600_000 - (askedAt - sentBy));
    expect(message.ttl).toBeGreaterThan(500_000);
  });

  test("a group stays with one receiver", async () => {
    const receivers = [await client.receiver("grouped"), await client.receiver("grouped")];
    await client.send("grouped", ...["a", "b", "b", "a"].map((group_id) => ({ group_id, body: group_id })));
    const seen = [await receivers[0].texts(2), await receivers[1].texts(2)];
    expect(seen.sort()).toEqual([
      ["a", "a"],
      ["b", "b"],
    ]);
  });
});

test("what was accepted survives kill -9, and what was confirmed as consumed does not return", async () => {
  const broker = await startBroker();
  const before = await connectAmqp(broker.ports.amqp, { container_id: "survivor" });
  const subscription = [{ address: "topic://news", durable: 1 }, { name: "sub" }];
  await (await before.receiver(...subscription)).detach();
  await before.send("jobs", "done", "pending", { body: "transient" });
  const worker = await before.receiver("jobs", { credit_window: 0, rcv_settle_mode: 1 });
  worker.link.add_credit(1);
  await new Promise((resolve) => worker.link.once("settled", resolve));
  await before.send("topic://news", "headline");

  await broker.crash();

  const after = await connectAmqp(broker.ports.amqp, { container_id: "survivor" });
  expect(await after.held("jobs")).toEqual(["pending"]);
  expect(await (await after.receiver(...subscription)).texts(1)).toEqual(["headline"]);
});
