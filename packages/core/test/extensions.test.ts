import { RefusalError } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestBroker, TRUSTING, textOf, topic } from "./harness.ts";

const [ORDERS, SECRET, NEWS] = [queue("orders"), queue("secret"), topic("news")];
const KEEPS_SECRETS = {
  allows: ({ name }, _clientId, _permission, destination) => name === "root" || destination.key !== SECRET.key,
  allowsClientId: () => true,
};

/** One message every 100 ms. */
function limitedUsers(clock) {
  let freeAt = 0;
  const take = (_bytes, force) => {
    const waitMs = Math.max(freeAt - clock().monotonic(), 0);
    if (waitMs === 0 || force) freeAt = Math.max(freeAt, clock().monotonic()) + 100;
    return force ? 0 : waitMs;
  };
  const sendLimit = { description: "10 messages a second", take };
  return { ...TRUSTING, admit: ({ name }) => (name === "device" ? { sendLimit, release() {} } : undefined) };
}

test("a screen sees each permitted send and will once, and may refuse it or send it where its sender may not", async () => {
  const seen = [];
  const screen = (message, { principal }, _alsoTo, isWill) => {
    const text = message.body.toString();
    seen.push(`${principal.name} ${text}${isWill ? " as a will" : ""}`);
    if (text === "bad") throw new RefusalError("invalid-message", "No");
    return { message: message.with({ destination: SECRET }) };
  };
  const broker = await TestBroker.start({ authorizer: KEEPS_SECRETS, screen, stampsSender: true });
  const will = { message: broker.open().message(ORDERS, "gone"), delayMs: 0 };
  const ann = await broker.connect({ userName: "ann", clientId: "a", session: { resume: false, keepForMs: 0, will } });

  await expect(ann.send(SECRET, "direct")).rejects.toThrow("not authorized");
  await expect(ann.send(ORDERS, "bad")).rejects.toThrow("No");
  broker.disk.isFull = true;
  const held = ann.send(ORDERS, "held", { details: { sender: { user: "forged" } } });
  await broker.advance(300);
  broker.disk.isFull = false;
  await broker.advance(100);
  await held;
  ann.vanish();

  const root = await broker.connect({ userName: "root" });
  await root.subscribe(SECRET);
  const deliveries = await root.take();
  expect(seen).toEqual(["ann bad", "ann held", "ann gone as a will"]);
  expect(deliveries.map(textOf)).toEqual(["held", "gone"]);
  expect(deliveries[0].message.details.sender).toEqual({ user: "ann", clientId: "a" });
  expect(broker.core.operator.queue(ORDERS)).toBeUndefined();
});

test("an observer hears why each client left, after its consumers and before its successor", async () => {
  const heard = [];
  const observer = {
    connected: ({ clientId }) => heard.push(`${clientId} connected`),
    disconnected: ({ clientId }, { reason }) => heard.push(`${clientId} ${reason}`),
    subscribed: ({ clientId }) => heard.push(`${clientId} subscribed`),
    unsubscribed: ({ clientId }) => heard.push(`${clientId} unsubscribed`),
  };
  const broker = await TestBroker.start({ observer });
  await (await broker.connect({ clientId: "a" })).subscribe(ORDERS);
  const second = await broker.connect({ clientId: "a", takeOver: true });
  await second.ask({ kind: "disconnect" });
  second.vanish();
  (await broker.connect({ clientId: "b" })).vanish();
  await broker.connect({ clientId: "c", userName: "ann" });

  expect(await broker.core.operator.disconnect({ user: "ann" })).toBe(1);
  expect(heard.join(", ")).toBe(
    "a connected, a subscribed, a unsubscribed, a taken-over, a connected, a goodbye, b connected, b lost, c connected, c kicked",
  );
});

test("a client over its rate is slowed in order, named by why, and holds up nobody else", async () => {
  const broker = await TestBroker.start({ authenticator: limitedUsers(() => broker.clock) });
  const [device, reader] = [await broker.connect({ userName: "device" }), await broker.connect()];
  await reader.subscribe(ORDERS);
  const sent = device.sendAll(ORDERS, numbered(100));
  await reader.send(ORDERS, "other");
  for (const stepMs of [100, 100, 50]) await broker.advance(stepMs);

  expect(await reader.drain()).toEqual(["0", "other", "1", "2"]);
  expect(device.events).toContainEqual({ kind: "throttle", paused: true });
  expect(broker.core.statistics()).toMatchObject({ rateLimitedConnections: 1, rateLimitedSends: 99 });
  expect((await broker.core.operator.why(ORDERS))[0].text).toContain("slowed to its limit of 10 messages a second");

  for (let step = 0; step < 200; step++) await broker.advance(100);
  await sent;
  expect(await reader.drain()).toEqual(numbered(97, 3));
  expect(broker.core.statistics().rateLimitedConnections).toBe(0);
});

test.each(["says goodbye", "vanishes"])("nothing is lost when a slowed client %s", async (manner) => {
  const broker = await TestBroker.start({ authenticator: limitedUsers(() => broker.clock) });
  const device = await broker.connect({ userName: "device" });
  for (const text of numbered(10)) device.tell({ kind: "send", message: device.message(ORDERS, text) });
  if (manner === "vanishes") device.vanish();
  else await device.ask({ kind: "disconnect" });

  const reader = await broker.connect();
  await reader.subscribe(ORDERS);
  expect(await reader.drain()).toEqual(numbered(10));
});

test("a login ends when it expires, and a namesake from another source cannot have its session", async () => {
  const authenticate = ({ userName }) => {
    const [name, source] = userName.split("@");
    return { name, source, groups: [], anonymous: false, expiresAt: broker.clock.now() + 5000 };
  };
  const broker = await TestBroker.start({ authenticator: { ...TRUSTING, authenticate } });
  const request = { clientId: "c", session: { resume: true, keepForMs: Infinity } };
  const client = await broker.connect({ userName: "ann@jwt", ...request });
  await broker.advance(5000);
  expect(client.closed.message).toBe("This login has expired");
  await broker.restart();

  await expect(broker.connect({ userName: "ann", ...request })).rejects.toThrow("belongs to another user");
  expect((await broker.connect({ userName: "ann@jwt", ...request })).connected.sessionResumed).toBe(true);
});

test("each admission is released once, and a recheck closes a banned user's connections only", async () => {
  let [admitted, banned] = [0, undefined];
  const admit = ({ name }) => {
    if (name === banned) throw new RefusalError("not-authorized", "Banned");
    admitted++;
    return { release: () => admitted-- };
  };
  const broker = await TestBroker.start({ authenticator: { ...TRUSTING, admit } });
  const [ann, bob] = [
    await broker.connect({ userName: "ann", clientId: "a" }),
    await broker.connect({ userName: "bob" }),
  ];
  await expect(broker.connect({ userName: "bob", clientId: "a" })).rejects.toThrow("already connected");
  banned = "ann";

  await broker.core.operator.recheckLogins();

  await expect(broker.connect({ userName: "ann" })).rejects.toThrow("Banned");
  expect([ann.closed?.message, bob.closed, admitted]).toEqual(["Banned", undefined, 1]);
});

test("login records come back after a crash", async () => {
  const restored = [];
  const broker = await TestBroker.start({ restoreLoginRecord: (...record) => restored.push(record) });
  for (const [name, value] of [["user/a", "1"], ["user/b", "2"], ["user/a"]])
    await broker.core.operator.saveLoginRecord(name, value);
  await broker.crash();
  expect(restored).toEqual([["user/b", "2"]]);
});

test("only the broker's own connection places messages, and no user can take over its session", async () => {
  const broker = await TestBroker.start({ authorizer: KEEPS_SECRETS });
  const durable = { subscription: { name: "s", lifetime: "durable" } };
  const ann = await broker.connect({ userName: "ann", clientId: "a" });
  await ann.ask({ kind: "detach", consumerId: await ann.subscribe(NEWS, durable) });
  const own = broker.openInternal();
  const session = { resume: true, keepForMs: Infinity };
  await own.ask({ kind: "connect", clientId: "link", session });
  const holders = [{ subscription: { name: "s", clientId: "a" } }];
  const place = (client) =>
    client.ask({ kind: "place", message: client.message(NEWS, "placed"), holders, redeliveries: 2 });

  await expect(place(ann)).rejects.toThrow("out of place");
  await place(own);
  await own.send(SECRET, "permitted");
  await broker.restart();

  await expect(broker.connect({ userName: "the broker", clientId: "link", session })).rejects.toThrow("belongs to");
  const back = await broker.connect({ userName: "ann", clientId: "a" });
  await back.subscribe(undefined, { ...durable, browse: true });
  await nextTurn();
  await back.subscribe(NEWS, durable);
  expect((await back.take()).map((delivery) => [textOf(delivery), delivery.failures])).toEqual([
    ["placed", 2],
    ["placed", 2],
  ]);
});
