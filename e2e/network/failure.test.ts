import { once } from "node:events";
import net from "node:net";
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { reservePort } from "../../test-support/ports.ts";
import { numbered } from "../../test-support/samples.ts";
import { eventually } from "../../test-support/waiting.ts";
import { BrokerProcess, startBroker } from "../support/broker.ts";
import { connectorTo, untilDemandKnown, untilLinked } from "../support/network.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import type { Relay } from "../support/relay.ts";
import { held, keepSending, linksAt, retainedAt, startRelayedPair, stompAt } from "./setup.ts";

let A: BrokerProcess;
let B: BrokerProcess;
let relay: Relay;

beforeAll(async () => {
  const staticallyIncludedDestinations = [{ queue: "pushed.>" }];
  ({ A, B, relay } = await startRelayedPair({ duplex: true, prefetchSize: 50, staticallyIncludedDestinations }));
});

const timesDown = (broker: BrokerProcess) => broker.timesLogged("A link is down");

const untilInTouch = () => Promise.all([untilDemandKnown(A, B), untilDemandKnown(B, A)]);

async function cutLink(): Promise<void> {
  const before = [A, B].map(timesDown);
  relay.refuse();
  await Promise.all([A, B].map((broker, index) => broker.untilLogged("A link is down", before[index] + 1)));
}

describe("a cut link", () => {
  // A link that the test before brought back may not be up yet.
  beforeEach(async () => void (await untilInTouch()));

  test("after the peer has stored messages but before it could say so, causes no duplicate", async () => {
    const inbox = await (await stompAt(B)).subscribe("/queue/doubt");
    await untilDemandKnown(A, B);
    relay.loseAnswers();
    const sender = await stompAt(A);
    await sender.sendAll("/queue/doubt", numbered(10));
    expect(await inbox.texts(10)).toEqual(numbered(10));
    await cutLink();
    await A.crash();
    relay.mend();

    await (await stompAt(A)).send("/queue/doubt", "marker");
    expect(await inbox.textsUntil("marker")).toEqual([]);
    expect([await held(A, "/queue/ActiveMQ.DLQ"), await held(B, "/queue/ActiveMQ.DLQ")]).toEqual([[], []]);
  });

  test("costs subscribers nothing, and a durable one not even over restarts of both brokers", async () => {
    const durable = async () => {
      const client = await stompAt(B, { "client-id": "reader" });
      return { client, inbox: await client.subscribe("/topic/news", { "activemq.subscriptionName": "news" }) };
    };
    await (await durable()).client.disconnect();
    const plain = await (await stompAt(B)).subscribe("/topic/news");
    await untilDemandKnown(A, B);
    await cutLink();
    await (await stompAt(A)).sendAll("/topic/news", numbered(5));
    relay.mend();
    expect(await plain.texts(5)).toEqual(numbered(5));

    await B.kill();
    await (await stompAt(A)).sendAll("/topic/news", numbered(5, 5));
    await A.crash();
    await (await stompAt(A)).sendAll("/topic/news", [...numbered(5, 10), "marker"]);
    await B.start();
    expect(await (await durable()).inbox.textsUntil("marker")).toEqual(numbered(15));
  });

  test("does not let a retained value outlive its deletion, and the newer of two values wins", async () => {
    const [atA, atB] = [await RawMqtt.connect(A.ports.mqtt), await RawMqtt.connect(B.ports.mqtt)];
    const retain = { qos: 1, retain: true } as const;
    await atA.publish("state/door", "open", retain);
    await eventually(async () => expect(await retainedAt(B, "state/#")).toEqual(["open"]));
    await cutLink();
    await atA.publish("state/door", "", retain);
    await atA.publish("state/light", "older", retain);
    await retainedAt(A, "state/#");
    await atB.publish("state/light", "newer", retain);
    await A.restart();
    relay.mend();
    for (const broker of [A, B]) {
      await eventually(async () => expect(await retainedAt(broker, "state/#")).toEqual(["newer"]));
    }
  });

  test("comes back and stays up, although it is slow and far more than the sockets hold waits on both sides", async () => {
    const queues = ["/queue/bulk.east", "/queue/bulk.west"];
    const inboxes = [await (await stompAt(B)).subscribe(queues[0]), await (await stompAt(A)).subscribe(queues[1])];
    await untilInTouch();
    await cutLink();
    const cuts = timesDown(A);
    const bodies = Array(16).fill(Buffer.alloc(1024 * 1024));
    for (const [index, broker] of [A, B].entries()) {
      const sender = await stompAt(broker);
      for (const body of bodies) await sender.send(queues[index], body, { persistent: false });
    }
    relay.slowDown(2);
    onTestFinished(() => relay.slowDown(0));
    relay.mend();

    for (const inbox of inboxes) await inbox.take(bodies.length);
    expect(timesDown(A)).toBe(cuts);
  });
});

test("kill -9 of either end under load loses, repeats and reorders no persistent message", async () => {
  const queue = "/queue/pushed.load";
  const confirmed: string[] = [];
  for (const [round, victim] of [B, A, B, A].entries()) {
    await untilDemandKnown(A, B);
    const load = keepSending(await stompAt(A), queue, round * 1_000_000);
    await load.confirmed.take(150);
    await victim.kill();
    confirmed.push(...(await load.stop()));
    await victim.start();
  }
  await (await stompAt(A)).send(queue, "marker");
  const arrived = await (await (await stompAt(B)).subscribe(queue)).textsUntil("marker");
  const isConfirmed = new Set(confirmed);
  expect(arrived.filter((text) => isConfirmed.has(text))).toEqual(confirmed);
  expect(arrived).toEqual([...new Set(arrived)].sort((a, b) => Number(a) - Number(b)));
});

// The refusal takes 5 s, so the next test, which has brokers of its own, runs meanwhile.
test.concurrent("a client whose session is beyond a cut link is refused, rather than given an empty one", async () => {
  const session = { clientId: "device", clean: false };
  const atB = await RawMqtt.connect(B.ports.mqtt, session);
  await atB.subscribe("for-device", { qos: 1 });
  await atB.disconnect();
  await (await stompAt(B)).send("/topic/for-device", "kept");
  await untilDemandKnown(A, B);
  await cutLink();
  const SERVER_UNAVAILABLE = 3;
  expect((await RawMqtt.connect(A.ports.mqtt, session)).connack.returnCode).toBe(SERVER_UNAVAILABLE);

  relay.mend();
  await untilDemandKnown(A, B);
  expect((await (await RawMqtt.connect(A.ports.mqtt, session)).receive()).text).toBe("kept");
});

test.concurrent("a broker starts without its peer, retries after any kind of failure, and shows the last error", async () => {
  const port = await reservePort();
  const early = await startBroker({ admin: true, config: { networkConnectors: [connectorTo(port)] } });
  const expectError = (pattern: RegExp) =>
    eventually(async () => {
      expect(await linksAt(early)).toMatchObject([{ state: "down", lastError: expect.stringMatching(pattern) }]);
    });
  await expectError(/nothing listens there/);
  await early.waitForLog(/nothing listens there/);

  let answer = (socket: net.Socket) => socket.end();
  const impostor = net.createServer((socket) => answer(socket.on("error", () => {}).resume()));
  cleanUpLater(() => impostor.close());
  await once(impostor.listen(port, "127.0.0.1"), "listening");
  await expectError(/closed/);
  answer = (socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n");
  await expectError(/is the peer a .* listener of FerryMQ/);
  await once(impostor.close(), "close");

  const late = new BrokerProcess({});
  late.ports.openwire = port;
  await late.start();
  await untilLinked(early);
  await eventually(async () => expect(await linksAt(early)).toMatchObject([{ state: "up" }]));
});
