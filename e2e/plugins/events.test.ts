import { once } from "node:events";
import net from "node:net";
import type { Broker, DisconnectEvent } from "@ferrymq/app";
import { beforeAll, describe, expect, test } from "vitest";
import { capturedFrames } from "../../packages/openwire/test/captured.ts";
import { connectAmqp } from "../support/amqp.ts";
import type { Inbox } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { BY_NAME, embed, eventsOf, PROTOCOLS, SPEAKERS } from "./support.ts";

describe.each(PROTOCOLS)("a client on %s", (protocol) => {
  let broker: Broker;
  let disconnects: Inbox<DisconnectEvent>;
  beforeAll(async () => {
    ({ broker } = await embed({ authenticate: BY_NAME }));
    disconnects = eventsOf(broker, "disconnect");
  });

  test("is heard to connect, subscribe, unsubscribe and say goodbye, in order", async () => {
    const heard = [];
    for (const name of ["connect", "subscribe", "unsubscribe", "disconnect"]) {
      broker.on(name, (event) => heard.push([name, event]));
    }

    const speaker = await SPEAKERS[protocol](broker.ports, "ann");
    await (await speaker.subscribe("devices.*.t"))();
    await speaker.subscribe("kept");
    await speaker.leave();
    await disconnects.next();

    const client = { user: "ann", clientId: "ann-id", protocol, address: "127.0.0.1", groups: ["devices"] };
    const pattern = { ...client, destination: "topic://devices.*.t", mqttTopic: "devices/+/t" };
    expect(heard).toMatchObject([
      ["connect", client],
      ["subscribe", pattern],
      ["unsubscribe", pattern],
      ["subscribe", { destination: "topic://kept" }],
      ["unsubscribe", { destination: "topic://kept" }],
      ["disconnect", { ...client, reason: "goodbye", connectionId: heard[0][1].connectionId }],
    ]);
  });

  test("is heard to vanish", async () => {
    await (await SPEAKERS[protocol](broker.ports, "bob")).vanish();

    expect(await disconnects.next()).toMatchObject({ user: "bob", reason: "lost" });
  });

  test.for([{ user: "cy" }, { clientId: "cy-id" }])("is thrown out by %j, and no other is", async (who) => {
    const [target, bystander] = await Promise.all(["cy", "di"].map((user) => SPEAKERS[protocol](broker.ports, user)));

    expect(await broker.disconnect({ user: "cy", clientId: "di-id" })).toBe(0);
    expect(await broker.disconnect(who)).toBe(1);

    await target.closed;
    expect(await disconnects.next()).toMatchObject({ user: "cy", reason: "kicked" });
    await bystander.leave();
    expect(await disconnects.next()).toMatchObject({ user: "di", reason: "goodbye" });
  });
});

test("a disconnect says when the client fell silent, broke its protocol or was replaced, and when the broker stops", async () => {
  const { broker } = await embed();
  const disconnects = eventsOf(broker, "disconnect");
  const reasonOf = async (clientId) => (await disconnects.find((event) => event.clientId === clientId)).reason;

  await RawMqtt.connect(broker.ports.mqtt, { clientId: "silent-mqtt", keepalive: 1 });
  const silent = net.connect(broker.ports.stomp, "127.0.0.1").resume();
  silent.write("CONNECT\naccept-version:1.2\nclient-id:silent-stomp\nheart-beat:100,0\n\n\0");
  (await RawMqtt.connect(broker.ports.mqtt, { clientId: "broken-mqtt" })).send(Buffer.of(0, 0));
  (await connectStomp(broker.ports.stomp, { "client-id": "broken-stomp" })).socket.write("NONSENSE\n\n\0");
  (await connectAmqp(broker.ports.amqp, { container_id: "broken-amqp" })).connection.socket.write(Buffer.alloc(8));
  await connectMqtt(broker.ports.mqtt, { clientId: "twin" });
  await connectMqtt(broker.ports.mqtt, { clientId: "twin" });

  for (const protocol of ["mqtt", "stomp"]) expect(await reasonOf(`silent-${protocol}`)).toBe("timed-out");
  for (const protocol of PROTOCOLS) expect(await reasonOf(`broken-${protocol}`)).toBe("protocol-error");
  expect(await reasonOf("twin")).toBe("taken-over");
  await broker.stop();
  expect(disconnects.all.at(-1)).toMatchObject({ clientId: "twin", reason: "unavailable" });
});

test("an OpenWire client is heard to connect, and to break its protocol", async () => {
  const { broker } = await embed();
  const disconnects = eventsOf(broker, "disconnect");
  const socket = net.connect(broker.ports.tcp, "127.0.0.1").resume();

  socket.write(Buffer.concat(capturedFrames("v9-loose").slice(0, 2)));
  expect(await once(broker, "connect")).toMatchObject([{ protocol: "openwire", anonymous: true }]);
  socket.write(Buffer.of(0, 0, 0, 1, 255));

  expect(await disconnects.next()).toMatchObject({ protocol: "openwire", reason: "protocol-error" });
});

test("a REST request is a client that says goodbye", async () => {
  const { broker } = await embed();
  const disconnects = eventsOf(broker, "disconnect");

  await fetch(`${broker.urls.http}/api/message/orders?type=queue`, { method: "POST", body: "rope" });

  expect(await disconnects.next()).toMatchObject({ protocol: "rest", reason: "goodbye" });
});

test("dead letters and drops come with their message, its sender and the cause", async () => {
  const destinationPolicy = [{ queue: "stale", expireMessagesPeriod: 10 }];
  const { broker } = await embed({ authenticate: BY_NAME, destinationPolicy });
  const [letters, drops] = [eventsOf(broker, "deadLetter"), eventsOf(broker, "drop")];
  const stomp = await connectStomp(broker.ports.stomp, { login: "ann", passcode: "secret" });

  await stomp.send("/queue/orders", "poison", { persistent: true });
  await (await (await (await broker.connect()).consume("orders")).receive()).deadLetter("unreadable");
  await stomp.send("/queue/stale", "old", { persistent: false, expires: Date.now() + 20 });

  const message = { destination: "queue://orders", body: "poison", user: "ann" };
  expect(await letters.next()).toMatchObject({ message, cause: "unreadable", queue: "queue://ActiveMQ.DLQ" });
  expect(await drops.next()).toMatchObject({ message: { body: "old" }, reason: "expired", from: "queue://stale" });
  expect(broker.stats()).toMatchObject({
    connections: 2,
    connectionsByProtocol: { stomp: 1, "in-process": 1 },
    received: 2,
    messages: { deadLettered: 1, waiting: 1, dropped: { expired: 1 } },
  });
});

test("a listener that throws or rejects is logged, and harms neither the client nor the next listener", async () => {
  const { broker, errors } = await embed();
  broker.on("connect", () => JSON.parse("{"));
  broker.once("connect", () => Promise.reject(new Error("later")));
  const connects = eventsOf(broker, "connect");

  await (await connectStomp(broker.ports.stomp)).send("/queue/orders", "fine");
  await connectStomp(broker.ports.stomp);

  await connects.take(2);
  expect(errors.all.map(({ msg }) => msg)).toEqual(Array(3).fill("The connect listener failed"));
});

test("disconnect with nobody named closes nobody", async () => {
  const { broker } = await embed();

  await expect(broker.disconnect({ userName: "ann" })).rejects.toThrow("needs { user } or { clientId }");
});
