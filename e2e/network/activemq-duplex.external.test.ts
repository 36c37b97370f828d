import { beforeAll, describe, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { eventually, expectSoon } from "../../test-support/waiting.ts";
import { type ActiveMqProcess, startActiveMq } from "../support/activemq.ts";
import { adminClient, openStream, operate } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectorTo, untilDemandKnown, untilLinked } from "../support/network.ts";
import { Relay } from "../support/relay.ts";
import { DURABLE, INDIVIDUAL, PERSISTENT } from "../support/stomp.ts";
import {
  type Broker,
  clientOf,
  connectorXml,
  heldAt,
  LINK_IS_UP,
  Publisher,
  untilLinkedAgain,
  Worker,
} from "./activemq-setup.ts";
import { linksAt } from "./setup.ts";

/** Two FerryMQ networks share one ActiveMQ. Each has an `edge` broker with the link, and an `inner` one behind it. */
type Mode = "dialling" | "dialled";
const MODES: Mode[] = ["dialling", "dialled"];

let old: ActiveMqProcess;
const networks = {} as Record<Mode, { edge: BrokerProcess; inner: BrokerProcess; relay: Relay }>;

const included = (mode: Mode) => [`${mode}.>`, `*.${mode}.>`, `Consumer.*.VirtualTopic.${mode}`, "probe.>", "*.DLQ"];

beforeAll(async () => {
  const startEdge = (mode: Mode, networkConnectors: unknown[]) =>
    startBroker({ admin: true, config: { brokerName: `${mode}-edge`, networkConnectors } });
  const dialled = await startEdge("dialled", []);
  const toDialled = await Relay.open(dialled.ports.openwire);
  const both = (name: string) => `<queue physicalName="${name}"/><topic physicalName="${name}"/>`;
  const lists = `<excludedDestinations>${both("dialled.wild.secret")}${both("dialling.>")}</excludedDestinations>
    <staticallyIncludedDestinations><queue physicalName="dialled.pushed"/></staticallyIncludedDestinations>`;
  const connector = connectorXml(toDialled.port, 'name="out" duplex="true"', lists);
  const elements = `<networkConnectors>${connector}</networkConnectors>
    <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
      <virtualTopic name="VirtualTopic.dialling"/><virtualTopic name="VirtualTopic.dialled" local="true"/>
    </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`;
  old = await startActiveMq({ elements });

  const toOld = await Relay.open(old.ports.openwire);
  const dialling = await startEdge("dialling", [
    connectorTo(toOld.port, {
      name: "old",
      duplex: true,
      dynamicallyIncludedDestinations: included("dialling").flatMap((name) => [{ queue: name }, { topic: name }]),
      excludedDestinations: [{ queue: "dialling.wild.secret" }, { topic: "dialling.wild.secret" }],
      staticallyIncludedDestinations: [{ queue: "dialling.pushed" }],
    }),
  ]);
  for (const [mode, edge, relay] of [
    ["dialling", dialling, toOld],
    ["dialled", dialled, toDialled],
  ] as const) {
    const networkConnectors = [connectorTo(edge.ports.openwire, { duplex: true })];
    const inner = await startBroker({ admin: true, config: { brokerName: `${mode}-inner`, networkConnectors } });
    await Promise.all([edge.untilLogged(LINK_IS_UP), untilLinked(inner)]);
    networks[mode] = { edge, inner, relay };
  }
}, 120_000);

async function untilAllKnown(mode: Mode): Promise<void> {
  await untilDemandKnown(old, networks[mode].inner);
  await untilDemandKnown(networks[mode].inner, old);
  await untilDemandKnown(old, networks[mode].edge);
}

async function subscribeDurably(broker: Broker, topic: string, clientId: string) {
  const client = await eventually(() => clientOf(broker, { "client-id": clientId }));
  return { client, inbox: await client.subscribe(topic, DURABLE) };
}

describe.each(MODES)("a duplex link, with FerryMQ %s", (mode) => {
  const directions = () => {
    const { inner } = networks[mode];
    return [["in", old, inner] as const, ["out", inner, old] as const];
  };

  test("a queue follows demand both ways, to and from a broker behind the one with the link", async () => {
    for (const [way, from, to] of directions()) {
      const [queue, sender] = [`/queue/${mode}.orders.${way}`, await clientOf(from)];
      await sender.sendAll(queue, numbered(30), { ...PERSISTENT, colour: "red", "correlation-id": "c" });
      const inbox = await (await clientOf(to)).subscribe(queue);
      await sender.sendAll(queue, numbered(30, 30), PERSISTENT);
      expect(await inbox.texts(60)).toEqual(numbered(60));
      expect(inbox.all[0].headers).toMatchObject({ colour: "red", "correlation-id": "c", persistent: "true" });
      await expectSoon(() => heldAt(from, queue)).toEqual([]);

      await inbox.unsubscribe();
      await untilAllKnown(mode);
      await sender.send(queue, "stays", PERSISTENT);
      await untilAllKnown(mode);
      expect(await heldAt(from, queue)).toEqual(["stays"]);
    }
  });

  test("what a consumer on FerryMQ leaves behind goes back to one on ActiveMQ", async () => {
    const [queue, leaver] = [`/queue/${mode}.left`, await clientOf(networks[mode].edge)];
    await (await clientOf(old)).sendAll(queue, numbered(10), PERSISTENT);
    await (await leaver.subscribe(queue, INDIVIDUAL)).take(10);
    await leaver.disconnect();
    expect(await (await (await clientOf(old)).subscribe(queue)).texts(10)).toEqual(numbered(10));
  });

  test("a selector on ActiveMQ draws only what it matches", async () => {
    const [queue, sender] = [`/queue/${mode}.selected`, await clientOf(networks[mode].edge)];
    for (const size of [1, 5, 9]) await sender.send(queue, String(size), { size });
    const inbox = await (await clientOf(old)).subscribe(queue, { selector: "size > 3" });
    expect(await inbox.texts(2)).toEqual(["5", "9"]);
    await expectSoon(() => heldAt(networks[mode].edge, queue)).toEqual(["1"]);
  });

  test("a topic reaches each subscriber once, whatever overlaps, and is not echoed", async () => {
    const { edge, inner } = networks[mode];
    const clients = await Promise.all([old, edge, inner].map((broker) => clientOf(broker)));
    const inboxes = [];
    for (const name of ["news.a", "news.*", "*.a"]) {
      for (const client of clients) inboxes.push(await client.subscribe(`/topic/${mode}.${name}`));
    }
    await untilAllKnown(mode);
    const topic = `/topic/${mode}.news.a`;
    for (const [index, client] of clients.entries()) {
      await client.sendAll(topic, numbered(10, 10 * index), { persistent: index === 1 });
      for (const inbox of inboxes) expect(await inbox.texts(10)).toEqual(numbered(10, 10 * index));
    }
    await untilAllKnown(mode);
    await clients[0].send(topic, "end");
    for (const inbox of inboxes) expect(await inbox.textsUntil("end")).toEqual([]);
  });

  test("a reply reaches the temporary queue of a requester on either side, with no wait before the request", async () => {
    for (const [way, from, to] of directions()) {
      const [queue, asker, answerer] = [`/queue/${mode}.ask.${way}`, await clientOf(from), await clientOf(to)];
      const requests = await answerer.subscribe(queue);
      await untilAllKnown(mode);
      const replies = await asker.subscribe("/temp-queue/replies");
      await asker.send(queue, "question", { "reply-to": "/temp-queue/replies" });
      await answerer.send((await requests.next()).headers["reply-to"], "answer");
      expect(await replies.texts(1)).toEqual(["answer"]);
    }
  });

  test("a virtual topic fills each consumer queue once, beside plain subscribers on both sides", async () => {
    const topic = `/topic/VirtualTopic.${mode}`;
    const clients = [await clientOf(old), await clientOf(networks[mode].inner)];
    const queues = ["Old", "New"].map((name) => `/queue/Consumer.${name}.VirtualTopic.${mode}`);
    const inboxes = [];
    for (const [index, client] of clients.entries()) {
      inboxes.push(await client.subscribe(topic), await client.subscribe(queues[index]));
    }
    await untilAllKnown(mode);
    for (const [index, client] of clients.entries()) {
      await client.sendAll(topic, numbered(10, 10 * index), PERSISTENT);
      for (const inbox of inboxes) expect(await inbox.texts(10)).toEqual(numbered(10, 10 * index));
    }
    await untilAllKnown(mode);
    await clients[0].send(topic, "end", PERSISTENT);
    for (const inbox of inboxes) expect(await inbox.textsUntil("end")).toEqual([]);
    for (const queue of [...queues, "/queue/ActiveMQ.DLQ"]) await expectSoon(() => heldAt(old, queue)).toEqual([]);
  });

  test("an excluded destination stays, though a wildcard on the other side matches it", async () => {
    const { edge } = networks[mode];
    // ActiveMQ's own bridge takes such a queue's messages, and then holds them.
    const ways =
      mode === "dialling"
        ? [
            [edge, old],
            [old, edge],
          ]
        : [[edge, old]];
    for (const [from, to] of ways) {
      const [sender, receiver] = [await clientOf(from), await clientOf(to)];
      await (await receiver.subscribe(`/queue/${mode}.wild.secret`)).unsubscribe();
      for (const kind of ["queue", "topic"]) {
        const inbox = await receiver.subscribe(`/${kind}/${mode}.wild.>`);
        await untilAllKnown(mode);
        for (const name of ["secret", "open"]) await sender.send(`/${kind}/${mode}.wild.${name}`, name, PERSISTENT);
        expect(await inbox.texts(1)).toEqual(["open"]);
      }
      await receiver.disconnect();
      expect(await (await sender.subscribe(`/queue/${mode}.wild.secret`)).texts(1)).toEqual(["secret"]);
      await sender.disconnect();
      await untilAllKnown(mode);
    }
  });

  test("a statically included queue crosses with no consumer, and stays there", async () => {
    const [queue, { edge }] = [`/queue/${mode}.pushed`, networks[mode]];
    await (await clientOf(old)).send(queue, "from ActiveMQ", PERSISTENT);
    await (await clientOf(edge)).send(queue, "from FerryMQ", PERSISTENT);
    await expectSoon(() => heldAt(edge, queue)).toEqual(["from ActiveMQ"]);
    await expectSoon(() => heldAt(old, queue)).toEqual(["from FerryMQ"]);
  });

  test("durable subscribers on both sides miss nothing while they and the link are away", async () => {
    const { edge, inner, relay } = networks[mode];
    const topic = `/topic/${mode}.kept`;
    // ActiveMQ's bridge would serve a durable subscriber from this one's subscription, which keeps nothing.
    await (await clientOf(edge)).subscribe(topic);
    await untilAllKnown(mode);
    const sides = [old, inner].map((broker, index) => () => subscribeDurably(broker, topic, `${mode}-kept-${index}`));
    for (const subscribe of sides) await (await subscribe()).client.disconnect();
    await untilAllKnown(mode);
    const relinked = untilLinkedAgain(edge);
    relay.refuse();
    await expectSoon(async () => (await linksAt(edge)).map(({ state }) => state)).toContain("down");
    await (await clientOf(old)).sendAll(topic, numbered(10), PERSISTENT);
    await (await clientOf(inner)).sendAll(topic, numbered(10, 10), PERSISTENT);
    relay.mend();
    await relinked();
    for (const subscribe of sides) {
      const { inbox } = await subscribe();
      expect((await inbox.texts(20)).toSorted()).toEqual(numbered(20).toSorted());
    }
  });

  test("what ActiveMQ sends again, after lost answers and a kill of FerryMQ, is delivered once", async () => {
    const { edge, relay } = networks[mode];
    const [queue, topic] = [`/queue/${mode}.again`, `/topic/${mode}.again`];
    const workers = [new Worker(queue), new Worker(topic, `${mode}-again`)];
    for (const worker of workers) await worker.startAt(edge);
    await untilAllKnown(mode);
    if (mode === "dialled") relay.loseAnswers();
    else relay.loseRequests();
    const sender = await clientOf(old);
    for (const destination of [queue, topic]) await sender.sendAll(destination, numbered(20), PERSISTENT);
    for (const worker of workers) await worker.consumed.take(20);
    await edge.crash();
    for (const worker of workers) await worker.startAt(edge);
    for (const destination of [queue, topic]) await sender.send(destination, "20", PERSISTENT);
    for (const worker of workers) await worker.until("20");
    for (const worker of workers) expect(worker.consumed.all).toEqual(numbered(21));
    await untilLinked(edge);
  });

  test("status, the map, why and trace show the link, on every broker of the network", async () => {
    const { edge, inner } = networks[mode];
    const queue = `${mode}.watched`;
    const inbox = await (await clientOf(old)).subscribe(`/queue/${queue}`);
    await untilAllKnown(mode);
    for (const broker of [edge, inner]) {
      const { brokers, links } = await adminClient(broker).call("getNetwork", {});
      const { id, isReachable } = brokers.find(({ name }) => name === "localhost (ActiveMQ)");
      const link = links.find((each) => each[mode === "dialling" ? "to" : "from"] === id);
      expect({ isReachable, ...link }).toMatchObject({ isReachable: true, state: "up", duplex: true });
      expect((await operate(broker, ["why", queue])).stdout).toContain("ActiveMQ localhost has a consumer");
    }
    expect((await operate(inner, ["network", "status"])).stdout).toContain("localhost (ActiveMQ)");
    expect((await operate(edge, ["why", `${mode}.wild.secret`])).stdout).toMatch(/with ActiveMQ localhost excludes/);
    const trace = await openStream(adminClient(edge), "trace", { destination: `queue://${queue}` });
    await (await clientOf(edge)).send(`/queue/${queue}`, "seen");
    await inbox.next();
    await trace.find((event) => JSON.stringify(event).includes("to broker localhost (ActiveMQ)"));
  });
});

test("a FerryMQ's own consumers take back what they sent, and only what their selectors match", async () => {
  const { edge } = networks.dialling;
  const [queue, leaver, client] = ["/queue/dialling.back", await clientOf(old), await clientOf(edge)];
  for (const size of [1, 5, 9]) await client.send(queue, String(size), { size });
  await (await leaver.subscribe(queue, INDIVIDUAL)).take(3);
  await leaver.disconnect();
  expect(await (await client.subscribe(queue, { selector: "size > 3" })).texts(2)).toEqual(["5", "9"]);
  await expectSoon(() => heldAt(old, queue)).toEqual(["1"]);
});

test("a virtual topic's message that a subscriber on ActiveMQ rejects is no spare copy, and can be fetched", async () => {
  const { edge } = networks.dialling;
  const [subscriber, client] = [await clientOf(old, { "client-id": "picky" }), await clientOf(edge)];
  const inbox = await subscriber.subscribe("/topic/VirtualTopic.dialling", { ...DURABLE, ...INDIVIDUAL });
  await untilAllKnown("dialling");
  await client.send("/topic/VirtualTopic.dialling", "rejected", PERSISTENT);
  await (await inbox.next()).nack();
  const deadLetters = await client.subscribe("/queue/ActiveMQ.DLQ");
  expect(await deadLetters.texts(1)).toEqual(["rejected"]);
  await client.disconnect();
});

test("a destination that is not included does not cross", async () => {
  const { edge } = networks.dialling;
  await (await clientOf(edge)).subscribe("/queue/unlisted");
  await (await clientOf(old)).send("/queue/unlisted", "stays", PERSISTENT);
  await untilAllKnown("dialling");
  expect(await heldAt(old, "/queue/unlisted")).toEqual(["stays"]);
});

test("a link from a second broker of the network is refused, and so is a second link for the same topics", async () => {
  const { edge, inner } = networks.dialling;
  const toEdge = connectorTo(edge.ports.openwire, { duplex: true });
  await inner.reload({ brokerName: "dialling-inner", networkConnectors: [toEdge, connectorTo(old.ports.openwire)] });
  await inner.waitForLog(/already has the link .*old.* with broker dialling-edge of this network.*loop/);
  await inner.reload({ brokerName: "dialling-inner", networkConnectors: [toEdge] });

  const twice = ["first", "second"].map((name) => connectorTo(old.ports.openwire, { name }));
  const doubler = await startBroker({ config: { networkConnectors: twice } });
  await doubler.waitForLog("a second that carries the same topics would double them");
  await doubler.stop();
});

test("through a kill of either side under traffic both ways, nothing that was confirmed is lost", async () => {
  const flows = MODES.flatMap((mode) => {
    const { inner } = networks[mode];
    return [
      [old, inner],
      [inner, old],
    ].map(([from, to], index) => {
      const [queue, topic] = [`/queue/${mode}.kill.${index}`, `/topic/${mode}.kill.${index}`];
      const workers = [new Worker(queue), new Worker(topic, `${mode}-kill-${index}`)];
      return { from, to, workers, publisher: new Publisher([queue, topic]) };
    });
  });
  const edges = MODES.map((mode) => networks[mode].edge);
  const startClients = async (isRestarted: (broker: Broker) => boolean) => {
    for (const { to, workers } of flows) for (const worker of workers) if (isRestarted(to)) await worker.startAt(to);
    for (const mode of MODES) await untilAllKnown(mode);
    for (const { from, publisher } of flows) if (isRestarted(from)) await publisher.startAt(from);
  };
  const sendMore = () => Promise.all(flows.map(({ publisher }) => publisher.sendMore(20)));

  await startClients(() => true);
  await sendMore();
  await Promise.all(edges.map((edge) => edge.crash()));
  await Promise.all(edges.map((edge) => edge.untilLogged(LINK_IS_UP)));
  await sendMore();
  await old.crash();
  await startClients((broker) => broker === old);
  await sendMore();
  for (const { publisher } of flows) await publisher.stop();

  for (const { to, publisher, workers } of flows) {
    for (const worker of workers) {
      const missing = () => publisher.confirmed.all.filter((text) => !worker.consumed.all.includes(text));
      // An acknowledgement that ActiveMQ took just before it died may have got no receipt.
      await expectSoon(() => missing().filter((text) => !worker.unanswered.has(text))).toEqual([]);
      if (to !== old) expect(new Set(worker.consumed.all).size).toBe(worker.consumed.all.length);
    }
  }
}, 180_000);
