import type { AdminClient } from "@ferrymq/admin/api";
import { beforeAll, describe, expect, test } from "vitest";
import { adminClient } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, type StompClient } from "../support/stomp.ts";

let broker: BrokerProcess;
let admin: AdminClient;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true });
  admin = adminClient(broker);
  stomp = await connectStomp(broker.ports.stomp);
});

const asProperties = (headers) => Object.entries(headers).map(([name, value]) => ({ name, value }));

describe("names", () => {
  test.each(["/queue/orders.eu", "$queue/orders/eu", "queue://orders.eu"])(
    "%s is the queue orders.eu",
    async (name) => {
      expect(await admin.call("send", { destination: name, body: name })).toMatchObject({
        destination: "queue://orders.eu",
      });
      expect((await admin.call("why", { destination: name })).destination).toBe("queue://orders.eu");
      expect((await admin.call("browse", { queue: name })).items[0].body.data).toBe(name);
      expect((await admin.call("purge", { queue: name, waitMs: 20_000 })).count).toBe(1);
      expect((await admin.call("listQueues", { search: name })).items).toMatchObject([{ name: "orders.eu" }]);
    },
  );

  test("a name with slashes reaches whichever side uses it", async () => {
    const { client, messages } = await connectMqtt(broker.ports.mqtt);
    await client.subscribeAsync("dev/pump-7/cmd");
    for (const destination of ["dev/pump-7/cmd", "topic://dev/pump-7/cmd", "/topic/dev.pump-7.cmd"]) {
      expect(await admin.call("send", { destination, body: destination })).not.toHaveProperty("warning");
      expect((await messages.next()).text).toBe(destination);
    }
    for (const [stompName, destination] of [
      ["/topic/chat/room", "topic://chat/room"],
      ["/queue/jobs/night", "jobs/night"],
    ]) {
      const inbox = await stomp.subscribe(stompName);
      await admin.call("send", { destination, body: "hello" });
      expect((await inbox.next()).text).toBe("hello");
    }
  });

  test("a bare name with slashes that only a wildcard reads is ambiguous, and a send that nobody reads says so", async () => {
    const { client, messages } = await connectMqtt(broker.ports.mqtt);
    await client.subscribeAsync("fleet/#");
    await expect(admin.call("send", { destination: "fleet/a" })).rejects.toThrow("queue://fleet/a or topic://fleet.a");
    await admin.call("send", { destination: "topic://fleet/a", body: "go" });
    expect(await messages.next()).toMatchObject({ topic: "fleet/a", text: "go" });

    const warningFor = async (destination) => (await admin.call("send", { destination })).warning;
    expect(await warningFor("topic://felet.a")).toBe("Nobody subscribes to this topic");
    expect([await warningFor("odrers"), await warningFor("odrers")]).toEqual([
      expect.stringContaining("new"),
      undefined,
    ]);
  });

  test("what deletes does not guess between two meanings, nor take the other when one is gone", async () => {
    for (const destination of ["/topic/twin.a", "/topic/twin/a"]) {
      await admin.call("send", { destination, body: "x", retain: true });
    }
    await expect(admin.call("clearRetained", { topic: "twin/a" })).rejects.toThrow("may mean");
    await admin.call("clearRetained", { topic: "topic://twin/a" });
    await admin.call("deleteDestination", { destination: "topic://twin/a" });

    await expect(admin.call("clearRetained", { topic: "topic://twin/a" })).rejects.toMatchObject({ status: 404 });
    await expect(admin.call("deleteDestination", { destination: "topic://twin/a" })).rejects.toMatchObject({
      status: 404,
    });
    expect((await admin.call("listRetained", { search: "twin" })).items).toMatchObject([
      { destination: "topic://twin.a" },
    ]);
  });

  test("creating says whether it was there already", async () => {
    const create = () => admin.call("createDestination", { destination: "$queue/made/once" });
    expect([await create(), await create()]).toEqual([
      { destination: "queue://made.once", created: true },
      { destination: "queue://made.once", created: false },
    ]);
  });
});

describe("headers that are given as properties", () => {
  test("set the group, priority and the like", async () => {
    const headers = { JMSXGroupID: "g", JMSPriority: "7", JMSType: "t", JMSDeliveryMode: "non-persistent", n: 1 };
    await stomp.subscribe("/queue/headed", { selector: "FALSE" });
    await admin.call("send", { destination: "headed", properties: asProperties(headers) });
    expect((await admin.call("browse", { queue: "headed" })).items).toMatchObject([
      { groupId: "g", priority: 7, type: "t", persistent: false, properties: [{ name: "n" }] },
    ]);
  });

  test("retain, and repeat", async () => {
    await admin.call("send", {
      destination: "door/back",
      body: "shut",
      properties: asProperties({ "ActiveMQ.Retain": "true" }),
    });
    expect((await admin.call("listRetained", { topic: "door/#" })).items).toMatchObject([
      { destination: "topic://door.back" },
    ]);

    const inbox = await stomp.subscribe("/queue/repeated");
    const properties = asProperties({ AMQ_SCHEDULED_DELAY: 1, AMQ_SCHEDULED_PERIOD: "1", AMQ_SCHEDULED_REPEAT: "2" });
    expect(await admin.call("send", { destination: "repeated", body: "r", properties })).toMatchObject({
      scheduled: true,
    });
    expect(await inbox.texts(3)).toEqual(["r", "r", "r"]);
  });
});

test.each(["/9gA", "_9gA", "/9\r\ngA\n"])("%j is Base64", async (body) => {
  await admin.call("send", { destination: "bytes", body, encoding: "base64" });
  expect((await admin.call("receive", { queue: "bytes" })).message.body.data).toBe("/9gA");
});

test.each([
  [{ body: "aGVsbG8hZ", encoding: "base64" }, "The body is not Base64, or a part of it is missing"],
  [{ body: "aGk=aGk=", encoding: "base64" }, "The body is not Base64, or a part of it is missing"],
  [
    { properties: Array(2).fill({ name: "a", value: 1 }) },
    "Two properties have the name a; a message can hold only one",
  ],
  [
    { properties: asProperties({ AMQ_SCHEDULED_DELAY: "5s" }) },
    "AMQ_SCHEDULED_DELAY must be a whole number of 0 or more",
  ],
  [{ properties: asProperties({ "ActiveMQ.Retain": "yes" }) }, "ActiveMQ.Retain must be true or false"],
  [{ properties: asProperties({ JMSXGroupID: "a" }), groupId: "b" }, "JMSXGroupID is given twice, as b and a"],
  [{ properties: [{ name: "", value: 1 }] }, 'The "name" of item 1 of "properties" must not be empty'],
  [{ count: 10_001 }, 'The "count" may be at most 10,000'],
  [{ priority: "high" }, 'The "priority" must be a whole number'],
  [{ encoding: "hex" }, 'The "encoding" must be utf8 or base64'],
  [{ destination: undefined }, 'The "destination" is missing'],
  [{ colour: "red" }, 'The request takes no "colour"'],
])("a send with %j is refused in plain words", async (input, message) => {
  await expect(admin.call("send", { destination: "refused", ...input })).rejects.toMatchObject({
    status: 400,
    message,
  });
  expect((await admin.call("listQueues", { search: "refused" })).total).toBe(0);
});
