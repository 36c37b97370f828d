import { beforeAll, describe, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { ADMIN, OPERATORS, request, VIEWER } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectorTo, untilLinked } from "../support/network.ts";
import { connectStomp, INDIVIDUAL, ONE_AT_A_TIME, PERSISTENT, type StompClient } from "../support/stomp.ts";

const BROKER = "org.apache.activemq:type=Broker,brokerName=localhost";
const queueBean = (name: string) => `${BROKER},destinationType=Queue,destinationName=${name}`;
const topicBean = (name: string) => `${BROKER},destinationType=Topic,destinationName=${name}`;
const sortedQueueBean = (name: string) =>
  `org.apache.activemq:brokerName=localhost,destinationName=${name},destinationType=Queue,type=Broker`;

let broker: BrokerProcess;
let stomp: StompClient;

const get = async (path: string, login = VIEWER, headers = {}) =>
  JSON.parse((await request(broker.ports.admin, `/api/jolokia/${path}`, { login, headers })).text);
const post = async (body: object, login = VIEWER, { ports } = broker) =>
  JSON.parse((await request(ports.admin, "/api/jolokia/", { login, body: JSON.stringify(body) })).text);
const read = async (mbean: string, attribute?: string | string[]) =>
  (await post({ type: "read", mbean, attribute })).value;
const exec = (mbean: string, operation: string, ...args) =>
  post({ type: "exec", mbean, operation, arguments: args }, ADMIN);
const page = (name: string) => request(broker.ports.admin, `/admin/xml/${name}.jsp`, { login: VIEWER });

/** A durable subscriber that has taken one of three messages, and holds another. */
async function subscribeDurably(topic: string, clientId: string) {
  const client = await connectStomp(broker.ports.stomp, { "client-id": clientId });
  const headers = { ...ONE_AT_A_TIME, "activemq.subscriptionName": "audit", selector: "JMSPriority < 9" };
  const messages = await client.subscribe(`/topic/${topic}`, headers);
  await stomp.sendAll(`/topic/${topic}`, ["a", "b", "c"], PERSISTENT);
  await (await messages.next()).ack();
  await messages.next();
  return client;
}

beforeAll(async () => {
  const destinationPolicy = [{ queue: "narrow", memoryLimit: "10kb", vmQueueCursor: true }];
  broker = await startBroker({ config: { admin: OPERATORS, destinationPolicy } });
  stomp = await connectStomp(broker.ports.stomp, { "client-id": "worker" });
  await stomp.sendAll("/queue/orders", ["a", "b", "c", "d".repeat(101)]);
  const messages = await stomp.subscribe("/queue/orders", ONE_AT_A_TIME);
  await (await messages.next()).ack();
  await messages.next();
});

describe("reading", () => {
  test("one attribute, several or all", async () => {
    expect(await get(`read/${queueBean("orders")}/QueueSize`)).toMatchObject({
      request: { type: "read", attribute: "QueueSize" },
      value: 3,
      status: 200,
    });
    expect((await get(`read/${sortedQueueBean("orders")}/EnqueueCount,DequeueCount,ConsumerCount`)).value).toEqual({
      EnqueueCount: 4,
      DequeueCount: 1,
      ConsumerCount: 1,
    });
    expect((await get(`read/${BROKER}`)).value).toMatchObject({
      MemoryPercentUsage: 0,
      StorePercentUsage: 0,
      TotalMessageCount: 3,
      TotalConnectionsCount: 1,
      Uptime: expect.stringMatching(/^\d+\.\d{3} seconds$/),
      Slave: false,
      Persistent: true,
      Queues: [{ objectName: sortedQueueBean("orders") }],
      TransportConnectors: { stomp: `stomp://127.0.0.1:${broker.ports.stomp}` },
    });
    expect((await get(`read/${BROKER},service=Health/CurrentStatus`)).value).toBe("Good");
    expect((await get(`exec/${BROKER},service=Health/healthStatus`)).value).toBe("Good");
    expect((await get(`read/${BROKER}/Queues/0/objectName`)).value).toBe(sortedQueueBean("orders"));
  });

  test("by pattern, and in bulk", async () => {
    const mbean = "org.apache.activemq:type=Broker,brokerName=*,destinationType=Queue,destinationName=or*s";
    const answers = await post([
      { type: "search", mbean: "*:destinationName=order?,*" },
      { type: "READ", mbean, attribute: ["InFlightCount"] },
      { type: "version" },
      "nonsense",
    ]);
    expect(answers).toMatchObject([
      { value: [sortedQueueBean("orders"), expect.stringContaining("endpoint=Consumer")] },
      { value: { [sortedQueueBean("orders")]: { InFlightCount: 1 } } },
      { value: { info: { product: "FerryMQ" } } },
      { status: 400 },
    ]);
  });

  test("a queue's dispatches, waits and sizes are counted", async () => {
    const queue = await read(queueBean("orders"));
    expect(queue).toMatchObject({ DispatchCount: 2, ForwardCount: 0, BlockedSends: 0, DLQ: false, MaxPageSize: null });
    expect([queue.MaxMessageSize, queue.AverageMessageSize]).toEqual(
      [100, 25].map((more) => queue.MinMessageSize + more),
    );

    await stomp.send("/queue/slow", "x");
    const sentBy = Date.now();
    await expectSoon(() => Date.now()).toBeGreaterThan(sentBy + 20);
    await (await stomp.subscribe("/queue/slow")).next();
    const waits = await read(queueBean("slow"), ["MinEnqueueTime", "AverageEnqueueTime", "MaxEnqueueTime"]);
    expect(Math.min(...Object.values(waits))).toBeGreaterThanOrEqual(15);
  });

  test("an expired message counts though it becomes a dead letter", async () => {
    await stomp.send("/queue/late", "x", { ...PERSISTENT, expires: 1 });
    expect(await read(queueBean("late"), "ExpiredCount")).toBe(1);
    expect(await read(queueBean("ActiveMQ.DLQ"), ["DLQ", "QueueSize"])).toEqual({ DLQ: true, QueueSize: 1 });
  });

  test("a queue that holds its producers shows that", async () => {
    const producer = await connectStomp(broker.ports.stomp);
    const sent = producer.sendAll("/queue/narrow", ["x".repeat(11_000), "held"]);
    await expectSoon(() => read(queueBean("narrow"))).toMatchObject({ MemoryLimit: 10_240, CursorFull: true });
    await stomp.subscribe("/queue/narrow");
    await sent;
    expect(await read(queueBean("narrow"), "BlockedSends")).toBe(1);
  });

  test("a topic", async () => {
    await stomp.subscribe("/topic/prices", INDIVIDUAL);
    await stomp.send("/topic/prices", "x");
    expect(await read(topicBean("prices"))).toMatchObject({
      ConsumerCount: 1,
      EnqueueCount: 1,
      DequeueCount: 1,
      InFlightCount: 1,
    });
  });

  const TRAFFIC =
    "QueueSize EnqueueCount DequeueCount DispatchCount InFlightCount ExpiredCount ConsumerCount ProducerCount";
  const OF_DESTINATIONS = `${TRAFFIC} AverageEnqueueTime MinEnqueueTime MaxEnqueueTime AverageMessageSize MemoryPercentUsage`;
  test.each([
    [queueBean("orders"), `${OF_DESTINATIONS} MemoryLimit ForwardCount CursorPercentUsage AverageBlockedTime`],
    [topicBean("prices"), `${OF_DESTINATIONS} MemoryLimit`],
    [BROKER, "TotalConsumerCount TotalProducerCount TotalEnqueueCount TotalDequeueCount JobSchedulerStorePercentUsage"],
    ["java.lang:type=Runtime", "Uptime StartTime"],
    ["java.lang:type=OperatingSystem", "ProcessCpuLoad SystemCpuLoad SystemLoadAverage"],
  ])("%s has a number for all that the common checks read", async (mbean, names) => {
    const attributes = names.split(" ");
    expect(await read(mbean, attributes)).toEqual(
      Object.fromEntries(attributes.map((name) => [name, expect.any(Number)])),
    );
  });

  test("the process's memory", async () => {
    const { used, committed, max } = await read("java.lang:type=Memory", "HeapMemoryUsage");
    expect([used > 1e6, committed >= used, max > committed]).toEqual([true, true, true]);
    expect((await get("read/java.lang:type=Memory/NonHeapMemoryUsage/used")).value).toBeGreaterThan(1e6);
  });

  test("with ignoreErrors, a missing attribute does not fail the others", async () => {
    expect((await get(`read/${queueBean("orders")}/QueueSize,Other?ignoreErrors=true`)).value).toEqual({
      QueueSize: 3,
      Other: expect.stringMatching(/^ERROR: /),
    });
  });

  test("a search for a name that no destination can have finds nothing", async () => {
    const searches = ["", "a.".repeat(300)].map((name) => ({ type: "search", mbean: `*:destinationName=${name},*` }));
    expect(await post(searches)).toMatchObject([{ value: [] }, { value: [] }]);
  });

  test("odd names are spelt as ActiveMQ does", async () => {
    await stomp.send("/queue/a/b:c=d", "x");
    expect((await get(`read/${queueBean("a!/b_c&amp;d")}/Name`)).value).toBe("a/b:c=d");
  });

  test.each([
    [`read/${queueBean("absent")}/QueueSize`, 404, "InstanceNotFoundException"],
    [`read/${BROKER}/constructor`, 404, "AttributeNotFoundException"],
    [`read/${queueBean("*")}/constructor`, 404, "AttributeNotFoundException"],
    ["read/nonsense", 400, "MalformedObjectNameException"],
    [`write/${BROKER}/MemoryLimit/1`, 400, "UnsupportedOperationException"],
  ])("%s fails as Jolokia would", async (path, status, type) => {
    expect(await get(path)).toMatchObject({ status, error_type: expect.stringContaining(type) });
  });
});

describe("list", () => {
  test("names every bean that a search finds, each with just the attributes that it has", async () => {
    const { value } = await get("list");
    const listed = Object.entries(value).flatMap(([domain, beans]) =>
      Object.entries(beans).map(([keys, { attr }]) => [`${domain}:${keys}`, Object.keys(attr)]),
    );
    const all = Object.entries(await read("*:*")).map(([name, attributes]) => [name, Object.keys(attributes)]);
    expect(listed).toEqual(all);
  });

  test("follows a path, and stops at a depth", async () => {
    const path = `list/${queueBean("orders").replace(":", "/")}`;
    expect((await get(`${path}/attr/QueueSize`)).value).toMatchObject({ type: "long", rw: false });
    expect((await get(`${path}/op`)).value).toMatchObject({
      purge: { args: [], ret: "void" },
      browse: [{ args: [] }, { args: [{ name: "selector", type: "java.lang.String" }] }],
    });
    expect((await get("list?maxDepth=1")).value).toEqual({ "org.apache.activemq": 1, "java.lang": 1 });
    const { value } = await post({ type: "list", path: "java.lang", config: { maxDepth: 1 } });
    expect(value).toMatchObject({ "type=Memory": 1 });
  });
});

describe("subscriptions", () => {
  test("a queue names its consumers", async () => {
    const [{ objectName }] = await read(queueBean("orders"), "Subscriptions");
    expect(await read(BROKER, "QueueSubscribers")).toContainEqual({ objectName });
    expect(await read(objectName)).toMatchObject({
      ClientId: "worker",
      DestinationName: "orders",
      Active: true,
      PrefetchSize: 1,
      DispatchedQueueSize: 1,
      DispatchedCounter: 2,
      DequeueCounter: 1,
    });
  });

  test("a durable subscription has one name, online and offline, until it is destroyed", async () => {
    const client = await subscribeDurably("ledger", "books");
    const mbean = `${topicBean("ledger")},endpoint=Consumer,clientId=books,consumerId=Durable(books_audit)`;
    const [name] = await read(topicBean("ledger"), "Subscriptions");
    const lists = () => read(BROKER, ["DurableTopicSubscribers", "InactiveDurableTopicSubscribers"]);
    expect(await lists()).toEqual({ DurableTopicSubscribers: [name], InactiveDurableTopicSubscribers: [] });
    expect(await read(mbean)).toMatchObject({
      ...{ Active: true, Durable: true, SubscriptionName: "audit", Selector: "JMSPriority < 9" },
      ...{ PendingQueueSize: 1, DispatchedQueueSize: 1, EnqueueCounter: 3, DispatchedCounter: 2, DequeueCounter: 1 },
    });

    await client.disconnect();
    expect(await lists()).toEqual({ DurableTopicSubscribers: [], InactiveDurableTopicSubscribers: [name] });
    expect(await read(name.objectName)).toMatchObject({ Active: false, PendingQueueSize: 2 });
    expect((await exec(mbean, "browse")).value).toMatchObject([{ Text: "b" }, { Text: "c" }]);
    expect((await exec(BROKER, "destroyDurableSubscriber", "books", "audit")).status).toBe(200);
    expect(await read(topicBean("ledger"), "Subscriptions")).toEqual([]);
  });

  test("a device's session has a bean for each filter, wildcards too", async () => {
    const { client } = await connectMqtt(broker.ports.mqtt, { clientId: "pump-7", clean: false });
    await client.subscribeAsync(["plant/+/level", "plant/alarm"], { qos: 1 });
    const { value: names } = await post({ type: "search", mbean: "*:clientId=pump-7,*" });
    const destinations = await Promise.all(names.map((name) => read(name, "DestinationName")));
    expect(destinations).toEqual(["plant.*.level", "plant.alarm"]);

    await (await connectMqtt(broker.ports.mqtt, { clientId: "visitor" })).client.subscribeAsync("plant/alarm");
    expect(Object.values(await read(`${topicBean("plant.alarm")},*`, ["ClientId", "Durable"]))).toEqual([
      { ClientId: "pump-7", Durable: true },
      { ClientId: "visitor", Durable: false },
    ]);
  });
});

test("a network connector has a bean, and so has its link while that is up", async () => {
  const networkConnectors = [connectorTo(broker.ports.openwire, { name: "uplink", duplex: true, networkTTL: 2 })];
  const edge = await startBroker({ config: { brokerName: "edge", admin: OPERATORS, networkConnectors } });
  await untilLinked(edge);
  const readAt = async (where, pattern) =>
    Object.values((await post({ type: "read", mbean: `org.apache.activemq:${pattern},*` }, VIEWER, where)).value ?? {});
  const messages = await stomp.subscribe("/queue/far");
  await (await connectStomp(edge.ports.stomp)).sendAll("/queue/far", ["a", "b"]);
  await messages.take(2);

  await expectSoon(() => readAt(edge, "connector=networkConnectors,networkConnectorName=uplink")).toMatchObject([
    { Name: "uplink", Duplex: true, MessageTTL: 2 },
    { RemoteBrokerName: "localhost", CreatedByDuplex: false, EnqueueCounter: 2, DequeueCounter: 2, ReceivedCounter: 0 },
  ]);
  expect(await readAt(edge, "destinationName=far")).toContainEqual(expect.objectContaining({ ForwardCount: 2 }));
  expect(await readAt(broker, "networkBridge=*")).toMatchObject([
    { RemoteBrokerName: "edge", CreatedByDuplex: true, ReceivedCounter: 2 },
  ]);

  await edge.kill();
  await expectSoon(() => readAt(broker, "networkBridge=*")).toEqual([]);
});

describe("operations", () => {
  const fill = async (queue: string) => {
    for (const colour of ["red", "blue", "red", "red"]) await stomp.send(`/queue/${queue}`, colour, { colour });
    return queueBean(queue);
  };

  test("a change is for an admin, on one bean, and never by a bare GET", async () => {
    await stomp.send("/queue/stale", "x");
    const purge = { type: "exec", mbean: queueBean("stale"), operation: "purge()" };
    const refused = [
      await get(`exec/${queueBean("stale")}/purge`, ADMIN),
      await post(purge),
      await post({ ...purge, mbean: queueBean("*") }, ADMIN),
      await exec(BROKER, "addNetworkConnector", "x"),
      await exec(queueBean("stale"), "constructor"),
      await exec(queueBean("stale"), "removeMatchingMessages"),
      await exec(queueBean("stale"), "removeMatchingMessages", "", "many"),
      await exec(queueBean("stale"), "removeMatchingMessages", "colour ="),
    ];
    expect(refused.map(({ status }) => status)).toEqual([405, 403, 404, 400, 400, 400, 400, 400]);
    expect(await read(queueBean("stale"), "QueueSize")).toBe(1);

    expect(await post(purge, ADMIN)).toMatchObject({ status: 200, value: null });
    expect(await read(queueBean("stale"), "QueueSize")).toBe(0);
    await broker.waitForLog((line) => line.operation === "purge" && line.user === ADMIN.user);
  });

  test("a viewer may run no operation of the broker or of a queue", async () => {
    for (const mbean of [BROKER, queueBean("orders")]) {
      const operations = Object.keys((await get(`list/${mbean.replace(":", "/")}/op`)).value);
      const answers = await post(operations.map((operation) => ({ type: "exec", mbean, operation })));
      expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([403]));
    }
  });

  test("a script's GET, which has an Origin, may make a change", async () => {
    const mbean = await fill("scripted");
    const path = `exec/${mbean}/moveMatchingMessagesTo(java.lang.String,java.lang.String,int)/%22%22/else!/where/3`;
    expect(await get(path, ADMIN, { origin: "localhost" })).toMatchObject({ status: 200, value: 3 });
    expect(await stomp.held("/queue/else/where")).toEqual(["red", "blue", "red"]);
  });

  test("browse shows messages as ActiveMQ does, 400 at most", async () => {
    await stomp.send("/queue/shown", "hello", { ...PERSISTENT, colour: "red", "correlation-id": "c", timestamp: 1500 });
    await stomp.send("/queue/shown", Buffer.of(1, 255));
    const { value: messages } = await exec(queueBean("shown"), "browse()");
    expect(messages).toMatchObject([
      {
        ...{ Text: "hello", JMSCorrelationID: "c", JMSDeliveryMode: "PERSISTENT", JMSDestination: "queue://shown" },
        ...{
          JMSTimestamp: "1970-01-01T00:00:01Z",
          StringProperties: { colour: "red" },
          PropertiesText: "{colour=red}",
        },
      },
      { BodyLength: 2, BodyPreview: [1, -1] },
    ]);
    expect((await exec(queueBean("shown"), "browse(java.lang.String)", "colour = 'red'")).value).toEqual([messages[0]]);
    expect((await exec(queueBean("shown"), "getMessage", messages[1].JMSMessageID)).value).toEqual(messages[1]);

    await stomp.sendAll("/queue/shown", Array(400).fill("more"));
    expect((await exec(queueBean("shown"), "browse")).value).toHaveLength(400);
  });

  test("messages are moved and removed by selector, up to a maximum, or by id", async () => {
    const mbean = await fill("mixed");
    expect((await exec(mbean, "moveMatchingMessagesTo", "colour = 'blue'", "blues")).value).toBe(1);
    expect((await exec(mbean, "removeMatchingMessages", "colour = 'red'", 1)).value).toBe(1);
    const [first, second] = (await exec(mbean, "browse")).value.map(({ JMSMessageID }) => JMSMessageID);
    expect((await exec(mbean, "removeMessage", "x' OR colour = 'red")).value).toBe(false);
    expect((await exec(mbean, "removeMessage", first)).value).toBe(true);
    expect((await exec(mbean, "moveMessageTo", second, "blues")).value).toBe(true);
    expect([await stomp.held("/queue/mixed"), await stomp.held("/queue/blues")]).toEqual([[], ["blue", "red"]]);
  });

  test("dead letters are sent back", async () => {
    await exec(queueBean("ActiveMQ.DLQ"), "purge");
    const messages = await stomp.subscribe("/queue/failing", INDIVIDUAL);
    await stomp.sendAll("/queue/failing", ["a", "b", "c"], PERSISTENT);
    for (const message of await messages.take(3)) await message.nack();
    const [first] = (await exec(queueBean("ActiveMQ.DLQ"), "browse")).value;
    expect(first).toMatchObject({
      OriginalDestination: "queue://failing",
      StringProperties: { dlqDeliveryFailureCause: expect.any(String) },
    });

    expect((await exec(queueBean("ActiveMQ.DLQ"), "retryMessage", first.JMSMessageID)).value).toBe(true);
    expect((await exec(queueBean("ActiveMQ.DLQ"), "retryMessages")).value).toBe(2);
    expect((await messages.take(3)).map(({ text }) => text)).toEqual(["a", "b", "c"]);
  });

  test("a queue is paused and resumed", async () => {
    const mbean = await fill("paused");
    await exec(mbean, "pause");
    const messages = await stomp.subscribe("/queue/paused");
    expect(await read(mbean, ["Paused", "DispatchCount"])).toEqual({ Paused: true, DispatchCount: 0 });
    await exec(mbean, "resume");
    expect(await messages.take(4)).toHaveLength(4);
  });

  test.each([
    ["Queue", queueBean],
    ["Topic", topicBean],
  ])("add%s and its remove, seen within one bulk request", async (type, beanOf) => {
    const change = (verb) => ({ type: "exec", mbean: BROKER, operation: `${verb}${type}`, arguments: ["made"] });
    const look = { type: "read", mbean: beanOf("made"), attribute: "Name" };
    const answers = await post([look, change("add"), look, change("remove"), look, change("remove")], ADMIN);
    expect(answers.map(({ status }) => status)).toEqual([404, 200, 200, 200, 404, 200]);
  });

  test("a queue that has a consumer is not removed", async () => {
    expect((await exec(BROKER, "removeQueue", "orders")).status).toBe(409);
  });

  test("a topic's browse shows its retained message", async () => {
    const { client } = await connectMqtt(broker.ports.mqtt);
    await client.publishAsync("kept", "on", { qos: 1, retain: true });
    expect((await exec(topicBean("kept"), "browse")).value).toMatchObject([{ JMSDestination: "topic://kept" }]);
  });
});

describe("the XML pages", () => {
  const flat = async (name: string) => (await page(name)).text.replace(/\s*\n\s*/g, " ");

  test("need a viewer's login", async () => {
    expect((await page("queues")).headers["content-type"]).toBe("text/xml; charset=utf-8");
    expect(await request(broker.ports.admin, "/admin/xml/queues.jsp")).toMatchObject({
      status: 401,
      headers: { "www-authenticate": expect.stringContaining("Basic") },
    });
  });

  test("list queues and topics, but not temporary ones", async () => {
    await stomp.subscribe("/temp-queue/replies");
    await stomp.send("/topic/listed", "x");
    const queues = await flat("queues");
    expect(queues).toMatch(/^<queues> .* <\/queues> $/);
    expect(queues).toContain(
      '<queue name="orders"> <stats size="3" consumerCount="1" enqueueCount="4" dequeueCount="1"/>',
    );
    expect(queues.match(/<queue /g)).toHaveLength((await read(BROKER, "Queues")).length);
    expect(await flat("topics")).toContain(
      '<topic name="listed "> <stats size="0" consumerCount="0" enqueueCount="1" dequeueCount="0"/>',
    );
  });

  test("list durable subscribers, online and offline", async () => {
    const client = await subscribeDurably("news", "reader");
    const entry = (connectionId, active) =>
      `clientId="reader" subscriptionName="audit" connectionId="${connectionId}" destinationName="news" ` +
      `selector="JMSPriority &lt; 9" active="${active}"> <stats pendingQueueSize=`;
    expect(await flat("subscribers")).toContain(
      `${entry(client.connected.session, "yes")}"1" dispatchedQueueSize="1" dispatchedCounter="2" enqueueCounter="3" dequeueCounter="1"/>`,
    );
    await client.disconnect();
    expect(await flat("subscribers")).toContain(`${entry("NOTSET", "no")}"2" dispatchedQueueSize="0"`);
    expect(await flat("subscribers")).not.toContain('clientId="worker"');
  });

  test("no name can break a page", async () => {
    await stomp.send('/queue/x"/<y&\x01\né😀', "x");
    expect((await page("queues")).text).toContain('<queue name="x&#34;/&lt;y&amp;\ufffd&#10;é😀">');
  });
});

describe("the Origin that a script makes up", () => {
  const BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
  const statusWith = async (headers, login?) =>
    (
      await request(broker.ports.admin, "/api/jolokia/version", {
        login,
        headers: { host: "mq.example:8161", ...headers },
      })
    ).status;

  test.each([
    { origin: "localhost" },
    { origin: "http://localhost" },
    { origin: "http://localhost:8161" },
    { origin: "http://127.0.0.1" },
    { origin: "http://mq.example" },
    { referer: "http://localhost/" },
  ])("%j works from another machine, with a valid login", async (headers) => {
    expect([await statusWith(headers, VIEWER), await statusWith(headers)]).toEqual([200, 401]);
  });

  test.each([
    { origin: "http://localhost", "user-agent": BROWSER },
    { origin: "http://localhost", "sec-fetch-site": "cross-site" },
    { origin: "http://localhost:3000" },
    { origin: "http://localhost.elsewhere.example" },
    { origin: "null" },
  ])("a page with %j stays out, even with a login that its browser remembers", async (headers) => {
    expect(await statusWith(headers, ADMIN)).toBe(403);
  });
});
