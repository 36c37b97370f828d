import { describe, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { freshName, freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { DURABLE } from "../support/stomp.ts";

const broker = new SharedBroker({
  schedulePeriodForDestinationPurge: 50,
  destinations: [{ queue: "Consumer.declared.VirtualTopic.early" }],
  destinationPolicy: [
    { queue: "idle.>", gcInactiveDestinations: true, inactiveTimeoutBeforeGC: 100 },
    { queue: "plain.>", inactiveTimeoutBeforeGC: 100 },
  ],
  virtualTopics: [{ name: "VirtualTopic.>" }, { name: "Picky.>", prefix: "Apps.*.", selectorAware: true }],
  compositeDestinations: [
    {
      queue: "orders",
      forwardTo: [{ queue: "orders.all" }, { queue: "orders.big", selector: "size = 'big'" }, { topic: "orders.seen" }],
    },
    { topic: "tapped", forwardOnly: false, forwardTo: [{ queue: "tap" }] },
    { queue: "ping", forwardOnly: false, forwardTo: [{ queue: "pong" }] },
    { queue: "pong", forwardOnly: false, forwardTo: [{ queue: "ping" }] },
  ],
});

describe.each(["queue", "topic"])("a temporary %s", (kind) => {
  const ownName = `/temp-${kind}/answers`;

  /** Its owner, the owner's subscription, and the name by which others know it. */
  async function temporary() {
    const [queue, owner] = [freshQueue(), await broker.connect()];
    const answers = await owner.subscribe(ownName);
    await owner.send(queue, "question", { "reply-to": ownName });
    const [question] = await (await broker.connect()).browse(queue);
    return { owner, answers, remoteName: question.headers["reply-to"] };
  }

  test("brings each reply to the connection that asked, though both use one name", async () => {
    const [first, second, service] = [await temporary(), await temporary(), await broker.connect()];
    expect(first.remoteName).toMatch(`/remote-temp-${kind}/`);
    await service.send(second.remoteName, "for second");
    await service.send(first.remoteName, "for first");
    expect(await first.answers.next()).toMatchObject({ text: "for first", headers: { destination: ownName } });
    expect(await second.answers.texts(1)).toEqual(["for second"]);
  });

  test("cannot be read by another connection, alone or in a list", async () => {
    const { remoteName } = await temporary();
    for (const destination of [remoteName, `/${kind}/other,${remoteName}`]) {
      await expect((await broker.connect()).subscribe(destination)).rejects.toMatchObject({ reason: "not-authorized" });
    }
  });

  test("is not reached by a wildcard", async () => {
    const { owner, answers, remoteName } = await temporary();
    const everything = await (await broker.connect()).subscribe(`/${kind}/>`, { selector: "spied = 'yes'" });
    await owner.sendAll(remoteName, ["private", "private"], { spied: "yes" });
    await answers.take(2);
    await owner.send(`/${kind}/public`, "marker", { spied: "yes" });
    expect(await everything.textsUntil("marker")).toEqual([]);
  });

  test("ends with its owner, and then a list that names it is refused whole", async () => {
    const [{ owner, remoteName }, queue] = [await temporary(), freshQueue()];
    await owner.disconnect();
    await expect((await broker.connect()).send(`${queue},${remoteName}`)).rejects.toMatchObject({
      reason: "not-found",
    });
    expect(await broker.held(queue)).toEqual([]);
  });
});

describe("wildcards and lists", () => {
  test("a wildcard consumer takes from queues that exist and queues made later, and sees their real names", async () => {
    const [base, client] = [freshQueue(), await broker.connect()];
    await client.send(`${base}.old`);
    await client.send(`${base}.too.deep`, "left");
    const subscription = await client.subscribe(`${base}.*`);
    await subscription.next();
    await client.send(`${base}.new`);
    await subscription.next();
    expect(subscription.all.map(({ headers }) => headers.destination)).toEqual([`${base}.old`, `${base}.new`]);
    expect(await broker.held(`${base}.too.deep`)).toEqual(["left"]);
  });

  test("SUBSCRIBE with a receipt to a list or wildcard of queues always gets their backlogs", async () => {
    const client = await broker.connect();
    await Promise.all(
      numbered(60).map(async (_, round) => {
        const base = freshQueue();
        await Promise.all([client.send(`${base}.a`, "a"), client.send(`${base}.b`, "b")]);
        const subscription = await client.subscribe(round % 2 === 0 ? `${base}.>` : `${base}.a,${base}.b`);
        expect((await subscription.texts(2)).sort()).toEqual(["a", "b"]);
      }),
    );
  });

  test("SEND to a list puts a copy in each, under one id", async () => {
    const destinations = [freshQueue(), freshQueue(), freshTopic()];
    const client = await broker.connect();
    const subscriptions = await Promise.all(destinations.map((destination) => client.subscribe(destination)));
    await client.send(destinations.join(","), "copy");
    const copies = await Promise.all(subscriptions.map(async (subscription) => (await subscription.next()).headers));
    const shared = { "message-id": copies[0]["message-id"], "original-destination": destinations.join(",") };
    expect(copies).toMatchObject(destinations.map((destination) => ({ ...shared, destination })));
  });

  test("SEND to a wildcard is refused rather than lost", async () => {
    await expect((await broker.connect()).send("/queue/a.*")).rejects.toMatchObject({ reason: "invalid-destination" });
  });
});

describe("virtual topics", () => {
  test("each application's queue gets a copy that its workers share, and plain subscribers get theirs", async () => {
    const [name, client] = [freshName("VirtualTopic"), await broker.connect()];
    const workers = [
      await client.subscribe(`/queue/Consumer.A.${name}`),
      await client.subscribe(`/queue/Consumer.A.${name}`),
    ];
    const [other, plain] = [
      await client.subscribe(`/queue/Consumer.B.${name}`),
      await client.subscribe(`/topic/${name}`),
    ];
    await client.sendAll(`/topic/${name}`, numbered(2));
    expect([...(await workers[0].texts(1)), ...(await workers[1].texts(1))].sort()).toEqual(numbered(2));
    expect([await other.texts(2), await plain.texts(2)]).toEqual([numbered(2), numbered(2)]);
    expect(other.all[0].headers["original-destination"]).toBe(`/topic/${name}`);
  });

  test("an empty consumer queue is still a subscription after kill -9", async () => {
    const [name, client] = [freshName("VirtualTopic"), await broker.connect()];
    await client.subscribe(`/queue/Consumer.A.${name}`);
    await broker.crash();
    await (await broker.connect()).send(`/topic/${name}`, "kept");
    expect(await broker.held(`/queue/Consumer.A.${name}`)).toEqual(["kept"]);
  });

  test("a consumer queue with a wildcard gets topics that appear later", async () => {
    const [name, client] = [freshName("VirtualTopic"), await broker.connect()];
    const subscription = await client.subscribe(`/queue/Consumer.A.${name}.>`);
    await client.send(`/topic/${name}.later`, "found");
    expect(await subscription.texts(1)).toEqual(["found"]);
  });

  test("a queue named in the configuration collects from the start", async () => {
    await (await broker.connect()).send("/topic/VirtualTopic.early", "early");
    expect(await broker.held("/queue/Consumer.declared.VirtualTopic.early")).toEqual(["early"]);
  });

  test("a message that finds no consumer queue is reported in the log", async () => {
    const name = freshName("VirtualTopic");
    await (await broker.connect()).send(`/topic/${name}`, "too early");
    expect((await broker.process.waitForLog(name)).level).toBe("warn");
  });

  test("selectorAware copies only what a consumer wants", async () => {
    const [name, client] = [freshName("Picky"), await broker.connect()];
    const subscription = await client.subscribe(`/queue/Apps.A.${name}`, { selector: "n = 1" });
    for (const n of numbered(2)) await client.send(`/topic/${name}`, n, { n });
    expect(await subscription.texts(1)).toEqual(["1"]);
    await client.disconnect();
    expect(await broker.held(`/queue/Apps.A.${name}`)).toEqual([]);
  });
});

describe("composite destinations", () => {
  test("forward to queues and topics, by selector, and keep nothing", async () => {
    const client = await broker.connect();
    const seen = await client.subscribe("/topic/orders.seen");
    for (const size of ["big", "small"]) await client.send("/queue/orders", size, { size });
    expect(await seen.texts(2)).toEqual(["big", "small"]);
    const held = await Promise.all(["orders.all", "orders.big", "orders"].map((name) => broker.held(`/queue/${name}`)));
    expect(held).toEqual([["big", "small"], ["big"], []]);
  });

  test("with forwardOnly:false, also deliver where the message was sent", async () => {
    const client = await broker.connect();
    const subscription = await client.subscribe("/topic/tapped");
    await client.send("/topic/tapped", "both");
    expect([await subscription.texts(1), await broker.held("/queue/tap")]).toEqual([["both"], ["both"]]);
  });

  test("that forward to each other do not loop", async () => {
    await (await broker.connect()).send("/queue/ping", "once");
    expect([await broker.held("/queue/ping"), await broker.held("/queue/pong")]).toEqual([["once"], ["once"]]);
  });
});

test("idle queues are removed by policy only, and never while they have a message or a consumer", async () => {
  const client = await broker.connect();
  const advisories = await client.subscribe("/topic/ActiveMQ.Advisory.Queue");
  const [unruled, full, attended] = [freshQueue(), freshQueue("idle"), freshQueue("idle")];
  await (await client.subscribe(unruled)).unsubscribe();
  await client.send(full, "kept");
  await client.subscribe(attended);
  const abandoned = numbered(200).map(() => freshQueue("idle"));
  const browsers = await broker.connect();
  await Promise.all(abandoned.map((queue) => browsers.subscribe(queue)));
  await browsers.drop();

  const removed = [];
  while (removed.length < abandoned.length) {
    const advisory = JSON.parse((await advisories.next()).text);
    if (advisory.removed) removed.push(advisory.destination.replace("queue://", "/queue/"));
  }
  expect(removed.sort()).toEqual(abandoned.sort());
  expect(await client.held(full)).toEqual(["kept"]);
});

test("a durable subscription is deleted by an UNSUBSCRIBE that names it, once it is detached", async () => {
  const topic = freshTopic();
  const identity = await broker.leaveDurable(topic);
  const client = await broker.connect(identity);
  await client.send(topic, "dropped with it");
  await client.request("UNSUBSCRIBE", { id: "any", ...DURABLE });
  const subscription = await client.subscribe(topic, DURABLE);
  await client.send(topic, "marker");
  expect(await subscription.textsUntil("marker")).toEqual([]);
  await expect(subscription.unsubscribe(DURABLE)).rejects.toMatchObject({ reason: "in-use" });
});
