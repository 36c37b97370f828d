import { beforeAll, expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { DURABLE, NOT_PERSISTENT, PERSISTENT } from "../support/stomp.ts";

const broker = new SharedBroker({ destinationPolicy: [{ queue: "paged.>", memoryLimit: "64kb" }] });
const SAMPLE = "/queue/sample";

beforeAll(async () => {
  const jms = { type: "order", "correlation-id": "c1", priority: 7, timestamp: 1000, JMSXGroupID: "g" };
  const properties = { weight: 9, price: 1.5, name: "it's 100%", urgent: true, run: "a".repeat(20_000) };
  await (await broker.connect()).send(SAMPLE, "sample", { ...jms, ...properties });
});

test.each([
  ["weight = 9 AND weight = '9' AND weight > 8.5 AND price > 1", true],
  ["weight * 2 + 1 = 19 AND -weight < 0 AND weight / 3 = 3", true],
  ["weight BETWEEN 1 AND 9 AND weight NOT BETWEEN 10 AND 20", true],
  ["name IN ('x', 'it''s 100%') AND name NOT IN ('y')", true],
  ["name LIKE 'it_s %!%' ESCAPE '!' AND name NOT LIKE 'IT%'", true],
  ["urgent = TRUE and absent is null and weight is not null", true],
  ["JMSType = 'order' AND JMSCorrelationID = 'c1' AND JMSPriority = 7", true],
  ["JMSTimestamp = 1000 AND JMSXGroupID = 'g' AND JMSDeliveryMode = 'PERSISTENT'", true],
  ["absent = 1 OR weight = 9", true],
  ["NOT (absent = 1 AND weight = 0)", true],
  ["absent <> 1", false],
  ["NOT (absent = 1)", false],
  ["NOT (absent = 1 OR weight = 0)", false],
  ["Weight = 9", false],
  [`run LIKE '${"%a".repeat(40)}%b'`, false],
])("%s is %s", async (selector, matches) => {
  expect(await broker.held(SAMPLE, { selector })).toEqual(matches ? ["sample"] : []);
});

test.each([
  ["that does not parse", "weight ="],
  ["that is JavaScript", "process.exit(1)"],
  ["that nests without bound", `${"(".repeat(20_000)}a = 1${")".repeat(20_000)}`],
])("a selector %s is refused", async (_, selector) => {
  const client = await broker.connect();
  await expect(client.subscribe(SAMPLE, { selector })).rejects.toMatchObject({ reason: "invalid-selector" });
});

test("consumers with different selectors share a queue, and what nobody wants stays", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const low = await client.subscribe(queue, { selector: "n < 2" });
  const high = await client.subscribe(queue, { selector: "n > 3" });
  for (const n of numbered(6)) await client.send(queue, n, { n });
  expect([await low.texts(2), await high.texts(2)]).toEqual([numbered(2), numbered(2, 4)]);
  await client.disconnect();
  expect(await broker.held(queue)).toEqual(["2", "3"]);
});

test.each([PERSISTENT, NOT_PERSISTENT])(
  "with %j, a selector reaches past thousands of messages on disk",
  async (kind) => {
    const [queue, client] = [freshQueue("paged"), await broker.connect()];
    await client.sendAll(queue, padded(2000, 300), kind);
    await client.send(queue, "old", { ...kind, wanted: "yes" });
    await client.sendAll(queue, padded(200, 300), kind);
    const picky = await client.subscribe(queue, { selector: "wanted = 'yes'" });
    expect(await picky.texts(1)).toEqual(["old"]);

    await client.send(queue, "new", { ...kind, wanted: "yes" });
    expect(await picky.texts(1)).toEqual(["new"]);
    expect(numbersOf(await (await client.subscribe(queue)).take(2200))).toEqual([...numbered(2000), ...numbered(200)]);
  },
);

test("a selector that fails on a message troubles neither the producer nor later subscribers", async () => {
  const [topic, client] = [freshTopic(), await broker.connect()];
  const failing = await client.subscribe(topic, { selector: "w * 2 = 18" });
  const later = await client.subscribe(topic);
  const producer = await broker.connect();
  for (const w of ["nine", "9"]) await producer.send(topic, w, { w });
  expect([await failing.texts(1), await later.texts(2)]).toEqual([["9"], ["nine", "9"]]);
});

test("a durable subscription resumed with another selector keeps what that matches, over a restart too", async () => {
  const topic = freshTopic();
  const identity = await broker.leaveDurable(topic, { selector: "n > 0" });
  const producer = await broker.connect();
  for (const n of numbered(4)) await producer.send(topic, n, { n });
  await broker.crash();
  const client = await broker.connect(identity);
  const subscription = await client.subscribe(topic, { ...DURABLE, selector: "n <> 2" });
  await client.send(topic, "marker", { n: 9 });
  expect(await subscription.textsUntil("marker")).toEqual(["1", "3"]);
});
