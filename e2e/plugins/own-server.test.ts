import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { Duplex, PassThrough } from "node:stream";
import { serve } from "@hono/node-server";
import express from "express";
import fastify from "fastify";
import { Hono } from "hono";
import mqtt from "mqtt";
import { expect, test } from "vitest";
import { createWebSocketStream, WebSocketServer } from "ws";
import { capturedSends } from "../../packages/openwire/test/captured.ts";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { amqpParty, expectEachReachesAll, mqttParty, stompParty, webSocketParties } from "../broker/parties.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket, openWebSocket } from "../support/websocket.ts";
import { embed, eventsOf } from "./support.ts";

const NO_PORTS = { transportConnectors: [] };

/** Returns `127.0.0.1:PORT`. */
async function hostOf(server: net.Server): Promise<string> {
  cleanUpLater(() => void server.close());
  if (!server.listening) await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}

/** Two ends of a connection in memory. Unlike a socket, it keeps the very chunks that it is given. */
function streamPair(): [Duplex, Duplex] {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const ends = [Duplex.from({ readable: back, writable: there }), Duplex.from({ readable: there, writable: back })];
  for (const end of ends) end.on("error", () => {});
  return ends;
}

const FRAMEWORKS = {
  Express: async () =>
    express()
      .get("/", (_request, response) => response.send("home"))
      .listen(0, "127.0.0.1"),
  async Fastify() {
    const app = fastify().get("/", () => "home");
    await app.listen({ port: 0, host: "127.0.0.1" });
    return app.server;
  },
  async Hono() {
    const app = new Hono().get("/", (context) => context.text("home"));
    return serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false });
  },
};

test.for(Object.keys(FRAMEWORKS))(
  "attached to %s, it serves each protocol beside the program's pages",
  async (name) => {
    const { broker } = await embed(NO_PORTS);
    const server = await FRAMEWORKS[name]();
    broker.attach(server, { path: "/mq" });
    const host = await hostOf(server);

    await expectEachReachesAll(await webSocketParties(name, `ws://${host}/mq?from=test`));

    await expect(openWebSocket(`ws://${host}/other`)).rejects.toThrow("404");
    await broker.stop();
    expect(await (await fetch(`http://${host}/`)).text()).toBe("home");
    expect(server.listenerCount("upgrade")).toBe(0);
  },
);

test("an attachment has a listener's rules on origins, logins and limits", async () => {
  const { broker } = await embed(NO_PORTS);
  const server = http.createServer().listen(0, "127.0.0.1");
  broker.attach(server, { path: "/mq", loginTimeout: "1h" });
  broker.attach(server, { path: "/brief", loginTimeout: 20 });
  const host = await hostOf(server);
  const fromPage = (origin) => openStompWebSocket(`ws://${host}/mq/`, { origin });

  await (await openWebSocket(`ws://${host}/brief`)).closed;
  await expect(fromPage("https://example.com")).rejects.toThrow("403");
  broker.reconfigure({
    webSocket: { allowedOrigins: ["https://example.com"] },
    authentication: { users: [{ username: "ann", password: "spring-tide" }] },
  });

  await expect(fromPage("https://example.org")).rejects.toThrow("403");
  await expect(connectStomp(await fromPage("https://example.com"))).rejects.toMatchObject({
    reason: "bad-credentials",
  });
  await connectStomp(await fromPage("https://example.com"), { login: "ann", passcode: "spring-tide" });
});

test("a client on another machine needs a broker with logins, or with allowAnonymous", async () => {
  const { broker } = await embed(NO_PORTS);
  const server = http.createServer().listen(0, "127.0.0.1");
  // The connection is on loopback, and only says that it is not.
  server.on("connection", (socket) => Object.defineProperty(socket, "remoteAddress", { value: "192.0.2.7" }));
  broker.attach(server);
  const url = `ws://${await hostOf(server)}`;
  const connects = eventsOf(broker, "connect");
  const overStream = () => {
    const [ours, theirs] = streamPair();
    broker.handle(ours, { socket: { remoteAddress: "192.0.2.8" }, headers: {} });
    return connectStomp(theirs);
  };

  await expect(openStompWebSocket(url)).rejects.toThrow("403");
  await expect(overStream()).rejects.toThrow();
  broker.reconfigure({ allowAnonymous: true });
  await connectStomp(await openStompWebSocket(url));
  await overStream();

  expect(await connects.take(2)).toMatchObject([{ address: "192.0.2.7" }, { address: "192.0.2.8" }]);
});

test("it leaves other paths to the program's own WebSockets, and can be detached", async () => {
  const { broker } = await embed(NO_PORTS);
  const server = http.createServer().listen(0, "127.0.0.1");
  const attachment = broker.attach(server, { path: "/mq" });
  const own = new WebSocketServer({ noServer: true });
  server.on("upgrade", (request, socket, head) => {
    if (request.url === "/chat") own.handleUpgrade(request, socket, head, (chat) => chat.send("hello"));
  });
  const host = await hostOf(server);
  const stomp = await connectStomp(await openStompWebSocket(`ws://${host}/mq`));

  await attachment.close();

  await stomp.closed;
  expect(await (await openWebSocket(`ws://${host}/chat`)).messages.next()).toBe("hello");
});

test("attach names the usual mistakes", async () => {
  const { broker } = await embed(NO_PORTS);
  const server = https.createServer();
  broker.attach(server, { path: "/mq" });

  expect(() => broker.attach(express())).toThrow("what app.listen() or serve() returns");
  expect(() => broker.attach(server, { path: "mq" })).toThrow('as in "/mq"');
  expect(() => broker.attach(server, { path: "/mq/" })).toThrow("already attached");
  expect(() => broker.attach(server, { maxFrameSize: "big" })).toThrow("maxFrameSize");
});

test("handle serves each protocol on the program's own sockets", async () => {
  const { broker } = await embed(NO_PORTS);
  const tcp = net.createServer(broker.handle).listen(0, "127.0.0.1");
  const socketFile = path.join(temporaryDirectory(), "mq.sock");
  const unix = net.createServer(broker.handle).listen(socketFile);
  await Promise.all([hostOf(tcp), hostOf(unix)]);
  const { port } = tcp.address();

  const stomp = await stompParty("own", net.connect(socketFile));
  await expectEachReachesAll([stomp, await mqttParty("own", port), await amqpParty("own", port)]);

  const orders = await (await connectStomp(port)).subscribe("/queue/orders");
  net.connect(port, "127.0.0.1").resume().end(capturedSends("v9-loose"));
  expect((await orders.next()).text).toBe("nul \0 é 😀");
});

test("handle carries a burst whole and in order over a stream in memory, and hears of its end", async () => {
  const { broker } = await embed(NO_PORTS);
  const disconnects = eventsOf(broker, "disconnect");
  const [ours, theirs] = streamPair();
  broker.handle(ours);
  const device = new mqtt.MqttClient(() => theirs, { reconnectPeriod: 0, clientId: "tunnelled" });
  device.on("error", () => {});
  cleanUpLater(() => void device.end(true));
  await device.subscribeAsync("burst", { qos: 1 });
  const bodies = Array.from({ length: 300 }, (_, index) => `${index}`.repeat(index % 50 === 0 ? 50_000 : 100));
  const received = [];
  const allReceived = new Promise((resolve) => {
    device.on("message", (_topic, body) => received.push(`${body}`) === bodies.length && resolve(undefined));
  });

  await Promise.all(bodies.map((body) => device.publishAsync("burst", body, { qos: 1 })));
  await allReceived;
  ours.destroy();

  expect(received).toEqual(bodies);
  expect(await disconnects.next()).toMatchObject({ clientId: "tunnelled", reason: "lost" });
});

test("handle takes a WebSocket's stream and request, as aedes does, and checks its origin", async () => {
  const authenticate = (_login, { headers }) => headers["x-key"] === "7" && { name: "ann" };
  const { broker } = await embed({ ...NO_PORTS, authenticate, webSocket: { allowedOrigins: ["https://example.com"] } });
  const server = http.createServer().listen(0, "127.0.0.1");
  new WebSocketServer({ server }).on("connection", (socket, request) =>
    broker.handle(createWebSocketStream(socket), request),
  );
  const url = `ws://${await hostOf(server)}`;
  const headers = { "x-key": "7" };

  await connectMqtt(url, { wsOptions: { headers } });
  await expect(connectMqtt(url)).rejects.toThrow("refused");
  await expect(connectMqtt(url, { wsOptions: { headers, origin: "https://example.org" } })).rejects.toThrow();
});
