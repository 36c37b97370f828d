import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSoon } from "../../../test-support/waiting.ts";
import { type Broker, type Client, type Consumer, createBroker, RequestTimeoutError } from "../src/index.ts";

let broker: Broker;
let client: Client;

beforeAll(async () => {
  broker = await createBroker({ persistent: false });
  client = await broker.connect();
});
afterAll(() => broker.stop());

/** Acknowledges and returns what comes before a marker, which it sends now. */
async function textsSoFar(consumer: Consumer, destination: string): Promise<string[]> {
  await client.send(destination, "marker", { properties: { marker: true } });
  const texts: string[] = [];
  for (;;) {
    const message = await consumer.receive();
    await message.ack();
    if (message.body === "marker") return texts;
    texts.push(message.text());
  }
}

async function browse(queue: string, selector?: string): Promise<string[]> {
  const texts: string[] = [];
  for await (const message of client.browse(queue, { selector })) texts.push(message.text());
  return texts;
}

test("a program that sends in a loop leaves the event loop free for sockets", async () => {
  let hasTurned = false;
  setImmediate(() => {
    hasTurned = true;
  });
  for (let count = 0; count < 10; count++) await client.send("topic://nobody", "", { persistent: false });
  expect(hasTurned).toBe(true);
});

describe("a message", () => {
  test.for([
    ["text", "Grüße ⛴"],
    ["bytes", Buffer.from([0, 255, 10])],
    ["a map", { name: "ferry", cars: 120, draught: 6.5, big: 2n ** 60n, far: 2 ** 40, decks: [1, null, { up: true }] }],
    ["a list", ["a", 1, Buffer.from("b")]],
    ["nothing", null],
  ] as const)("keeps a body of %s", async ([name, body]) => {
    await client.send(`bodies.${name}`, body);
    const consumer = await client.consume(`bodies.${name}`);
    expect((await consumer.receive()).body).toEqual(body);
  });

  test("keeps its headers, and names its real destination", async () => {
    const consumer = await client.consume("topic://headers.*");
    const options = {
      properties: { region: "eu", amount: 250, ["__proto__"]: "harmless" },
      priority: 7,
      persistent: false,
      correlationId: "order-7",
      replyTo: "topic://answers",
      type: "order",
      contentType: "application/json",
      groupId: "customer-1",
    };
    await client.send("topic://headers.eu", '{"id":7}', { ...options, timeToLiveMs: 600_000 });

    const message = await consumer.receive();
    expect(message).toMatchObject({ ...options, destination: "topic://headers.eu", redelivered: false });
    expect(Object.keys(message.properties)).toContain("__proto__");
    expect(message.expiresAt).toBe(message.timestamp + 600_000);
    expect(message.json()).toEqual({ id: 7 });
  });

  test("is not changed by what its sender or another receiver does to a buffer", async () => {
    const consumers = [await client.consume("topic://buffers"), await client.consume("topic://buffers")];
    const buffer = Buffer.from("first");
    const sent = client.send("topic://buffers", buffer);
    buffer.fill(0);
    await sent;
    ((await consumers[0].receive()).body as Buffer).fill(0);
    expect((await consumers[1].receive()).text()).toBe("first");
  });

  test("is refused if it holds what no protocol can carry, or is over the limit", async () => {
    const loop: unknown[] = [];
    loop.push(loop);
    await expect(client.send("refused", loop)).rejects.toThrow("nest at most 64 deep");
    await expect(client.send("refused", new Set([1]))).rejects.toThrow("cannot hold [object Set]");
    await expect(client.send("refused", [2n ** 63n])).rejects.toThrow("more than 64 bits");
    await expect(client.send("refused", "", { priority: 10 })).rejects.toThrow("priority must be");
    await expect(client.send("", "")).rejects.toMatchObject({ reason: "invalid-destination" });
    const tooLarge = Buffer.alloc(100 * 1024 * 1024 + 1);
    await expect(client.send("refused", tooLarge)).rejects.toMatchObject({ reason: "limit-exceeded" });
    expect(await browse("refused")).toEqual([]);
  });

  test("goes to every destination of a list", async () => {
    await client.send("list.a,list.b", "both");
    expect([await browse("list.a"), await browse("list.b")]).toEqual([["both"], ["both"]]);
  });

  test("can be scheduled, and retained", async () => {
    const consumer = await client.consume("scheduled");
    await client.send("scheduled", "far off", { schedule: { delayMs: 3_600_000 } });
    await client.send("scheduled", "tick", { schedule: { delayMs: 1, periodMs: 1, repeat: 1 } });
    expect([(await consumer.receive()).body, (await consumer.receive()).body]).toEqual(["tick", "tick"]);

    await client.send("topic://state.door", "open", { retain: true });
    const late = await client.consume("topic://state.*", { retroactive: true });
    expect(await late.receive()).toMatchObject({ body: "open", retained: true });
  });
});

describe("a consumer", () => {
  test("that leaves its loop gives back what it did not acknowledge, flagged only if it saw it", async () => {
    for (const text of ["done", "seen", "unseen"]) await client.send("loop", text);
    for await (const message of await client.consume("loop")) {
      if (message.body === "seen") break;
      await message.ack();
    }

    const next = await client.consume("loop");
    expect(await next.receive()).toMatchObject({ body: "seen", redelivered: true });
    expect(await next.receive()).toMatchObject({ body: "unseen", redelivered: false });
  });

  test("gets a retried message again, and can dead-letter it", async () => {
    await client.send("retried", "stubborn");
    const consumer = await client.consume("retried");
    await (await consumer.receive()).retry();
    const again = await consumer.receive();
    expect(again).toMatchObject({ body: "stubborn", redelivered: true, failures: 1 });
    await again.deadLetter("no such customer");
    await again.ack();

    const deadLetters = await client.consume("ActiveMQ.DLQ");
    expect(await deadLetters.receive()).toMatchObject({ body: "stubborn", deadLetterCause: "no such customer" });
    await deadLetters.close();
  });

  test("holds no more than its prefetch", async () => {
    const slow = await client.consume("prefetch", { prefetch: 1 });
    for (const text of ["1", "2", "3"]) await client.send("prefetch", text);
    expect(await textsSoFar(await client.consume("prefetch"), "prefetch")).toEqual(["2", "3"]);
    expect((await slow.receive()).body).toBe("1");
  });

  test("with autoAck consumes only what the program took", async () => {
    for (const text of ["1", "2", "3"]) await client.send("auto", text);
    const consumer = await client.consume("auto", { autoAck: true });
    await consumer.receive();
    await consumer.close();
    expect(await browse("auto")).toEqual(["2", "3"]);
  });

  test("loses nothing to a receive that timed out", async () => {
    const consumer = await client.consume("patience");
    expect(await consumer.receive({ timeoutMs: 1 })).toBeUndefined();
    await client.send("patience", "late");
    expect((await consumer.receive()).body).toBe("late");
  });

  test("gets only what its selector matches, and a bad selector is refused", async () => {
    for (const amount of [50, 150]) await client.send("selected", `${amount}`, { properties: { amount } });
    expect(await browse("selected", "amount < 100")).toEqual(["50"]);
    const consumer = await client.consume("selected", { selector: "amount > 100 OR marker = TRUE" });
    expect(await textsSoFar(consumer, "selected")).toEqual(["150"]);
    await expect(client.consume("selected", { selector: "amount >" })).rejects.toMatchObject({
      reason: "invalid-selector",
    });
  });

  test.for([undefined, "owner"])("of a durable subscription misses nothing while away (client id %s)", async (id) => {
    const subscriber = await broker.connect({ clientId: id });
    const subscribe = () => subscriber.consume("topic://news", { durable: "reader" });
    await (await subscribe()).close();
    await client.send("topic://news", "while away");
    const back = await subscribe();
    expect(await textsSoFar(back, "topic://news")).toEqual(["while away"]);

    await back.close();
    await subscriber.unsubscribe("reader");
    await client.send("topic://news", "after the end");
    expect(await textsSoFar(await subscribe(), "topic://news")).toEqual([]);
    await subscriber.close();
  });

  test("shares a subscription with others", async () => {
    const members = [];
    for (const member of [client, await broker.connect()]) {
      members.push(await member.consume("topic://jobs", { shared: "pool" }));
    }
    for (const text of ["1", "2"]) await client.send("topic://jobs", text);
    const received = await Promise.all(members.map((member) => member.receive()));
    expect(received.map(({ body }) => body).sort()).toEqual(["1", "2"]);
  });

  test("ends with its client, which then refuses to send", async () => {
    const other = await broker.connect();
    const consumer = await other.consume("closing");
    const waiting = expect(consumer.receive()).rejects.toThrow("closed");
    await other.close();
    await waiting;
    await expect(other.send("closing", "too late")).rejects.toMatchObject({ reason: "unavailable" });
  });
});

describe("a worker", () => {
  test("retries what its handler throws on, in order, and acknowledges the rest", async () => {
    for (const text of ["1", "2", "3"]) await client.send("work", text);
    const handled: string[] = [];
    const worker = await client.work("work", ({ body, failures }) => {
      handled.push(`${body}/${failures}`);
      if (body === "2" && failures < 2) throw new Error("Not yet");
    });

    await expectSoon(() => handled).toEqual(["1/0", "2/0", "2/1", "2/2", "3/0"]);
    await worker.close();
    expect(await browse("work")).toEqual([]);
  });

  test("is refused more than 10,000 handlers", async () => {
    await expect(client.work("crowded", () => {}, { concurrency: 10_001 })).rejects.toThrow(/concurrency.*10,?000/);
  });

  test("runs several handlers at once, and lets them finish when it is closed", async () => {
    for (const text of ["1", "2", "3"]) await client.send("busy", text);
    const finishers: (() => void)[] = [];
    const handler = () => new Promise<void>((finish) => finishers.push(finish));
    const worker = await client.work("busy", handler, { concurrency: 2 });
    await expectSoon(() => finishers.length).toBe(2);

    const closing = worker.close();
    for (const finish of finishers) finish();
    await closing;

    expect(await browse("busy")).toEqual(["3"]);
  });
});

describe("a transaction", () => {
  test("moves a message in one step", async () => {
    await client.send("move.from", "parcel");
    const consumer = await client.consume("move.from");
    const message = await consumer.receive();

    const result = await client.transaction(async (transaction) => {
      await transaction.send("move.to", message.text());
      await transaction.ack(message);
      return browse("move.to");
    });

    await consumer.close();
    expect(result).toEqual([]);
    expect([await browse("move.from"), await browse("move.to")]).toEqual([[], ["parcel"]]);
  });

  test("that throws sends nothing, and what it acknowledged comes again", async () => {
    await client.send("undo.from", "parcel");
    const consumer = await client.consume("undo.from");
    const message = await consumer.receive();

    const attempt = client.transaction(async (transaction) => {
      await transaction.send("undo.to", "parcel");
      await transaction.ack(message);
      throw new Error("Changed my mind");
    });

    await expect(attempt).rejects.toThrow("Changed my mind");
    expect(await consumer.receive()).toMatchObject({ body: "parcel", redelivered: true });
    expect(await browse("undo.to")).toEqual([]);
  });

  test("cannot acknowledge another client's message", async () => {
    await client.send("foreign", "parcel");
    const message = await (await client.consume("foreign")).receive();
    const other = await broker.connect();
    await expect(other.transaction((transaction) => transaction.ack(message))).rejects.toThrow("Another client");
  });
});

describe("a request", () => {
  test("gets its own reply, in whatever order replies come and whichever id they quote", async () => {
    const service = await (await broker.connect()).consume("service");
    const replies = Promise.all([client.request("service", "a"), client.request("service", "b")]);
    const [first, second] = [await service.receive(), await service.receive()];

    await second.reply(second.text().toUpperCase());
    await first.reply(first.text().toUpperCase(), { correlationId: first.id });

    expect((await replies).map(({ body }) => body)).toEqual(["A", "B"]);
  });

  test("fails when nobody answers in time, or its client closes", async () => {
    await expect(client.request("nobody", "hello", { timeoutMs: 5 })).rejects.toThrow(RequestTimeoutError);

    const other = await broker.connect();
    const service = await client.consume("mute");
    const unanswered = expect(other.request("mute", "hello")).rejects.toMatchObject({ reason: "unavailable" });
    const request = await service.receive();
    await other.close();
    await unanswered;
    expect(await request.reply("too late")).toBe(false);
  });
});
