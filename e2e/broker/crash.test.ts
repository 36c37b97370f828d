import { randomInt } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { Inbox } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { LANES, type Lane } from "./lanes.ts";

const SEED = Number(process.env.FERRYMQ_SEED ?? randomInt(2 ** 31));
const ROUNDS = Number(process.env.FERRYMQ_CRASHES ?? 5);
const SENDS_IN_FLIGHT = 32;

const plan = fc.record({
  confirmationsBeforeKill: fc.integer({ min: 1, max: 600 }),
  furtherDelayMs: fc.integer({ min: 0, max: 15 }),
  /** Some rounds leave a backlog and unacknowledged deliveries behind, and in others the consumers keep up. */
  acknowledgements: fc.integer({ min: 0, max: 1500 }),
});

const textOf = (number: number) => `${number} ${"x".repeat((number * 37) % 1000)}`;

/** All that one lane's clients were told, over every life of the broker. */
class Ledger {
  readonly lane: Lane;
  readonly confirmed = new Inbox<number>("the confirmations");
  readonly acknowledged = new Set<number>();
  readonly acknowledgementConfirmed = new Set<number>();
  readonly faults: string[] = [];
  #lastSent = 0;

  constructor(lane: Lane) {
    this.lane = lane;
  }

  /** Keeps sends in flight until the broker dies. */
  async startProducing(broker: BrokerProcess): Promise<void> {
    const send = await this.lane.produce(broker.ports);
    const sendForEver = async (): Promise<void> => {
      for (;;) await this.#sendNext(send);
    };
    for (let count = 0; count < SENDS_IN_FLIGHT; count++) sendForEver().catch(() => {});
  }

  /** Returns what it was given, which ends when the broker dies. */
  async startConsuming(broker: BrokerProcess, acknowledgements: number): Promise<Inbox<number>> {
    const next = await this.lane.consume(broker.ports);
    const delivered = new Inbox<number>(`the ${this.lane.name} consumer`);
    const consumeForEver = async (): Promise<void> => {
      for (;;) {
        const { text, acknowledge } = await next();
        const number = Number.parseInt(text, 10);
        const previous = delivered.all.at(-1) ?? 0;
        if (text !== textOf(number)) this.faults.push(`${number} was changed`);
        if (number <= previous) this.faults.push(`${number} came after ${previous}`);
        if (this.acknowledgementConfirmed.has(number)) this.faults.push(`${number} came back`);
        if (delivered.all.length < acknowledgements) {
          this.acknowledged.add(number);
          acknowledge().then(
            () => this.acknowledgementConfirmed.add(number),
            () => {},
          );
        }
        delivered.push(number);
      }
    };
    consumeForEver().catch(delivered.fail);
    return delivered;
  }

  async drain(broker: BrokerProcess): Promise<void> {
    const delivered = await this.startConsuming(broker, Infinity);
    const last = await this.#sendNext(await this.lane.produce(broker.ports));
    await delivered.find((number) => number === last);
  }

  async #sendNext(send: (text: string) => Promise<unknown>): Promise<number> {
    const number = ++this.#lastSent;
    await send(textOf(number));
    this.confirmed.push(number);
    return number;
  }
}

test("kill -9 under load loses nothing confirmed, brings back nothing acknowledged, and keeps the order", async () => {
  // Small files and little memory, so that kills also land in file changes, compaction and paging.
  const persistenceAdapter = { journal: { journalMaxFileLength: "128kb" } };
  const broker = await startBroker({ config: { persistenceAdapter, systemUsage: { memoryUsage: "1mb" } } });
  const ledgers = LANES.map((lane) => new Ledger(lane));

  for (const round of fc.sample(plan, { seed: SEED, numRuns: ROUNDS, unbiased: true })) {
    const consumers = await Promise.all(ledgers.map((ledger) => ledger.startConsuming(broker, round.acknowledgements)));
    const goals = ledgers.map(({ confirmed }) => confirmed.all.length + round.confirmationsBeforeKill);
    await Promise.all(ledgers.map((ledger) => ledger.startProducing(broker)));
    await Promise.all(ledgers.map(({ confirmed }, lane) => confirmed.find(() => confirmed.all.length >= goals[lane])));
    await setTimeout(round.furtherDelayMs);
    await broker.kill();
    await Promise.allSettled(consumers.map((delivered) => delivered.find(() => false)));
    await broker.start();
  }
  await Promise.all(ledgers.map((ledger) => ledger.drain(broker)));

  for (const { lane, confirmed, acknowledged, acknowledgementConfirmed, faults } of ledgers) {
    const lost = confirmed.all.filter((number) => !acknowledged.has(number));
    expect({ lost, faults }, `${lane.name}, with FERRYMQ_SEED=${SEED}`).toEqual({ lost: [], faults: [] });
    expect(acknowledgementConfirmed.size, `${lane.name} confirms acknowledgements`).toBeGreaterThan(0);
  }
}, 600_000);

test("an MQTT session, its subscription and backlog, and retained messages survive kill -9", async () => {
  const broker = await startBroker();
  const session = { clientId: "thermostat", clean: false };
  const device = await RawMqtt.connect(broker.ports.mqtt, session);
  await device.subscribe("orders/+", { qos: 1 });
  await device.disconnect();
  const publisher = await RawMqtt.connect(broker.ports.mqtt);
  await publisher.publish("orders/heat", "before the crash", { qos: 1 });
  await publisher.publish("state/hall", "18", { qos: 1, retain: true });
  await publisher.publish("state/hall", "21", { qos: 1, retain: true });
  await publisher.publish("state/attic", "9", { qos: 1, retain: true });
  await publisher.publish("state/attic", "", { qos: 1, retain: true });

  await broker.crash();

  const { client, messages } = await connectMqtt(broker.ports.mqtt);
  await client.publishAsync("orders/cool", "after the crash", { qos: 1 });
  const resumed = await connectMqtt(broker.ports.mqtt, session);
  expect(resumed.connack.sessionPresent).toBe(true);
  expect(await resumed.messages.texts(2)).toEqual(["before the crash", "after the crash"]);

  await client.subscribeAsync("state/#", { qos: 1 });
  await client.publishAsync("state/marker", "marker", { qos: 1 });
  const retained = await messages.takeUntil(({ text }) => text === "marker");
  expect(retained).toMatchObject([{ topic: "state/hall", text: "21", retain: true }]);
});
