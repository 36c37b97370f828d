import { expect, test } from "vitest";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { freshName, freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { DURABLE, INDIVIDUAL, NOT_PERSISTENT, ONE_AT_A_TIME, PERSISTENT } from "../support/stomp.ts";

const PAGED = { memoryLimit: "64kb", redeliveryPolicy: { maximumRedeliveries: -1 } };
const broker = new SharedBroker({
  destinationPolicy: [
    { queue: "paged.>", ...PAGED },
    { queue: "prioritized.>", ...PAGED, prioritizedMessages: true },
    { topic: "paged.>", ...PAGED },
    { topic: "last3.>", recoveredMessageCount: 3 },
    { queue: "small.>", vmQueueCursor: true, memoryLimit: "50kb", sendFailIfNoSpace: true },
  ],
});

test.each(["paged", "prioritized"])(
  "on a %s queue with selectors, groups, retries and consumers that come and go, each message is consumed once",
  async (policy) => {
    const [queue, producer] = [freshQueue(policy), await broker.connect()];
    const consumed: string[] = [];
    const send = (text: string, n: number): Promise<void> =>
      producer.send(queue, text, {
        lane: n % 3,
        priority: n % 10,
        persistent: n % 4 !== 0,
        JMSXGroupID: n % 5 === 0 ? `group${n % 15}` : undefined,
      });

    async function work(lane: number): Promise<void> {
      for (let done = 0; done < 200; ) {
        const client = await broker.connect();
        const headers = { ...INDIVIDUAL, selector: `lane = ${lane}`, "activemq.prefetchSize": 1 + lane * 20 };
        const subscription = await client.subscribe(queue, headers);
        for (let turn = 1; turn <= 40 && done < 200; turn++) {
          const message = await subscription.next();
          if (turn % 13 === 0) {
            await message.nack();
          } else {
            await message.ack();
            consumed.push(message.text.trimEnd());
            done++;
          }
        }
        await client.drop();
      }
    }

    const bodies = padded(600, 1500);
    await Promise.all(bodies.slice(0, 400).map(send));
    await Promise.all([work(0), work(1), work(2), ...bodies.slice(400).map((text, index) => send(text, 400 + index))]);
    expect(consumed.sort()).toEqual(numbered(600).sort());
    expect(await broker.held(queue)).toEqual([]);
  },
);

test("a group whose consumer is stuck does not hide other groups that are on disk behind it", async () => {
  const [queue, client] = [freshQueue("paged"), await broker.connect()];
  const stuck = await client.subscribe(queue, ONE_AT_A_TIME);
  await client.sendAll(queue, padded(300, 1000), { JMSXGroupID: "stuck" });
  await stuck.next();
  await client.sendAll(queue, numbered(3), { JMSXGroupID: "other" });
  const free = await client.subscribe(queue);
  expect(await free.texts(3)).toEqual(numbered(3));
  await stuck.unsubscribe();
  expect(numbersOf(await free.take(300))).toEqual(numbered(300));
});

test("messages that a selector took from the middle of the disk stay gone after kill -9", async () => {
  const [queue, client] = [freshQueue("paged"), await broker.connect()];
  await Promise.all(padded(300, 1000).map((text, n) => client.send(queue, text, { odd: n % 2 })));
  const odd = await (await client.subscribe(queue, { ack: "client", selector: "odd = 1" })).take(150);
  await odd[149].ack();
  await broker.crash();
  expect(numbersOf(await (await broker.connect()).browse(queue))).toEqual(numbered(300).filter((_, n) => n % 2 === 0));
});

test("a durable subscription on disk that narrows its selector keeps the matches, in order", async () => {
  const topic = freshTopic("paged");
  const client = await broker.connect(await broker.leaveDurable(topic));
  await Promise.all(padded(300, 1000).map((text, n) => client.send(topic, text, { n, persistent: n % 2 === 0 })));
  const subscription = await client.subscribe(topic, { ...DURABLE, selector: "n >= 250" });
  expect(numbersOf(await subscription.take(50))).toEqual(numbered(50, 250));
});

test("a new durable subscription that is retroactive gets the history once, and not again when it resumes", async () => {
  const [topic, client] = [freshTopic("last3"), await broker.connect({ "client-id": freshName() })];
  const headers = { ...DURABLE, ack: "client", "activemq.retroactive": true };
  await client.sendAll(topic, numbered(2));
  const first = await client.subscribe(topic, headers);
  await (await first.take(2))[1].ack();
  await first.unsubscribe();
  const second = await client.subscribe(topic, headers);
  await client.send(topic, "marker");
  expect(await second.textsUntil("marker")).toEqual([]);
});

test("a scheduled message to a virtual topic reaches the queues that exist when it falls due", async () => {
  const [name, client] = [freshName("VirtualTopic"), await broker.connect()];
  await client.send(`/topic/${name}`, "tick", {
    AMQ_SCHEDULED_PERIOD: 50,
    AMQ_SCHEDULED_REPEAT: -1,
    ...NOT_PERSISTENT,
  });
  const { headers } = await (await client.subscribe(`/queue/Consumer.late.${name}`)).next();
  expect(headers["original-destination"]).toBe(`/topic/${name}`);
  await client.send("/topic/ActiveMQ.Scheduler.Management", "", { AMQ_SCHEDULER_ACTION: "REMOVEALL" });
});

test("a delayed message's time to live starts when it falls due", async () => {
  const [queue, client, timestamp] = [freshQueue(), await broker.connect(), Date.now()];
  await client.send(queue, "", { AMQ_SCHEDULED_DELAY: 200, timestamp, expires: timestamp + 60_000 });
  const { headers } = await (await client.subscribe(queue)).next();
  expect(Number(headers.expires)).toBeGreaterThanOrEqual(timestamp + 60_200);
});

test("a list with one full queue is refused whole", async () => {
  const [small, roomy] = [freshQueue("small"), freshQueue()];
  const client = await broker.connect();
  const fill = async (): Promise<void> => {
    for (const text of padded(20, 10_000)) await client.send(`${roomy},${small}`, text);
  };
  await expect(fill()).rejects.toMatchObject({ reason: "no-space" });
  expect(await broker.held(roomy)).toEqual(await broker.held(small));
});

test("a dead letter that is sent back for another try starts with a clean record", async () => {
  const [queue, client, mark] = [freshQueue(), await broker.connect(), freshName()];
  const work = await client.subscribe(queue, INDIVIDUAL);
  const dead = await client.subscribe("/queue/ActiveMQ.DLQ", { selector: `mark = '${mark}'` });
  await client.send(queue, "bad", { mark, ...PERSISTENT });
  await (await work.next()).nack();
  const letter = await dead.next();
  await client.send(letter.headers["original-destination"], letter.text, { ...letter.headers, destination: queue });
  const retry = await work.next();
  expect(retry.headers["message-id"]).not.toBe(letter.headers["message-id"]);
  await retry.nack();
  expect((await dead.next()).headers["message-id"]).toBe(retry.headers["message-id"]);
});

test("workers that each take one message and leave cause no dead letters", async () => {
  const queue = freshQueue();
  await (await broker.connect()).sendAll(queue, numbered(12));
  for (const text of numbered(12)) {
    const worker = await broker.connect();
    const message = await (await worker.subscribe(queue, INDIVIDUAL)).next();
    expect(message.text).toBe(text);
    await message.ack();
    await worker.disconnect();
  }
});
