import net from "node:net";
import { Destination } from "@ferrymq/commands";
import { queue, topic } from "../../packages/core/test/harness.ts";
import { World } from "../../packages/network/test/world.ts";
import { capturedSends } from "../../packages/openwire/test/captured.ts";
import { until } from "../../test-support/waiting.ts";
import { connectAmqp } from "../support/amqp.ts";
import { startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { addBrokerOn } from "./networked-broker.ts";

export const KEPT_SESSION = { resume: true, keepForMs: Infinity };
export const OWN_SUBSCRIPTION = { subscription: { name: "own", lifetime: "session" } };
export const DURABLE_SUBSCRIPTION = { subscription: { name: "audit", lifetime: "durable" } };
export const DELAY_MS = 60_000;
export const NUMBERED = { details: { producerId: "ID:producer", producerSequence: 7 } };

const group = (name) => ({ subscription: { name, global: true, shared: true, lifetime: "durable" } });
const mentions = (items, text) => items.some((item) => item?.includes(text));

/**
 * Fills a data directory with every kind of record. The real process stores each protocol's encoding first. The rest
 * is done in this process, where a link can be frozen halfway through a hand-over.
 */
export async function writeFixture(dataDirectory: string): Promise<void> {
  await sendOverEachProtocol(dataDirectory);
  const world = new World();
  const { broker, journal } = await addBrokerOn(world, `${dataDirectory}/journal`);
  await leaveMessages(broker);
  await leaveClients(broker);
  await leaveHandOvers(world, broker, journal);
  await broker.core.stop();
}

async function sendOverEachProtocol(dataDirectory) {
  const broker = await startBroker({ dataDirectory });
  await (await connectStomp(broker.ports.stomp)).send("/queue/protocols", "from STOMP", { colour: "red" });
  const { client } = await connectMqtt(broker.ports.mqtt, { protocolVersion: 5, reconnectPeriod: 0 });
  const properties = { userProperties: { colour: "green" } };
  await client.publishAsync("$queue/protocols", "from MQTT", { qos: 1, properties });
  const amqpMessage = { body: "from AMQP", durable: true, application_properties: { colour: "blue" } };
  await (await connectAmqp(broker.ports.amqp)).send("protocols", amqpMessage);
  await sendAsJava(broker);
  await broker.stop();
}

/** Replays the real Java client, up to where it has committed a message of each type to the queue `orders`. */
async function sendAsJava({ ports }) {
  net.connect(ports.openwire, "127.0.0.1").resume().end(capturedSends("v12-tight-cached"));
  const client = await connectStomp(ports.stomp);
  await until(async () => (await client.browse("/queue/orders")).length > 0);
}

async function leaveMessages(broker) {
  const client = await broker.connect();
  await client.send(topic("state"), "retained", { retain: true });
  await client.send(queue("later"), "scheduled", { details: { schedule: { delay: DELAY_MS } } });
  await client.send(queue("numbered"), "once", NUMBERED, { deduplicate: true });

  await client.sendAll(queue("jobs"), ["consumed", "poison", "settled in doubt", "in flight"]);
  await client.subscribe(queue("jobs"));
  await until(() => client.deliveries.length === 4);
  const [consumed, poison, settledInDoubt] = client.deliveries;
  await client.settle(consumed);
  await client.settle(poison, "dead-letter", { cause: "It cannot be read" });

  await client.send(queue("paused"), "held back");
  await broker.core.operator.setPaused(broker.backlog("queue://paused").id, true);

  const transactionId = "prepared";
  await client.ask({ kind: "begin", transactionId, global: true });
  await client.settle(settledInDoubt, "accept", { transactionId });
  await client.send(queue("invoices"), "sent in doubt", {}, { transactionId });
  await client.ask({ kind: "prepare", transactionId });
}

async function leaveClients(broker) {
  const app = await broker.connect({ clientId: "app" });
  await app.subscribe(topic("news.>"), { ...DURABLE_SUBSCRIPTION, credit: 0 });

  const will = { message: app.message(queue("wills"), "device is gone"), delayMs: DELAY_MS };
  const device = await broker.connect({ clientId: "device", session: { ...KEPT_SESSION, will } });
  await device.subscribe(topic("news.*"), { ...OWN_SUBSCRIPTION, credit: 0 });
  await device.ask({ kind: "changeRecords", records: [{ key: "packet", value: "17" }] });
  await app.send(topic("news.eu"), "for both");

  await (await broker.connect({ clientId: "resting" })).subscribe(topic("rest"), DURABLE_SUBSCRIPTION);
  await broker.core.operator.setPaused(broker.backlog("resting").id, true);
}

async function roam(broker, clientId, filter?) {
  const client = await broker.connect({ clientId, takeOver: true, session: KEPT_SESSION });
  await client.subscribe(filter, { ...OWN_SUBSCRIPTION, credit: 0 });
}

async function leaveHandOvers(world, here, journal) {
  const holds = (prefix) => [...journal.records.keys()].some((key) => key.startsWith(prefix));
  const there = await world.addBroker("there");
  await roam(here, "leaver", topic("far"));
  await roam(there, "settler", topic("home"));
  await roam(there, "comer", topic("near"));
  await (await there.connect()).subscribe(queue("remote"));
  await (await there.connect({ clientId: "remote" })).subscribe(topic("abroad"), DURABLE_SUBSCRIPTION);
  await roam(here, "stuck", topic("late"));
  await (await here.connect()).subscribe(topic("work"), group("ended"));
  await leaveUnfinishedArrival(world, there);
  const link = await world.link(here, there, { duplex: true });
  await until(() =>
    mentions(
      there.disk.batches.flat().map(({ key }) => key),
      "leaver",
    ),
  );
  await until(() => mentions([...journal.records.keys()], "comer"));
  await leaveOtherDemand(there);
  await until(() => holds("network/retained/"));
  await roam(here, "settler");
  await until(() => holds("broker/moves") && !holds("arrival/"));
  await roam(there, "leaver");
  await until(() => mentions([...journal.records.values()], '"stage":"flushed"') && !holds("shipment/"));

  // Once the move has been granted, the other broker's disk stalls, so that nothing more is ever receipted.
  const commit = journal.commit.bind(journal);
  journal.commit = (operations) => {
    if (operations.some(({ key }) => key?.startsWith("arrival/"))) there.disk.hold();
    return commit(operations);
  };
  roam(here, "comer").catch(() => {});
  await until(() => holds("arrival/"));
  roam(there, "stuck").catch(() => {});
  await until(() => mentions(link.pipes[0].written, '"clientId":"stuck","session"'));
  const producer = await here.connect();
  await producer.send(queue("remote"), "shipped");
  await until(() => link.pipes.some(({ written }) => mentions(written, "shipped")));
  // Two looks at an outbox that has not moved.
  for (const _look of [1, 2]) await there.advance(10_000);
  await until(() => mentions([...journal.records.keys()], "stalled"));
  link.cut();
  await producer.send(topic("abroad"), "for the other broker");
}

/** The kinds of fact that no hand-over brings about, and a retained message to be synchronised. */
async function leaveOtherDemand(broker) {
  const client = await broker.connect();
  await client.subscribe(topic("work"), group("workers"));
  await client.ask({ kind: "createDestination", destination: Destination.parse("temp-queue://replies") });
  await client.send(topic("remote.state"), "retained there", { retain: true });
  // Its end is announced only as long as another broker has it.
  const quitter = await broker.connect();
  await quitter.subscribe(topic("work"), group("ended"));
  quitter.vanish();
  await client.ask({ kind: "deleteSubscription", ...group("ended") });
}

/** A client comes from a third broker, which is cut off before it hears of that. */
async function leaveUnfinishedArrival(world, broker) {
  const third = await world.addBroker("third");
  await roam(third, "drifter", topic("adrift"));
  const link = await world.link(broker, third, { duplex: true });
  const commit = broker.disk.commit.bind(broker.disk);
  broker.disk.commit = (operations) => {
    if (operations.some(({ key }) => key?.startsWith("arrival/"))) link.cut();
    return commit(operations);
  };
  await roam(broker, "drifter");
}
