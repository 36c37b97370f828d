import type { AdminClient } from "@ferrymq/admin/api";
import { beforeAll, describe, expect, test } from "vitest";
import { until } from "../../test-support/waiting.ts";
import { adminClient, operate, request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp, DURABLE, type StompClient } from "../support/stomp.ts";

const destinationPolicy = [
  { topic: "devices.>", history: { maxAge: "7d", maxBytes: "20mb" } },
  { topic: "own.>", history: { maxMessages: 3, perTopic: true } },
  { queue: "small", storeLimit: "4kb" },
];

let broker: BrokerProcess;
let admin: AdminClient;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true, config: { destinationPolicy } });
  admin = adminClient(broker);
  stomp = await connectStomp(broker.ports.stomp);
  for (const [index, room] of ["hall", "attic", "hall", "attic", "hall"].entries()) {
    await stomp.send(`/topic/devices.${room}.temp`, `reading ${index}`, { index });
  }
});

const read = (input: object) => admin.call("readHistory", { topic: "devices/+/temp", ...input });
const bodiesOf = ({ items }) => items.map(({ body }) => body.data);
const readings = (...indexes: number[]) => indexes.map((index) => `reading ${index}`);

/** A durable subscription that has consumed "one" and "two", and for which "three" waits. */
async function subscriberThatLeft(name: string) {
  const topic = `/topic/devices.${name}`;
  const attach = async () => {
    const client = await connectStomp(broker.ports.stomp, { "client-id": name });
    return { client, inbox: await client.subscribe(topic, DURABLE) };
  };
  const { client, inbox } = await attach();
  await stomp.sendAll(topic, ["one", "two"]);
  await inbox.take(2);
  await client.disconnect();
  await stomp.send(topic, "three");
  return async () => (await attach()).inbox;
}

describe("the API", () => {
  test("reads a topic or pattern in any spelling, in pages, between two points, and through a selector", async () => {
    const first = await read({ limit: 3 });
    expect(bodiesOf(first)).toEqual(readings(0, 1, 2));
    expect(first.items[1]).toMatchObject({ destination: "topic://devices.attic.temp" });
    expect(await read({ from: first.next })).toEqual({ items: [expect.anything(), expect.anything()], missed: 0 });

    expect(bodiesOf(await read({ topic: "/topic/devices.hall.temp" }))).toEqual(readings(0, 2, 4));
    expect(bodiesOf(await read({ selector: "index > 2", from: "1h" }))).toEqual(readings(3, 4));
    const [from, last] = first.items.slice(1).map(({ offset }) => `offset=${offset}`);
    expect(bodiesOf(await read({ from, until: last }))).toEqual(readings(1, 2));
  });

  test("goes to a time", async () => {
    await stomp.send("/topic/devices.clock", "before");
    const [{ keptAt }] = (await read({ topic: "devices.clock" })).items;
    await until(() => Date.now() > keptAt + 1);
    await stomp.send("/topic/devices.clock", "after");

    const between = new Date(keptAt + 1).toISOString();
    expect(bodiesOf(await read({ topic: "devices.clock", from: between }))).toEqual(["after"]);
    expect(bodiesOf(await read({ topic: "devices.clock", until: between }))).toEqual(["before"]);
  });

  test("says how much of a range has been trimmed", async () => {
    await stomp.send("/topic/own.brief", "0");
    const [{ offset }] = (await read({ topic: "own.brief" })).items;
    await stomp.sendAll("/topic/own.brief", ["1", "2", "3", "4"]);
    const page = await read({ topic: "own.brief", from: `offset=${offset}` });
    expect([bodiesOf(page), page.missed]).toEqual([["2", "3", "4"], 2]);
  });

  test("sends a range to a queue, and leaves the history as it was", async () => {
    const range = { topic: "devices/+/temp", selector: "index <> 1" };
    const job = await admin.call("copyHistory", { ...range, to: "again", waitMs: 20_000 });
    expect(job).toMatchObject({ operation: "copy", target: "topic://devices.*.temp", state: "done", count: 4 });
    expect(await stomp.held("/queue/again")).toEqual(readings(0, 2, 3, 4));
    expect((await read({})).items).toHaveLength(5);
    const audited = await broker.waitForLog((line) => line.operation === "copyHistory");
    expect(audited).toMatchObject({ input: { ...range, to: "again", from: "first" }, outcome: "done" });
  });

  test("a copy into a queue that fills up says where to go on from", async () => {
    const bodies = Array.from({ length: 10 }, (_, index) => `${index}`.repeat(1000));
    await stomp.sendAll("/topic/devices.bulky", bodies, { persistent: true });
    const copy = (input: object) => admin.call("copyHistory", { topic: "devices.bulky", waitMs: 20_000, ...input });
    const { message } = await copy({ to: "small" }).catch((error) => error);
    expect(message).toMatch(/^queue:\/\/small had room for only \d messages?\. The rest start at offset=\d+$/);

    await copy({ to: "roomy", from: message.split(" ").at(-1) });
    expect([...(await stomp.held("/queue/small")), ...(await stomp.held("/queue/roomy"))]).toEqual(bodies);
  });

  test("lists histories with their sizes, ages and limits, as do the metrics", async () => {
    await stomp.sendAll("/topic/own.listed", ["a", "b"]);
    const { items } = await admin.call("listHistories", { topic: "own/listed" });
    expect(items).toMatchObject([{ destination: "topic://own.listed", messages: 2, maxMessages: 3, isInUse: true }]);
    expect(Date.now() - items[0].oldestAt).toBeLessThan(60_000);
    expect((await admin.call("getStats", {})).history.bytes).toBeGreaterThan(items[0].bytes);

    expect((await request(broker.ports.admin, "/metrics")).text.split("\n")).toEqual(
      expect.arrayContaining([
        'ferrymq_history_messages{history="own.listed"} 2',
        `ferrymq_history_bytes{history="own.listed"} ${items[0].bytes}`,
        expect.stringMatching(/^ferrymq_history_oldest_age_seconds\{history="devices.>"\} \d\d?$/),
        "ferrymq_histories_without_series 0",
      ]),
    );
  });

  test.each([
    ["readHistory", { topic: "unkept" }, 404, "There is no history of topic://unkept"],
    ["readHistory", { topic: "queue://devices.a" }, 400, "is not a topic"],
    ["readHistory", { topic: "devices.>", from: "yesterday" }, 400, "A point in history is"],
    ["readHistory", { topic: "devices.>", selector: "a ==" }, 400, "selector"],
    ["copyHistory", { topic: "devices.>", to: "topic://devices.loop" }, 400, "only to a queue"],
    ["copyHistory", { topic: "devices.>", to: "queues.*" }, 400, "wildcard"],
    ["deleteHistory", { topic: "devices.hall.temp" }, 404, "does not exist"],
    ["rewind", { id: 9999, from: "first" }, 404, "does not exist"],
    ["rewind", { id: 9999, from: "2999-01-01T00:00Z" }, 400, "goes back in time"],
  ])("refuses %s of %j", async (name, input, status, message) => {
    await expect(admin.call(name, input)).rejects.toMatchObject({ status, message: expect.stringContaining(message) });
  });
});

describe.concurrent("the command line", () => {
  test("lists histories, and deletes one", async () => {
    await stomp.sendAll("/topic/own.doomed", ["a", "b"]);
    const { stdout } = await operate(broker, ["history"]);
    expect(stdout).toMatch(/^topic:\/\/devices.> +\d+ +[\d.]+ KiB +\d+s +7d 0h, 20 MiB +keeping$/m);
    expect(stdout).toMatch(/^topic:\/\/own.doomed +2 .* 3 messages +keeping$/m);

    expect(await operate(broker, ["history", "delete", "own/doomed"])).toMatchObject({ code: 0 });
    await stomp.send("/topic/own.doomed", "c");
    expect(bodiesOf(await read({ topic: "own.doomed" }))).toEqual(["c"]);
  });

  test("copies a range", async () => {
    const { stdout } = await operate(broker, ["history", "copy", "devices/attic/#", "attic", "--from", "1h"]);
    expect(stdout).toBe("Copied 2 messages from topic://devices.attic.>.\n");
    expect(await stomp.held("/queue/attic")).toEqual(readings(1, 3));
  });

  test("says how much of a range had gone before it was copied", async () => {
    await stomp.sendAll("/topic/own.short", ["a", "b", "c", "d", "e"]);
    const { stdout, stderr } = await operate(broker, ["history", "copy", "own.short", "short", "--from", "1h"]);
    expect(stdout).toContain("Copied 3 messages");
    expect(stderr).toContain("Up to 2 messages had already left the history");
  });

  test("rewinds a subscription, and does not guess which", async () => {
    const [comeBack] = [await subscriberThatLeft("billing"), await subscriberThatLeft("billing-2")];
    const unclear = await operate(broker, ["rewind", "durable", "--from", "1h"]);
    expect(unclear).toMatchObject({ code: 1, stderr: expect.stringContaining("2 subscriptions are called durable") });

    const { stdout } = await operate(broker, ["rewind", "billing", "--from", "1h"]);
    expect(stdout).toContain("Rewound subscription billing:durable");
    await stomp.send("/topic/devices.billing", "end");
    expect(await (await comeBack()).textsUntil("end")).toEqual(["one", "two", "three"]);
  });
});
