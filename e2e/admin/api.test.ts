import { once } from "node:events";
import readline from "node:readline";
import type { AdminClient } from "@ferrymq/admin/api";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, expectSoon } from "../../test-support/waiting.ts";
import { adminClient, beginRequest, openStream, request } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, INDIVIDUAL, type StompClient } from "../support/stomp.ts";

const MARKUP = `<img src=x onerror="alert(1)"></script>`;

let broker: BrokerProcess;
let admin: AdminClient;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true });
  admin = adminClient(broker);
  stomp = await connectStomp(broker.ports.stomp);
});

const bodies = async (queue: string) => (await admin.call("browse", { queue })).items.map(({ body }) => body.data);

describe("lists", () => {
  test("are searched, sorted and paged", async () => {
    for (const [name, count] of Object.entries({ b: 3, a: 1, c: 2 })) {
      await admin.call("send", { destination: `Paged.${name}`, count });
    }
    const names = async (input: object) => {
      const { items, total } = await admin.call("listQueues", { search: "paged.", ...input });
      return [total, ...items.map(({ name }) => name.at(-1))];
    };
    expect(await names({})).toEqual([3, "a", "b", "c"]);
    expect(await names({ sort: "waiting", order: "desc" })).toEqual([3, "b", "c", "a"]);
    expect(await names({ offset: 1, limit: 1 })).toEqual([3, "b"]);
    expect(await names({ search: "paged/c" })).toEqual([1, "c"]);
  });

  test("show connections by protocol, and an operator can close one", async () => {
    const { client } = await connectMqtt(broker.ports.mqtt, { clientId: "thermostat" });
    const closed = once(client as never, "close");
    const { items } = await admin.call("listConnections", { protocol: "mqtt" });
    expect(items).toMatchObject([{ clientId: "thermostat" }]);
    expect((await admin.call("getStats", {})).connectionsByProtocol).toMatchObject({ mqtt: 1, stomp: 1 });
    await admin.call("closeConnection", { id: items[0].id });
    await closed;
  });

  test("show retained and scheduled messages, which can be removed", async () => {
    await admin.call("send", { destination: "topic://door.front", body: "shut", retain: true });
    await admin.call("send", { destination: "tomorrow", body: "wake", delayMs: 86_400_000 });
    expect((await admin.call("listRetained", {})).items).toMatchObject([{ message: { body: { data: "shut" } } }]);
    const [{ id }] = (await admin.call("listScheduled", { search: "tomorrow" })).items;
    expect((await admin.call("getScheduledMessage", { id })).body.data).toBe("wake");

    await admin.call("clearRetained", { topic: "door.front" });
    await admin.call("cancelScheduled", { id });
    expect(await admin.call("getStats", {})).toMatchObject({ scheduledMessages: 0 });
    expect((await admin.call("listRetained", {})).total).toBe(0);
  });
});

describe("browsing", () => {
  test("pages through a queue with a selector, and consumes nothing", async () => {
    for (const n of [1, 2, 3, 4, 5]) await stomp.send("/queue/browsed", `m${n}`, { n });
    const first = await admin.call("browse", { queue: "browsed", selector: "n > 1", limit: 3 });
    const second = await admin.call("browse", { queue: "browsed", selector: "n > 1", cursor: first.next });
    expect([...first.items, ...second.items].map(({ body }) => body.data)).toEqual(["m2", "m3", "m4", "m5"]);
    expect(second.next).toBeUndefined();
    expect(await admin.call("getQueue", { queue: "browsed" })).toMatchObject({ waiting: 5 });
  });

  test("shows text, bytes and maps, and cuts a body between characters", async () => {
    await stomp.send("/queue/kinds", "ééé");
    await stomp.send("/queue/kinds", Buffer.from([0xff, 0x00]));
    await (await connectAmqp(broker.ports.amqp)).send("kinds", { body: { a: 1 } });
    const { items } = await admin.call("browse", { queue: "kinds", bodyBytes: 3 });
    expect(items.map(({ body }) => body)).toEqual([
      { kind: "text", size: 6, encoding: "utf8", data: "é", truncated: true },
      { kind: "bytes", size: 2, encoding: "base64", data: "/wA=", truncated: false },
      { kind: "map", size: 7, encoding: "utf8", data: '{"a', truncated: true },
    ]);
    expect((await admin.call("getMessage", { queue: "kinds", sequence: items[2].sequence })).body.data).toBe('{"a":1}');
  });

  test("markup in names, headers and bodies comes back as JSON text that no browser will sniff", async () => {
    const queue = "<b>bold<b> & ../%2e #x";
    const properties = [MARKUP, "__proto__"].map((name) => ({ name, value: MARKUP }));
    await admin.call("send", { destination: queue, body: MARKUP, properties, type: MARKUP });

    const { headers, text } = await request(broker.ports.admin, `/api/v1/messages?${new URLSearchParams({ queue })}`);
    expect(JSON.parse(text).items).toMatchObject([{ type: MARKUP, properties, body: { data: MARKUP } }]);
    expect(headers).toMatchObject({
      "content-type": "application/json",
      "x-content-type-options": "nosniff",
      "content-security-policy": expect.stringMatching(/default-src 'none'; script-src 'self';/),
    });
  });
});

describe("changes", () => {
  test("a sent message reaches a client with its headers", async () => {
    const messages = await stomp.subscribe("/queue/sent", { selector: "n = 7" });
    const { ids } = await admin.call("send", {
      ...{ destination: "sent", body: "hello", priority: 9, correlationId: "c-1", replyTo: "topic://answers" },
      properties: [{ name: "n", value: 7 }],
    });
    expect(await messages.next()).toMatchObject({
      text: "hello",
      headers: { "message-id": ids[0], priority: "9", "correlation-id": "c-1", "reply-to": "/topic/answers", n: "7" },
    });
  });

  test("chosen messages are moved or deleted, and a purge takes the rest", async () => {
    for (const n of [1, 2, 3, 4]) await stomp.send("/queue/sorted", `m${n}`, { n });
    const { items } = await admin.call("browse", { queue: "sorted" });
    await admin.call("moveMessages", { queue: "sorted", selector: "n = 2", to: "aside", waitMs: 20_000 });
    await admin.call("deleteMessages", { queue: "sorted", sequences: [items[2].sequence], waitMs: 20_000 });
    expect([await bodies("sorted"), await bodies("aside")]).toEqual([["m1", "m4"], ["m2"]]);
    expect(await admin.call("purge", { queue: "sorted", waitMs: 20_000 })).toMatchObject({ state: "done", count: 2 });
    expect(await bodies("sorted")).toEqual([]);
  });

  test("dead letters are grouped by cause and replayed to where they came from", async () => {
    const worker = await connectStomp(broker.ports.stomp);
    for (const queue of ["invoices", "invoices", "parcels"]) {
      const messages = await worker.subscribe(`/queue/${queue}`, INDIVIDUAL);
      await stomp.send(`/queue/${queue}`, queue);
      await (await messages.next()).nack();
      await messages.unsubscribe();
    }
    const { items } = await admin.call("listDeadLetters", {});
    expect(items).toMatchObject([
      { origin: "queue://invoices", count: 2 },
      { origin: "queue://parcels", count: 1 },
    ]);
    const { cause, origin } = items[0];
    await admin.call("replayMessages", { queue: "ActiveMQ.DLQ", cause, origin, waitMs: 20_000 });
    expect([await bodies("invoices"), await bodies("ActiveMQ.DLQ")]).toEqual([["invoices", "invoices"], ["parcels"]]);
  });

  test("a paused queue takes messages, and delivers them once it is resumed", async () => {
    const messages = await stomp.subscribe("/queue/gated");
    await admin.call("setPaused", { queue: "gated", paused: true });
    await stomp.send("/queue/gated", "held");
    expect(await admin.call("getQueue", { queue: "gated" })).toMatchObject({ paused: true, waiting: 1 });
    await admin.call("setPaused", { queue: "gated", paused: false });
    expect((await messages.next()).text).toBe("held");
  });

  test("long work is a job that outlives its request, and a cancelled move loses nothing", async () => {
    for (let batch = 0; batch < 3; batch++) await admin.call("send", { destination: "deep", count: 10_000 });
    const { id, state, total } = await admin.call("moveMessages", { queue: "deep", to: "deeper", waitMs: 0 });
    expect({ state, total }).toEqual({ state: "running", total: 30_000 });
    const { count } = await admin.call("cancelJob", { id });

    const { items } = await admin.call("listQueues", { search: "deep" });
    expect(items.map(({ waiting }) => waiting)).toEqual(count === 0 ? [30_000] : [30_000 - count, count]);
    await broker.waitForLog((line) => line.event === "admin-job" && line.job === id && line.count === count);
  });

  test("the audit log has no message content", async () => {
    await admin.call("send", {
      destination: "private",
      body: "s3cret",
      properties: [{ name: "pin", value: "s3cret" }],
    });
    await broker.waitForLog("private");
    expect(JSON.stringify(broker.log)).not.toContain("s3cret");
  });

  test.each([
    ["listQueues", { limit: 1001 }, 400, "limit"],
    ["purge", { queue: "a", waitMs: 20_001 }, 400, "waitMs"],
    ["deleteMessages", { queue: "a", sequences: Array(10_001).fill(1) }, 400, "sequences"],
    ["send", { destination: "a", properties: Array(1001).fill({ name: "a", value: 1 }) }, 400, "properties"],
    ["listQueues", { sort: "__proto__" }, 400, "sort"],
    ["getQueue", { queue: "absent" }, 404, "queue://absent"],
    ["browse", { queue: "kept", selector: "a ==" }, 400, "selector"],
    ["browse", { queue: "topic://kept" }, 400, "is a topic"],
    ["browse", {}, 400, "either"],
    ["purge", { queue: "kept", selector: "n = 1" }, 400, "selector"],
    ["purge", { queue: ">" }, 404, "does not exist"],
    ["deleteMessages", { queue: "kept", selector: " " }, 400, "which messages"],
    ["deleteMessages", { queue: "kept", selector: "a ==" }, 400, "selector"],
    ["moveMessages", { queue: "kept", to: "kept" }, 400, "already"],
    ["send", { destination: "a.*" }, 400, "wildcard"],
    ["send", { destination: "kept", body: "no!", encoding: "base64" }, 400, "Base64"],
    ["tail", { topic: "a", selector: "a ==" }, 400, "selector"],
    ["promote", {}, 400, "otherIsStopped"],
  ])("%s with %j is refused, and changes nothing", async (name, input, status, text) => {
    await admin.call("send", { destination: "kept" });
    const before = await bodies("kept");
    const call = name === "tail" ? admin.stream(name, input).next() : admin.call(name, input);
    await expect(call).rejects.toMatchObject({ status, message: expect.stringMatching(new RegExp(text, "i")) });
    expect(await bodies("kept")).toEqual(before);
  });

  test("a request that is too large, or not JSON, is refused", async () => {
    const post = (body: string, type = "application/json") =>
      request(broker.ports.admin, "/api/v1/session", {
        body,
        headers: { "content-type": type, connection: "keep-alive" },
      });
    expect((await post(" ".repeat(1024 * 1024 + 1))).status).toBe(413);
    expect(await post('{"password": hunter2')).toMatchObject({
      status: 400,
      text: expect.not.stringContaining("hunter"),
    });
    expect((await post("{}", "text/plain")).text).toContain("Content-Type");
  });
});

describe("watching", () => {
  test("the history of a queue has its rates", async () => {
    await admin.call("createDestination", { destination: "charted" });
    await admin.call("getHistory", { queue: "charted" });
    await admin.call("send", { destination: "charted", count: 10 });
    await eventually(async () => {
      const { samples } = await admin.call("getHistory", { queue: "charted" });
      expect(samples.some(({ inRate, waiting }) => inRate > 0 && waiting === 10)).toBe(true);
    });
    expect((await admin.call("getHistory", {})).samples.at(-1)).toMatchObject({ connections: expect.any(Number) });
  });

  test("a tail shows a topic's messages from any protocol, and leaves no subscription behind", async () => {
    const tail = await openStream(admin, "tail", { topic: "tailed.*" });
    const { client } = await connectMqtt(broker.ports.mqtt);
    client.publish("tailed/one", "first\n\ndata: forged");
    expect(await tail.next()).toMatchObject({
      message: { destination: "topic://tailed.one", body: { data: "first\n\ndata: forged" } },
    });
    tail.close();
    await eventually(async () => expect((await admin.call("listSubscriptions", { search: "tailed" })).total).toBe(0));
  });

  test("a tail creates no topic", async () => {
    const tail = await openStream(admin, "tail", { topic: "mistyped" });
    expect((await admin.call("listTopics", { search: "mistyped" })).total).toBe(0);
    await stomp.send("/topic/mistyped.below", "no");
    await stomp.send("/topic/mistyped", "yes");
    expect(await tail.next()).toMatchObject({ message: { body: { data: "yes" } } });
    tail.close();
  });

  test("tails and traces share one stream, and each ends alone or with it", async () => {
    const events = await openStream(admin, "events", {});
    const { stream } = events;
    const tails = () => expectSoon(async () => (await admin.call("listSubscriptions", { search: "shared" })).total);
    await expect(admin.call("addTail", { stream, feed: "a", topic: "a", selector: "(" })).rejects.toThrow(/selector/i);
    for (const feed of ["a", "b"]) await admin.call("addTail", { stream, feed, topic: `shared/${feed}` });
    await admin.call("addTrace", { stream, feed: "c", destination: "topic://shared.b" });
    await admin.call("removeFeed", { stream, feed: "a" });
    await tails().toBe(1);

    for (const name of ["a", "b"]) await stomp.send(`/topic/shared.${name}`, name);
    expect(await events.next()).toMatchObject({ feed: "c", event: { stage: "accepted" } });
    expect(await events.find(({ event }) => event.kind === "message")).toMatchObject({ feed: "b" });
    events.close();
    await tails().toBe(0);
  });

  test("a tail whose reader stalls skips and counts, and nothing waits for it in the broker", async () => {
    const [response] = await once(
      beginRequest(broker.ports.admin, "/api/v1/tail?topic=flood&bodyBytes=99999"),
      "response",
    );
    await admin.call("send", {
      destination: "topic://flood",
      body: "x".repeat(32_000),
      count: 1000,
      persistent: false,
    });
    await eventually(async () => {
      const { items } = await admin.call("listSubscriptions", { search: "flood" });
      expect(items).toMatchObject([{ consumed: 1000, waiting: 0, inFlight: 0 }]);
    });

    const counts = { message: 0, skipped: 0, started: 0 };
    for await (const line of readline.createInterface({ input: response }).on("error", () => {})) {
      const event = line.startsWith("data: ") ? JSON.parse(line.slice(6)) : undefined;
      if (event !== undefined) counts[event.kind] += event.count ?? 1;
      if (counts.message + counts.skipped === 1000) break;
    }
    expect(counts.skipped).toBeGreaterThan(0);
  });

  test("a trace follows a message from one protocol to another, and into the dead-letter queue", async () => {
    const trace = await openStream(admin, "trace", { destination: "traced" });
    const messages = await stomp.subscribe("/queue/traced", INDIVIDUAL);
    const { client } = await connectMqtt(broker.ports.mqtt);
    await client.publishAsync("$queue/traced", "good", { qos: 1 });
    const good = await messages.next();
    await good.ack();
    const steps = await trace.take(4);
    expect(steps.map(({ stage }) => stage)).toEqual(["accepted", "stored", "delivered", "acknowledged"]);
    expect(steps[2]).toMatchObject({ messageId: good.headers["message-id"], detail: expect.stringContaining("stomp") });

    await stomp.send("/queue/traced", "bad");
    await (await messages.next()).nack();
    await trace.find(({ stage }) => stage === "dead-lettered");
  });

  test("a trace shows what expires, and what nobody wanted", async () => {
    const topics = await openStream(admin, "trace", { destination: "topic://void.>" });
    await stomp.send("/topic/void.a", "x");
    expect(await topics.take(2)).toMatchObject([{ stage: "accepted" }, { stage: "dropped" }]);
    const queue = await openStream(admin, "trace", { destination: "brief" });
    await admin.call("send", { destination: "brief", timeToLiveMs: 1, persistent: false });
    await stomp.subscribe("/queue/brief", { selector: "false" });
    await queue.find(({ stage }) => stage === "expired");
  });
});
