import { createHmac } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { adminClient, openStream, operate, request } from "../support/admin.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, type StompClient } from "../support/stomp.ts";
import { deadLetters, startEdge, startHttpServer, statusOf, untilStatus } from "./bridge.ts";

const KEY = Buffer.from("a key of twenty-four byte");

let edge: BrokerProcess;
let server: Awaited<ReturnType<typeof startHttpServer>>;
let stomp: StompClient;
let bridges: object[];

const hook = (name: string, keys: object = {}) => ({
  name,
  url: `http://127.0.0.1:${server.port}/${name}/secret-path`,
  routes: [{ topic: `${name}.>` }],
  ...keys,
});

async function answer(status = 200, headers = {}) {
  const post = await server.posts.next();
  post.response.writeHead(status, headers).end();
  return post;
}

beforeAll(async () => {
  server = await startHttpServer();
  bridges = [
    hook("signed", { secret: `whsec_${KEY.toString("base64")}`, token: "t0ken" }),
    hook("plain"),
    hook("wide", { concurrency: 3 }),
    hook("hasty", { timeout: "100ms" }),
  ];
  edge = await startEdge(...bridges);
  stomp = await connectStomp(edge.ports.stomp);
});

test("a request has the body, the headers and a signature, and a message's text stays inside its header", async () => {
  const properties = { colour: "red", "a b": "é\r\nhost: other", host: "other", "content-type": "application/json" };
  await stomp.send("/topic/signed.a", '{"a":1}', { ...properties, "correlation-id": "c1" });
  const { headers, text, path } = await answer();
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${text}`;
  expect([path, text]).toEqual(["/signed/secret-path", '{"a":1}']);
  expect(headers).toMatchObject({
    host: `127.0.0.1:${server.port}`,
    authorization: "Bearer t0ken",
    "content-type": "application/json",
    "ferrymq-message-id": expect.stringMatching(/^ID:/),
    "ferrymq-destination": "topic://signed.a",
    "ferrymq-correlation-id": "c1",
    "ferrymq-property-colour": "red",
    "ferrymq-property-a%20b": "%C3%A9%0D%0Ahost: other",
    "webhook-signature": `v1,${createHmac("sha256", KEY).update(signed).digest("base64")}`,
  });
});

test("a refusal and a redirect are dead-lettered, and hold up nothing", async () => {
  await stomp.sendAll("/topic/plain.a", ["bad", "moved", "good"]);
  await answer(400);
  await answer(307, { location: "/elsewhere" });
  expect(await answer(204)).toMatchObject({ text: "good", path: "/plain/secret-path" });
  expect(await deadLetters(edge, 2)).toEqual([
    ["bad", expect.stringContaining("400 Bad Request")],
    ["moved", expect.stringContaining("307")],
  ]);
});

test("concurrency is how many requests are open at once", async () => {
  await stomp.sendAll("/topic/wide.a", ["1", "2", "3", "4"]);
  const open = await server.posts.take(3);
  await untilStatus(edge, "wide", { waiting: 4 });
  expect(server.posts.unread).toEqual([]);
  for (const { response } of open) response.end();
  expect((await answer()).text).toBe("4");
});

test("a 503 is retried with the same id before the next message, and operators see why it waits", async () => {
  const { client, messages: states } = await connectMqtt(edge.ports.mqtt);
  await client.subscribeAsync("$SYS/broker/bridge/plain/state");
  const trace = await openStream(adminClient(edge), "trace", { destination: "topic://plain.>" });
  await stomp.send("/topic/plain.a", "first");
  const { headers } = await answer(503);
  expect(await states.texts(2)).toEqual(["1", "0"]);
  await stomp.send("/topic/plain.a", "second");

  await trace.find(({ detail }) => /plain .* down .* lag of 1: It answered 503/.test(detail ?? ""));
  const { findings } = await adminClient(edge).call("why", { destination: "topic://plain.a" });
  expect(findings[0]).toMatchObject({ code: "bridge-down", text: expect.stringMatching(/lag of 2: It answered 503/) });
  const { text: metrics } = await request(edge.ports.admin, "/metrics");
  expect(metrics).toContain('ferrymq_bridge_up{bridge="plain"} 0');
  expect(metrics).toContain('ferrymq_bridge_waiting_messages{bridge="plain"} 2');
  expect(metrics).toContain('ferrymq_bridge_error_info{bridge="plain",error="It answered 503 Service Unavailable"} 1');
  const { stdout } = await operate(edge, ["bridges"]);
  expect(stdout).toMatch(/plain +http:\/\/127.0.0.1:\d+ +down .* 2 .*It answered 503/);
  expect(JSON.stringify(await adminClient(edge).call("getDiagnostics", {}))).not.toMatch(/secret-path|t0ken|whsec/);

  expect(await answer()).toMatchObject({ text: "first", headers: { "webhook-id": headers["webhook-id"] } });
  expect((await answer()).text).toBe("second");
  expect(await states.texts(1)).toEqual(["1"]);
  await trace.find(({ stage, detail }) => stage === "acknowledged" && /far side/.test(detail ?? ""));
});

test("a reload that removes a bridge keeps its messages, says so, and stops collecting, over a restart too", async () => {
  await stomp.send("/topic/hasty.a", "held");
  await untilStatus(edge, "hasty", { state: "down", lastError: "It did not answer within 100 ms" });
  await edge.reload({ bridges: bridges.slice(0, 2) });
  expect(await edge.waitForLog("still holds messages")).toMatchObject({ bridge: "hasty", messages: 1 });
  await stomp.send("/topic/hasty.a", "unwanted");
  await untilStatus(edge, "hasty", { state: "removed", kept: 1 });
  expect(await statusOf(edge, "wide")).toBeUndefined();

  edge.writeConfig({});
  await edge.crash();
  await untilStatus(edge, "hasty", { state: "removed", kept: 1 });
  const { items } = await adminClient(edge).call("listSubscriptions", {});
  expect(items).toMatchObject([{ clientId: "bridge:hasty", filters: [] }]);

  await edge.reload({ bridges: [hook("hasty", { url: `http://127.0.0.1:${server.port}/back` })] });
  const post = await server.posts.find(({ path }) => path === "/back");
  post.response.end();
  expect(post.text).toBe("held");
  await untilStatus(edge, "hasty", { state: "up", waiting: 0, kept: 0, sent: 1 });
});
