import { beforeAll, describe, expect, test } from "vitest";
import { numbered, padded } from "../../test-support/samples.ts";
import { type AmqpClient, connectAmqp } from "../support/amqp.ts";
import { startBroker } from "../support/broker.ts";
import {
  accepted,
  conditionOf,
  encode,
  modified,
  RawAmqp,
  rejected,
  released,
  stateName,
} from "../support/raw-amqp.ts";

let port: number;
let client: AmqpClient;

beforeAll(async () => {
  const destinationPolicy = [
    { queue: ">", deadLetterStrategy: { strategy: "individual", queuePrefix: "dead." } },
    { queue: "small.>", vmQueueCursor: true, memoryLimit: "16kb" },
    { queue: "strict.>", vmQueueCursor: true, memoryLimit: "16kb", sendFailIfNoSpace: true },
  ];
  port = (await startBroker({ config: { destinationPolicy } })).ports.amqp;
  client = await connectAmqp(port);
});

const bodies = (deliveries) => deliveries.map(({ message }) => message.body);

describe("attach", () => {
  test("the address is echoed exactly as it was asked for", async () => {
    const raw = await RawAmqp.connect(port);
    raw.writeAttach("receiver", { address: "queue://echo?consumer.priority=3", capabilities: ["queue"] });
    const { source, role, initial_delivery_count } = await raw.expect("attach");
    expect([source.address, source.capabilities]).toEqual(["queue://echo?consumer.priority=3", ["queue"]]);
    expect([role, initial_delivery_count]).toEqual([false, 0]);

    raw.writeAttach("sender", "echo");
    const answer = await raw.expect("attach");
    expect([answer.target.address, answer.max_message_size]).toEqual(["echo", 100 * 1024 * 1024]);
    expect(await raw.expect("flow")).toMatchObject({ link_credit: 1000, delivery_count: 0 });
  });

  test.each([
    ["receiver", "source", "temp-queue://nobody's", "amqp:not-found"],
    ["receiver", "source", {}, "amqp:invalid-field"],
    ["receiver", "source", "q?consumer.priority=high", "amqp:invalid-field"],
    ["sender", "target", "queue://", "amqp:invalid-field"],
    ["sender", "target", undefined, "amqp:invalid-field"],
  ])("a refused %s gets an attach with no %s, then a detach with the error: %j", async (role, end, node, condition) => {
    const raw = await RawAmqp.connect(port);
    const handle = raw.writeAttach(role, node);
    expect((await raw.expect("attach"))[end]).toBeNull();
    expect(await raw.expect("detach")).toMatchObject({ closed: true, error: { condition } });

    raw.write("detach", { handle, closed: true });
    expect(await raw.sync()).toEqual([]);
  });

  test("a sender and a receiver may have the same name", async () => {
    const raw = await RawAmqp.connect(port);
    const sender = await raw.sender("twins", { name: "same" });
    await raw.receiver("twins", 1, { name: "same" });
    raw.transfer(sender, encode("hello"), { settled: true });
    expect((await raw.receive()).message.body).toBe("hello");
  });

  test("a handle may be reused before its detach is answered", async () => {
    await client.send("reused", "hello");
    const raw = await RawAmqp.connect(port);
    raw.together(() => {
      raw.writeAttach("receiver", { address: "topic://reused", durable: 1 }, { handle: 7, name: "first" });
      raw.write("detach", { handle: 7, closed: true });
      raw.writeAttach("receiver", "reused", { handle: 7, name: "second" });
      raw.flow({ handle: 7, link_credit: 1 });
    });

    const transfer = await raw.frames.find(({ name }) => name === "transfer");
    const detach = await raw.frames.find(({ name }) => name === "detach");
    const handleOf = (name) => raw.frames.all.find(({ linkName }) => linkName === name).handle;
    expect([detach.handle, transfer.handle]).toEqual([handleOf("first"), handleOf("second")]);
  });

  test("a frame for a handle with no link ends its session, and no other", async () => {
    const raw = await RawAmqp.connect(port);
    raw.write("begin", { next_outgoing_id: 0, incoming_window: 1, outgoing_window: 1 }, undefined, 5);
    raw.write("detach", { handle: 9 }, undefined, 5);

    expect(await raw.skipTo("end")).toMatchObject({
      channel: 5,
      error: { condition: "amqp:session:unattached-handle" },
    });
    expect(stateName(await raw.send(await raw.sender("survivor"), encode("x")))).toBe("accepted");
  });

  test("ending a session gives back what its links held", async () => {
    await client.send("ended", "work");
    const raw = await RawAmqp.connect(port);
    await raw.receiver("ended", 1);
    await raw.receive();
    raw.write("end");
    await raw.expect("end");
    expect((await (await client.receiver("ended")).next()).message).toMatchObject({ body: "work", delivery_count: 1 });
  });
});

describe("a receiver's credit", () => {
  test("no more is delivered than the credit, which counts what is in transit", async () => {
    await client.send("credit", ...numbered(10));
    const raw = await RawAmqp.connect(port);
    const handle = await raw.receiver("credit", 3);
    expect(bodies(await raw.receiveAll(3))).toEqual(["0", "1", "2"]);

    raw.flow({ handle, delivery_count: 0, link_credit: 5 });

    expect(bodies(await raw.receiveAll(2))).toEqual(["3", "4"]);
    expect(await (await client.receiver("credit")).texts(5)).toEqual(["5", "6", "7", "8", "9"]);
    expect(await raw.sync()).toEqual([]);
  });

  test("credit can be taken back, and an echo confirms that the link has stopped", async () => {
    const raw = await RawAmqp.connect(port);
    const handle = await raw.receiver("stopped", 10);
    raw.flow({ handle, delivery_count: 0, link_credit: 0, echo: true });
    expect(await raw.expect("flow")).toMatchObject({ handle: 0, link_credit: 0, delivery_count: 0 });

    await client.send("stopped", "for another");
    expect((await (await client.receiver("stopped")).next()).message.delivery_count).toBe(0);
  });

  test.each([
    ["nothing", 0],
    ["less than the credit", 2],
    ["as much as the credit", 5],
    ["more than the credit", 8],
  ])("a drain is answered when the queue holds %s", async (_name, count) => {
    await client.send(`drain.${count}`, ...numbered(count));
    const raw = await RawAmqp.connect(port);
    const handle = await raw.receiver(`drain.${count}`);

    raw.flow({ handle, delivery_count: 0, link_credit: 5, drain: true });

    expect(bodies(await raw.receiveAll(Math.min(count, 5)))).toEqual(numbered(Math.min(count, 5)));
    expect(await raw.expect("flow")).toMatchObject({ delivery_count: 5, link_credit: 0, drain: true });
    await client.send(`drain.${count}`, "later");
    expect(await raw.sync()).toEqual([]);
  });

  test("a link with no credit holds up no other link of its session", async () => {
    await client.send("starved", "waits");
    await client.send("fed", "passes");
    const raw = await RawAmqp.connect(port);
    await raw.receiver("starved");
    await raw.receiver("fed", 1);
    expect((await raw.receive()).message.body).toBe("passes");
  });

  test("one unsettled delivery holds up nothing, however many pass it", async () => {
    await client.send("pinned", ...numbered(5000).map((body) => ({ body })));
    const raw = await RawAmqp.connect(port);
    await raw.receiver("pinned", 5000);
    const [held] = await raw.receiveAll(1);
    for (let batch = 0; batch < 5; batch++) {
      const deliveries = await raw.receiveAll(batch === 0 ? 999 : 1000);
      raw.settle(deliveries[0].id, accepted(), { last: deliveries.at(-1).id });
    }

    raw.settle(held.id, released());
    raw.write("close");
    await raw.expect("close");
    expect(bodies(await client.browse("pinned"))).toEqual(["0"]);
  });
});

describe("session windows", () => {
  test("transfers stop at the peer's window, even within a message, and go on when it opens", async () => {
    const large = "x".repeat(1200);
    await client.send("window", "small", large, "last");
    const raw = await RawAmqp.connect(port, { open: { max_frame_size: 512 }, begin: { incoming_window: 2 } });
    const handle = await raw.receiver("window");

    raw.flow({ handle, delivery_count: 0, link_credit: 10, incoming_window: 2 });
    expect((await raw.frames.take(2)).map(({ more }) => more)).toEqual([false, true]);
    expect(await raw.sync({ incoming_window: 0 })).toEqual([]);

    raw.flow({ incoming_window: 3 });
    const rest = await raw.frames.take(3);
    expect(rest.map(({ more }) => more)).toEqual([true, false, false]);
    expect(Math.max(...rest.map(({ size }) => size))).toBe(512);
  });

  test.each([
    ["unsettled", 0],
    ["presettled", 1],
  ])("what a closed window kept from an %s link goes back untouched", async (name, snd_settle_mode) => {
    await client.send(`shut.${name}`, "a", "b", "c");
    const raw = await RawAmqp.connect(port, { begin: { incoming_window: 0 } });
    const handle = await raw.receiver(`shut.${name}`, 0, { snd_settle_mode });
    raw.flow({ handle, delivery_count: 0, link_credit: 10, incoming_window: 0 });
    await raw.sync({ incoming_window: 0 });

    raw.write("detach", { handle, closed: true });
    await raw.expect("detach");

    const left = await (await client.receiver(`shut.${name}`)).take(3);
    expect(left.map(({ text, message }) => [text, message.delivery_count])).toEqual([
      ["a", 0],
      ["b", 0],
      ["c", 0],
    ]);
  });

  test("a drain waits for the messages that the window holds back", async () => {
    await client.send("shut.drain", "a", "b");
    const raw = await RawAmqp.connect(port, { begin: { incoming_window: 1 } });
    const handle = await raw.receiver("shut.drain");
    raw.flow({ handle, delivery_count: 0, link_credit: 5, drain: true, incoming_window: 1 });
    await raw.receive();
    expect(await raw.sync({ incoming_window: 0 })).toEqual([]);

    raw.flow();

    expect((await raw.receive()).message.body).toBe("b");
    expect(await raw.expect("flow")).toMatchObject({ delivery_count: 5, link_credit: 0 });
  });

  test("the broker's own window opens again before a long message can close it", async () => {
    const raw = await RawAmqp.connect(port);
    const handle = await raw.sender("many.frames");
    const frameCount = raw.begun.incoming_window / 2;
    raw.together(() => {
      raw.transfer(handle, Buffer.of(0), { more: true });
      for (let sent = 1; sent < frameCount; sent++) raw.write("transfer", { handle, more: true });
    });
    expect(await raw.expect("flow")).toMatchObject({ next_incoming_id: frameCount, incoming_window: 2 * frameCount });
  });
});

describe("a sender's credit", () => {
  const kilobyte = encode("x".repeat(1024));

  test.each([
    ["unsettled", false],
    ["presettled", true],
  ])("a full queue stops %s sends by withholding credit, until it is consumed", async (name, settled) => {
    const raw = await RawAmqp.connect(port);
    const handle = await raw.sender(`small.${name}`);
    raw.together(() => {
      for (let sent = 0; sent < 1000; sent++) raw.transfer(handle, kilobyte, { settled });
    });
    const early = await raw.sync();
    expect(early.filter(({ name }) => name === "flow")).toEqual([]);
    expect(Math.max(0, ...early.map(({ last }) => last))).toBeLessThan(20);

    await (await client.receiver(`small.${name}`)).take(1000);

    expect((await raw.skipTo("flow")).link_credit).toBeGreaterThanOrEqual(250);
  });

  test("sending without credit closes the link", async () => {
    const raw = await RawAmqp.connect(port);
    const handle = await raw.sender("small.greedy");
    raw.together(() => {
      for (let sent = 0; sent <= 1000; sent++) raw.transfer(handle, kilobyte, { settled: true });
    });
    await raw.sync();
    await (await client.receiver("small.greedy")).take(1000);
    expect((await raw.skipTo("detach")).error.condition).toBe("amqp:link:transfer-limit-exceeded");
  });

  test("a connection whose sends are held still settles, which makes room for them", async () => {
    const own = await connectAmqp(port);
    const sent = own.send("small.loop", ...padded(300, 1024));
    const receiver = await own.receiver("small.loop");
    await sent;
    expect((await receiver.texts(300)).map(Number)).toEqual(numbered(300).map(Number));
  });

  test("where a full queue refuses, the send is rejected with the reason", async () => {
    const outcomes = await Promise.allSettled(numbered(40).map(() => client.send("strict.full", "x".repeat(1024))));
    expect(outcomes[0].status).toBe("fulfilled");
    expect(outcomes.at(-1).reason.condition).toBe("amqp:resource-limit-exceeded");
  });
});

describe("transfers", () => {
  test("neighbouring sends each get their own outcome, and accepted ones share a frame", async () => {
    const raw = await RawAmqp.connect(port);
    const handle = await raw.sender({});
    const good = encode("x", { to: "outcomes" });
    raw.together(() => {
      for (const payload of [good, good, good, encode("no address"), good, Buffer.from("junk"), good]) {
        raw.transfer(handle, payload);
      }
    });

    const outcomes = [];
    let frameCount = 0;
    for (; Object.keys(outcomes).length < 7; frameCount++) {
      const { first, last = first, state } = await raw.expect("disposition");
      for (let id = first; id <= last; id++) outcomes[id] = stateName(state) === "accepted" || conditionOf(state);
    }
    expect(outcomes).toEqual([true, true, true, "amqp:invalid-field", true, "amqp:decode-error", true]);
    expect(frameCount).toBe(5);
  });

  test("messages in several frames may interleave across links, and an aborted one is never delivered", async () => {
    const raw = await RawAmqp.connect(port);
    const [left, right] = [await raw.sender("parts"), await raw.sender("parts")];
    const [aborted, whole] = [encode("aborted"), encode("whole")];

    raw.transfer(left, aborted, { more: true });
    const id = raw.transfer(right, whole.subarray(0, 5), { more: true });
    raw.write("transfer", { handle: left, aborted: true });
    raw.write("transfer", { handle: right }, whole.subarray(5));

    expect(await raw.expect("disposition")).toMatchObject({ first: id, last: id });
    await raw.send(left, encode("marker"));
    expect(bodies(await client.browse("parts"))).toEqual(["whole", "marker"]);
  });

  test("a message of many megabytes arrives whole", async () => {
    const body = Buffer.alloc(5 * 1024 * 1024, "0123456789abcdefg");
    await client.send("large", body);
    expect((await (await client.receiver("large")).next()).bytes.equals(body)).toBe(true);
  });

  test("ids and counts wrap around", async () => {
    const start = 2 ** 32 - 2;
    const raw = await RawAmqp.connect(port, { begin: { next_outgoing_id: start } });
    const handle = await raw.sender("wrap", { initial_delivery_count: start });
    raw.nextDeliveryId = start;
    for (const body of numbered(4)) expect(stateName(await raw.send(handle, encode(body)))).toBe("accepted");

    raw.flow({ handle, delivery_count: 2, echo: true });
    expect(await raw.expect("flow")).toMatchObject({ next_incoming_id: 2, delivery_count: 2, link_credit: 1000 });
  });

  test("a presettled sender gets credit and no outcomes, and a presettled receiver consumes as it gets", async () => {
    const sender = await client.sender({ target: "presettled", snd_settle_mode: 1 });
    await sender.sendAll(numbered(2500).map((body) => ({ body })));
    const receiver = await client.receiver("presettled", { snd_settle_mode: 1 });

    const received = await receiver.take(2500);

    expect(bodies(received)).toEqual(numbered(2500));
    expect(received.every(({ delivery }) => delivery.remote_settled)).toBe(true);
    await receiver.close();
    expect(await client.browse("presettled")).toEqual([]);
  });

  test("a presettled send that fails closes its link with the reason", async () => {
    const raw = await RawAmqp.connect(port);
    raw.transfer(await raw.sender("unheard"), Buffer.from("junk"), { settled: true });
    expect((await raw.expect("detach")).error.condition).toBe("amqp:decode-error");
  });

  test("a message format that is not known is rejected", async () => {
    const raw = await RawAmqp.connect(port);
    const state = await raw.send(await raw.sender("batch"), encode("x"), { message_format: 0x80013700 });
    expect(conditionOf(state)).toBe("amqp:not-implemented");
  });

  test("a message over the receiver's max-message-size closes the link and stays in the queue", async () => {
    await client.send("too.large", "x".repeat(2000));
    const picky = await client.receiver("too.large", { max_message_size: 1000 });
    expect((await picky.closed).condition).toBe("amqp:link:message-size-exceeded");
    expect((await (await client.receiver("too.large")).next()).message.delivery_count).toBe(0);
  });
});

test.each([0, 1])("a sender that asks for settle mode %i is granted it, and gets settled outcomes", async (mode) => {
  const raw = await RawAmqp.connect(port);
  const handle = await raw.sender("settle.mode", { rcv_settle_mode: mode });
  expect((await raw.frames.find(({ name }) => name === "attach")).rcv_settle_mode).toBe(mode);
  expect(stateName(await raw.send(handle, encode("x")))).toBe("accepted");
  expect((await raw.frames.find(({ name }) => name === "disposition")).settled).toBe(true);
});

describe("outcomes", () => {
  async function holdOne(queue, source = {}, fields = {}) {
    await client.send(queue, "work");
    const raw = await RawAmqp.connect(port);
    const handle = await raw.receiver({ address: queue, ...source }, 10, fields);
    return { raw, handle, ...(await raw.receive()) };
  }

  test("accepted consumes, and a receiver that settles second hears of it", async () => {
    const { raw, id } = await holdOne("accepted", {}, { rcv_settle_mode: 1 });
    raw.settle(id, accepted(), { settled: false });

    const answer = await raw.expect("disposition");
    expect([answer.role, answer.first, answer.settled, stateName(answer.state)]).toEqual([false, id, true, "accepted"]);
    expect(await client.browse("accepted")).toEqual([]);
  });

  test.each([
    ["released", released(), 0],
    ["modified", modified({}), 0],
    ["modified as failed", modified({ delivery_failed: true }), 1],
    ["settled with no outcome", undefined, 1],
  ])("%s delivers again, with the right count", async (name, state, count) => {
    const { raw, id } = await holdOne(`again.${name}`);
    raw.settle(id, state);
    expect((await raw.receive()).message).toMatchObject({ body: "work", delivery_count: count });
  });

  test.each([
    ["rejected", rejected({ condition: "app:bad-order", description: "no such item" }), "app:bad-order: no such item"],
    ["undeliverable", modified({ undeliverable_here: true }), "Undeliverable"],
  ])("%s dead-letters, with the cause and the origin in annotations", async (queue, state, cause) => {
    const { raw, id } = await holdOne(queue);
    raw.settle(id, state);

    const { message } = await (await client.receiver(`dead.${queue}`)).next();
    expect(message.message_annotations).toMatchObject({
      "x-opt-original-destination": `queue://${queue}`,
      "x-opt-dead-letter-cause": expect.stringContaining(cause),
    });
  });

  test("a message that keeps failing is dead-lettered after six redeliveries", async () => {
    const { raw, id } = await holdOne("poison");
    const counts = [];
    raw.settle(id, modified({ delivery_failed: true }));
    while (counts.length < 6) {
      const again = await raw.receive();
      counts.push(again.message.delivery_count);
      raw.settle(again.id, modified({ delivery_failed: true }));
    }
    expect(counts).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await (await client.receiver("dead.poison")).texts(1)).toEqual(["work"]);
  });

  test("a message that is released again and again, as by a Qpid JMS listener that throws, is slowed", async () => {
    const { raw, id } = await holdOne("thrown");
    const deadline = performance.now() + 1000;
    let deliveries = 0;
    for (let held = id; performance.now() < deadline; deliveries++) {
      raw.settle(held, released());
      raw.flow({ handle: 0, delivery_count: deliveries + 1, link_credit: 1 });
      const again = await raw.receive();
      expect(again.message).toMatchObject({ body: "work", delivery_count: 0 });
      held = again.id;
    }
    expect(deliveries).toBeLessThan(100);
  });

  test("a default outcome of released leaves what was held at a detach uncounted", async () => {
    const { raw, handle } = await holdOne("lenient", { default_outcome: released() });
    raw.write("detach", { handle, closed: true });
    expect((await (await client.receiver("lenient")).next()).message.delivery_count).toBe(0);
  });

  test("a range covers the deliveries of several links, however wide it is", async () => {
    await Promise.all([client.send("range.a", "a"), client.send("range.b", "b")]);
    const raw = await RawAmqp.connect(port);
    for (const queue of ["range.a", "range.b"]) {
      await raw.receiver(queue, 1);
      await raw.receive();
    }
    raw.settle(0, accepted(), { last: 2 ** 32 - 1 });
    raw.write("close");
    await raw.expect("close");
    expect(await client.browse("range.*")).toEqual([]);
  });
});
