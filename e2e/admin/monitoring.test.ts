import { beforeAll, describe, expect, test } from "vitest";
import { ADMIN, adminClient, OPERATORS, request, VIEWER } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp, ONE_AT_A_TIME, type StompClient } from "../support/stomp.ts";

const BROKER = "org.apache.activemq:type=Broker,brokerName=localhost";
const queueBean = (name: string) => `${BROKER},destinationType=Queue,destinationName=${name}`;
const sortedQueueBean = (name: string) =>
  `org.apache.activemq:brokerName=localhost,destinationName=${name},destinationType=Queue,type=Broker`;

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ config: { admin: OPERATORS } });
  stomp = await connectStomp(broker.ports.stomp);
  await stomp.sendAll("/queue/orders", ["a", "b", "c", "d"]);
  const messages = await stomp.subscribe("/queue/orders", ONE_AT_A_TIME);
  await (await messages.next()).ack();
  await messages.next();
});

describe("Jolokia", () => {
  const get = async (path: string, login = VIEWER) =>
    JSON.parse((await request(broker.ports.admin, `/api/jolokia/${path}`, { login })).text);
  const post = async (body: object, login = VIEWER) =>
    JSON.parse((await request(broker.ports.admin, "/api/jolokia/", { login, body: JSON.stringify(body) })).text);

  test("reads one attribute, several or all", async () => {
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
      Slave: false,
      Queues: [{ objectName: sortedQueueBean("orders") }],
    });
    expect((await get(`read/${BROKER},service=Health/CurrentStatus`)).value).toBe("Good");
    expect((await get(`read/${BROKER}/Queues/0/objectName`)).value).toBe(sortedQueueBean("orders"));
  });

  test("searches and reads by pattern, and answers in bulk", async () => {
    const mbean = "org.apache.activemq:type=Broker,brokerName=*,destinationType=Queue,destinationName=or*s";
    const answers = await post([
      { type: "search", mbean: "*:destinationName=order?,*" },
      { type: "READ", mbean, attribute: ["InFlightCount"] },
      { type: "version" },
      "nonsense",
    ]);
    expect(answers).toMatchObject([
      { value: [sortedQueueBean("orders")] },
      { value: { [sortedQueueBean("orders")]: { InFlightCount: 1 } } },
      { value: { info: { product: "FerryMQ" } } },
      { status: 400 },
    ]);
  });

  test("reads a topic", async () => {
    await stomp.subscribe("/topic/prices");
    await stomp.send("/topic/prices", "x");
    const { value } = await get(`read/${BROKER},destinationType=Topic,destinationName=prices`);
    expect(value).toMatchObject({ ConsumerCount: 1, EnqueueCount: 1, DequeueCount: 1 });
  });

  test("spells odd names as ActiveMQ does", async () => {
    await stomp.send("/queue/a/b:c=d", "x");
    expect((await get(`read/${queueBean("a!/b_c&amp;d")}/Name`)).value).toBe("a/b:c=d");
  });

  test.each([
    [`read/${queueBean("absent")}/QueueSize`, 404, "InstanceNotFoundException"],
    [`read/${BROKER}/constructor`, 404, "AttributeNotFoundException"],
    ["read/nonsense", 400, "MalformedObjectNameException"],
    [`write/${BROKER}/MemoryLimit/1`, 400, "UnsupportedOperationException"],
  ])("%s fails as Jolokia would", async (path, status, type) => {
    expect(await get(path)).toMatchObject({ status, error_type: expect.stringContaining(type) });
  });

  test("purge is the only operation, for an admin, by POST, on one queue", async () => {
    await stomp.send("/queue/stale", "x");
    const purge = { type: "exec", mbean: queueBean("stale"), operation: "purge()" };
    const size = async () => (await get(`read/${queueBean("stale")}/QueueSize`)).value;
    const refused = [
      await get(`exec/${queueBean("stale")}/purge`, ADMIN),
      await post(purge),
      await post({ ...purge, mbean: queueBean("*") }, ADMIN),
      await post({ type: "exec", mbean: BROKER, operation: "addNetworkConnector", arguments: ["x"] }, ADMIN),
    ];
    expect(refused.map(({ status }) => status)).toEqual([405, 403, 404, 400]);
    expect(await size()).toBe(1);

    expect(await post(purge, ADMIN)).toMatchObject({ status: 200, value: null });
    expect(await size()).toBe(0);
    await broker.waitForLog((line) => line.operation === "purge" && line.user === ADMIN.user);
  });
});

describe("metrics", () => {
  const scrape = async () => (await request(broker.ports.admin, "/metrics", { login: VIEWER })).text.split("\n");

  test("have the broker's and each queue's figures, and a name cannot forge a line", async () => {
    await adminClient(broker, ADMIN).call("send", { destination: 'x"} 1\nforged 1' });
    expect(await scrape()).toEqual(
      expect.arrayContaining([
        "ferrymq_ready 1",
        'ferrymq_connections{protocol="stomp"} 1',
        'ferrymq_queue_waiting_messages{queue="orders"} 2',
        "# TYPE ferrymq_queue_enqueued_messages_total counter",
        'ferrymq_queue_enqueued_messages_total{queue="orders"} 4',
        'ferrymq_queue_waiting_messages{queue="x\\"} 1\\nforged 1"} 1',
      ]),
    );
  });

  test("only the thousand deepest queues have series", async () => {
    const names = Array.from({ length: 1010 }, (_, index) => `/queue/many.${index}`);
    await stomp.send(names.join(","), "x");
    const lines = await scrape();
    expect(lines.filter((line) => line.startsWith("ferrymq_queue_waiting_messages{"))).toHaveLength(1000);
    expect(lines).toContain('ferrymq_queue_waiting_messages{queue="orders"} 2');
    const { total } = await adminClient(broker, VIEWER).call("listQueues", {});
    expect(lines).toContain(`ferrymq_queues_without_series ${total - 1000}`);
  });
});
