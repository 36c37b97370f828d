import fs from "node:fs";
import path from "node:path";
import { SILENT_LOG } from "@ferrymq/commands/testing";
import { Journal } from "@ferrymq/store";
import { beforeAll, describe, expect, test } from "vitest";
import { queue, textOf, topic } from "../../packages/core/test/harness.ts";
import { browse, pullAll } from "../../packages/core/test/power-cuts/journal-broker.ts";
import { World } from "../../packages/network/test/world.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";
import { addBrokerOn } from "./networked-broker.ts";
import {
  DELAY_MS,
  DURABLE_SUBSCRIPTION,
  KEPT_SESSION,
  NUMBERED,
  OWN_SUBSCRIPTION,
  writeFixture,
} from "./write-fixture.ts";

const FIXTURES = path.join(import.meta.dirname, "fixtures");
const RECORD_KINDS = [
  ...["arrival", "broker", "departure", "filter", "job", "member", "network", "outbox", "producer", "queue"],
  ...["sent", "session", "shipment", "state", "subscription", "transaction"],
];
const NETWORK_RECORD_KINDS = ["advert", "edge", "fact", "mark", "retained"];
const FACT_KINDS = [
  ...["arrived", "broker", "client", "edge", "group", "group-ended", "group-member", "leaving", "moves", "queue"],
  ...["stalled", "temporary", "topic"],
];

/** What the pattern finds in the keys, once each. */
const kindsIn = (records, pattern) =>
  [...new Set([...records.keys()].flatMap((key) => pattern.exec(key)?.[1] ?? []))].sort();

/** FERRYMQ_SAVE_FIXTURE=format-N keeps what it writes as a new fixture. A released one is never written again. */
async function writeAfresh(): Promise<string> {
  const data = temporaryDirectory();
  await writeFixture(data);
  const journal = path.join(data, "journal");
  const name = process.env.FERRYMQ_SAVE_FIXTURE;
  if (name !== undefined) {
    const filter = (file) => !/\/(lock|ballast|spill)$/.test(file);
    fs.cpSync(journal, path.join(FIXTURES, name), { recursive: true, force: false, errorOnExist: true, filter });
  }
  return journal;
}

describe.each([
  { name: "the journal of format 1", make: async () => path.join(FIXTURES, "format-1"), laterKinds: [] },
  { name: "a journal written now", make: writeAfresh, laterKinds: ["leaving"] },
])("$name", ({ make, laterKinds }) => {
  let original: string;
  beforeAll(async () => {
    original = await make();
  });

  function copy() {
    const dataDirectory = temporaryDirectory();
    const directory = path.join(dataDirectory, "journal");
    fs.cpSync(original, directory, { recursive: true });
    return { dataDirectory, directory };
  }

  async function withCore(use) {
    const { broker } = await addBrokerOn(new World(), copy().directory);
    await use(broker, async (name) => browse(await broker.connect(), queue(name)));
    await broker.core.stop();
    expect(broker.faults).toEqual([]);
  }

  test("has every kind of record, and each of the core's own backlogs", async () => {
    const journal = new Journal({ directory: copy().directory, log: SILENT_LOG });
    const { records, backlogs } = await journal.open();
    await journal.close();

    expect(kindsIn(records, /^(\w+)\//)).toEqual(RECORD_KINDS);
    expect(kindsIn(records, /^network\/(\w+)\//)).toEqual([...NETWORK_RECORD_KINDS, ...laterKinds].sort());
    expect(kindsIn(records, /^network\/fact\/.*?"kind":"([\w-]+)"/)).toEqual(FACT_KINDS);
    expect([...records.keys()]).toEqual(expect.arrayContaining(["broker/run", "broker/sequence", "broker/moves"]));
    expect([...backlogs.keys()]).toEqual(expect.arrayContaining([1, 2, 3, 4]));
  });

  test("gives back queues, dead letters, retained messages and what a producer has sent before", () =>
    withCore(async (broker, waitingIn) => {
      const client = await broker.connect();
      await pullAll(client, queue("jobs"));
      await pullAll(client, queue("ActiveMQ.DLQ"));
      await pullAll(client, { destination: topic("state"), retained: "always" });
      await client.send(queue("numbered"), "twice", NUMBERED, { deduplicate: true });

      expect(client.deliveries.map(textOf)).toEqual(["in flight", "poison", "retained"]);
      expect(client.deliveries[0].redelivered).toBe(true);
      expect(client.deliveries[1].message.details.deadLetterCause).toContain("It cannot be read");
      expect(await waitingIn("numbered")).toEqual(["once"]);
    }));

  test("keeps a queue and a subscription paused", () =>
    withCore(async (broker) => {
      const paused = ["queue://paused", "resting", "queue://jobs"].map((label) => broker.backlog(label).paused);
      expect(paused).toEqual([true, true, false]);
    }));

  test.for([
    { kind: "commit", jobs: ["in flight"], invoices: ["sent in doubt"] },
    { kind: "rollback", jobs: ["settled in doubt", "in flight"], invoices: [] },
  ])("has a prepared transaction that takes a $kind", ({ kind, jobs, invoices }) =>
    withCore(async (broker, waitingIn) => {
      const client = await broker.connect();
      expect((await client.ask({ kind: "recover" })).transactionIds).toEqual(["prepared"]);
      await client.ask({ kind, transactionId: "prepared" });

      expect([await waitingIn("jobs"), await waitingIn("invoices")]).toEqual([jobs, invoices]);
    }),
  );

  test("resumes a session and a durable subscription, with their records, filters and backlogs", () =>
    withCore(async (broker) => {
      const app = await broker.connect({ clientId: "app" });
      const device = await broker.connect({ clientId: "device", session: KEPT_SESSION });
      await app.send(topic("news.eu.north"), "for the wider filter");
      await pullAll(app, undefined, DURABLE_SUBSCRIPTION);
      await pullAll(device, undefined, OWN_SUBSCRIPTION);

      expect(device.connected).toMatchObject({ sessionResumed: true, records: new Map([["packet", "17"]]) });
      expect(app.deliveries.map(textOf)).toEqual(["for both", "for the wider filter"]);
      expect(device.deliveries.map(textOf)).toEqual(["for both"]);
    }));

  test("sends a scheduled message and a will when they are due", () =>
    withCore(async (broker, waitingIn) => {
      expect([await waitingIn("later"), await waitingIn("wills")]).toEqual([[], []]);
      const client = await broker.connect();
      await client.subscribe(queue("later"));
      await client.subscribe(queue("wills"));
      await broker.advance(DELAY_MS);

      await expectSoon(() => client.deliveries.map(textOf).sort()).toEqual(["device is gone", "scheduled"]);
    }));

  test("keeps what is in doubt or waiting for another broker, and knows which clients have moved", () =>
    withCore(async (broker) => {
      const outbox = broker.core.backlogs().find(({ kind }) => kind === "outbox");
      const comer = await broker.connect({ clientId: "comer", session: KEPT_SESSION });

      expect(broker.backlog("queue://remote")).toMatchObject({ waiting: 0, inFlight: 1 });
      expect(outbox).toMatchObject({ waiting: 1, inFlight: 1 });
      expect(broker.backlog("leaver")).toBeDefined();
      expect(comer.connected.sessionResumed).toBe(true);
    }));

  test("starts the real broker, which decodes what each protocol stored", async () => {
    const broker = await startBroker({ dataDirectory: copy().dataDirectory });
    const client = await connectStomp(broker.ports.stomp);

    expect(await client.browse("/queue/orders")).toMatchObject([
      { text: "nul \0 é 😀", headers: { "reply-to": "/topic/replies", float: "1.5" } },
      { body: Buffer.of(0, 255) },
      { text: '{"char":"é"}' },
      { text: '[1,"Ag=="]' },
      { headers: { "content-type": "application/x-java-serialized-object" } },
    ]);
    expect(await client.browse("/queue/protocols")).toMatchObject([
      { text: "from STOMP", headers: { colour: "red" } },
      { text: "from MQTT", headers: { colour: "green" } },
      { text: "from AMQP", headers: { colour: "blue" } },
    ]);
    await broker.stop();
  });
});
