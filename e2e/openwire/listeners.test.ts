import dgram from "node:dgram";
import { once } from "node:events";
import net from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { capturedFrames, capturedSends } from "../../packages/openwire/test/captured.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";

let broker: BrokerProcess;
beforeAll(async () => {
  const schemes = ["tcp", "auto", "udp", "stomp"];
  const transportConnectors = schemes.map((name) => ({ name, uri: `${name}://127.0.0.1:0` }));
  const crowded = { name: "crowded", uri: "udp://127.0.0.1:0", loginTimeout: "5m" };
  broker = await startBroker({ config: { transportConnectors: [...transportConnectors, crowded] } });
});

test.each([
  ["tcp", "v12-tight-cached"],
  ["auto", "v9-loose"],
])("a Java client's transaction on the %s listener reaches a STOMP consumer", async (listener, capture) => {
  const stomp = await connectStomp(broker.ports.stomp);
  const orders = await stomp.subscribe("/queue/orders");
  const socket = net.connect(broker.ports[listener], "127.0.0.1").resume();
  socket.end(capturedSends(capture));

  const [text, bytes, map, stream, object] = await orders.take(5);
  expect(text).toMatchObject({ text: "nul \0 é 😀", headers: { "reply-to": "/topic/replies", float: "1.5" } });
  expect([bytes.body, map.text, stream.text]).toEqual([Buffer.of(0, 255), '{"char":"é"}', '[1,"Ag=="]']);
  expect(object.headers["content-type"]).toBe("application/x-java-serialized-object");
  await Promise.all([stomp.disconnect(), socket.closed || once(socket, "close")]);
});

test("a client that waits for the broker's greeting gets it, once, and is then served", async () => {
  const stomp = await connectStomp(broker.ports.stomp);
  const orders = await stomp.subscribe("/queue/orders");
  const chunks = [];
  const socket = net.connect(broker.ports.tcp, "127.0.0.1").on("data", (chunk) => chunks.push(chunk));
  await once(socket, "data");
  socket.end(capturedSends("v12-tight-cached"));
  await orders.take(5);
  await Promise.all([stomp.disconnect(), socket.closed || once(socket, "close")]);
  expect(
    Buffer.concat(chunks)
      .toString("latin1")
      .match(/ProviderName/g),
  ).toHaveLength(1);
});

test("the UDP listener ignores junk, and answers a login with a ping that is smaller than it", async () => {
  const socket = dgram.createSocket("udp4");
  onTestFinished(() => void socket.close());
  await once(socket.bind(0, "127.0.0.1"), "listening");
  const login = capturedFrames("v9-loose")[1];
  for (const datagram of [Buffer.from("junk"), login]) socket.send(datagram, broker.ports.udp, "127.0.0.1");

  const [ping] = await once(socket, "message");
  expect(ping.subarray(0, 5)).toEqual(Buffer.of(0, 0, 0, 6, 10));
  expect(ping.length).toBeLessThan(login.length);
});

test("past 1024 UDP peers that have not logged in, the oldest is forgotten", async () => {
  const login = capturedFrames("v9-loose")[1];
  const open = async () => {
    const socket = dgram.createSocket("udp4");
    await once(socket.bind(0, "127.0.0.1"), "listening");
    return socket;
  };
  /** Each connection pings with a random number of its own. */
  const pingFor = async (socket) => {
    socket.send(login, broker.ports.crowded, "127.0.0.1");
    return (await once(socket, "message"))[0];
  };
  const oldest = await open();
  onTestFinished(() => void oldest.close());
  const usedPorts = new Set();
  const addStrangersUpTo = async (count) => {
    while (usedPorts.size < count) {
      const socket = await open();
      usedPorts.add(socket.address().port);
      await pingFor(socket);
      socket.close();
    }
  };

  const ping = await pingFor(oldest);
  await addStrangersUpTo(1023);
  expect(await pingFor(oldest)).toEqual(ping);
  await addStrangersUpTo(1024);
  expect(await pingFor(oldest)).not.toEqual(ping);
});
