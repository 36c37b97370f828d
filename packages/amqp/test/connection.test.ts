import { Encoding, Message } from "@ferrymq/commands";
import fc from "fast-check";
import rhea from "rhea";
import { describe, expect, test } from "vitest";
import { damage, splitAt } from "../../../test-support/damage.ts";
import { Session } from "../src/session.ts";
import {
  AMQP_HEADER,
  attachReceiver,
  attachSender,
  edits,
  encode,
  frame,
  Harness,
  SASL_HEADER,
  textMessage,
  transfer,
  WINDOWS,
} from "./harness.ts";

const accepted = () => rhea.message.accepted().described();
const flow = (fields) => frame("flow", { ...WINDOWS, ...fields });

describe("a whole conversation", () => {
  const rich = encode([1, { a: "b" }], {
    durable: true,
    reply_to: "topic://r",
    message_annotations: { "x-opt-delivery-delay": 5 },
    application_properties: { "ActiveMQ.Retain": true },
  });
  const conversation = Buffer.concat([
    SASL_HEADER,
    frame("sasl_init", { mechanism: "PLAIN", initial_response: Buffer.from("\0user\0secret") }),
    AMQP_HEADER,
    frame("open", { container_id: "c", idle_time_out: 1000 }),
    frame("begin", WINDOWS),
    attachSender(0),
    attachReceiver(1, { filter: rhea.filter.selector("a = 1"), capabilities: ["topic", "shared"], durable: 2 }),
    flow({ handle: 1, delivery_count: 0, link_credit: 5, drain: true }),
    transfer(0, 0, encode("one")),
    transfer(0, 1, rich.subarray(0, 20), { more: true }),
    transfer(0, 1, rich.subarray(20)),
    frame("disposition", { role: true, first: 0, settled: true, state: accepted() }),
    frame("detach", { handle: 1, closed: true }),
    frame("end"),
    frame("close"),
  ]);

  async function play(...chunks) {
    const harness = new Harness();
    harness.onCommand = ({ kind, consumerId, credit }) => {
      if (kind === "setCredit" && credit > 0) harness.deliver(consumerId, textMessage("hello"));
    };
    await harness.feed(...chunks);
    return harness;
  }

  test("gives the same commands wherever the stream is split", async () => {
    const whole = await play(conversation);
    expect(whole.commands.map(({ kind }) => kind).join(" ")).toBe(
      "login connect openProducer subscribe setCredit setCredit send send settle detach deleteSubscription closeProducer disconnect",
    );

    const cuts = fc.uniqueArray(fc.integer({ min: 1, max: conversation.length - 1 }), { maxLength: 40, size: "max" });
    const everyByte = Array.from({ length: conversation.length - 1 }, (_, index) => index + 1);
    const property = fc.asyncProperty(cuts, async (positions) => {
      const split = await play(...splitAt(conversation, positions));
      expect(split.commands).toEqual(whole.commands);
      expect([split.take().at(-1).kind, split.pipe.closed]).toEqual(["close", true]);
    });
    await fc.assert(property, { examples: [[everyByte]], numRuns: 50 });
  });

  test("with any bytes changed ends in an answer or an AMQP error, never in a fault", async () => {
    const property = fc.asyncProperty(edits, async (changes) => {
      const harness = await play(damage(conversation, changes));
      expect(harness.errorsLogged).toEqual([]);
      expect(harness.isCoreClosed).toBe(harness.pipe.closed);
      harness.take();
    });
    await fc.assert(property, { numRuns: 1500 });
  });

  test("with any bytes changed gives the same commands and the same end, wherever it is split", async () => {
    const outcome = (harness) => [harness.commands, harness.pipe.closed, harness.take().at(-1)?.error?.description];
    const property = fc.asyncProperty(edits, fc.noBias(fc.nat(conversation.length)), async (changes, cut) => {
      const damaged = damage(conversation, changes);
      expect(outcome(await play(damaged.subarray(0, cut), damaged.subarray(cut)))).toEqual(
        outcome(await play(damaged)),
      );
    });
    await fc.assert(property, { numRuns: 200 });
  });
});

describe("a sender", () => {
  async function sending(count, fields = {}) {
    const harness = await Harness.open();
    harness.held = ["send"];
    await harness.feed(attachSender(0));
    harness.take();
    await harness.feed(Buffer.concat(Array.from({ length: count }, (_, id) => transfer(0, id, encode("x"), fields))));
    return harness;
  }

  test("is told accepted only once the core has confirmed, and each range has the right outcome", async () => {
    const harness = await sending(6);
    expect(harness.take()).toEqual([]);

    const sends = harness.submitted("send");
    for (const index of [0, 1]) harness.confirm(sends[index]);
    harness.emit({ kind: "refused", ref: sends[2].ref, refusal: { reason: "no-space", message: "Full" } });
    for (const index of [4, 5, 3]) harness.confirm(sends[index]);
    await harness.turn();

    const ranges = harness
      .take()
      .map(({ first, last, state }) => [first, last ?? first, rhea.message.is_accepted(state)]);
    expect(ranges).toEqual([
      [0, 1, true],
      [2, 2, false],
      [4, 5, true],
      [3, 3, true],
    ]);
  });

  test("gets credit back only as its presettled sends are confirmed", async () => {
    const harness = await sending(1000, { settled: true });
    expect(harness.take()).toEqual([]);

    for (const send of harness.submitted("send").slice(0, 250)) harness.confirm(send);

    expect(harness.take()).toMatchObject([{ kind: "flow", delivery_count: 1000, link_credit: 250 }]);
  });

  test("that closes while its sends are held is told so after a deadline", async () => {
    const harness = await sending(1);
    await harness.feed(frame("close"));
    harness.clock.advance(29_999);
    expect(harness.take()).toEqual([]);

    harness.clock.advance(1);

    expect(harness.take()).toMatchObject([{ kind: "close", error: { condition: "amqp:resource-limit-exceeded" } }]);
    expect(harness.isCoreClosed).toBe(true);
  });

  test("has its detach answered after its outcomes", async () => {
    const harness = await sending(1);
    await harness.feed(frame("detach", { handle: 0, closed: true }));
    expect(harness.take()).toEqual([]);

    harness.confirm(harness.submitted("send")[0]);

    expect(harness.take().map(({ kind }) => kind)).toEqual(["disposition", "detach"]);
  });
});

describe("a receiver", () => {
  const flowStep = fc.record({ credit: fc.nat(6), window: fc.nat(4), drain: fc.boolean(), link: fc.nat(1) });

  test("never gets more than its credit or its window, and gets every message once and in order", async () => {
    const property = fc.asyncProperty(fc.array(flowStep, { maxLength: 25, size: "max" }), async (steps) => {
      const harness = await Harness.open({ max_frame_size: 512 });
      await harness.feed(attachReceiver(0), attachReceiver(1));
      harness.take();
      const links = harness.submitted("subscribe").map(({ consumerId }) => ({
        consumerId,
        queue: [0, 1, 2, 3, 4, 5, 6, 7],
        limit: 0,
        count: 0,
        parts: [],
        bodies: [],
      }));
      serveQueues(harness, links);

      let transfers = 0;
      const wideOpen = [0, 1].map((link) => ({ credit: 100, window: 100, drain: false, link }));
      for (const { credit, window, drain, link } of [...steps, ...wideOpen]) {
        links[link].limit = links[link].count + credit;
        const session = { next_incoming_id: transfers, incoming_window: window };
        await harness.feed(
          flow({ ...session, handle: link, delivery_count: links[link].count, link_credit: credit, drain }),
        );

        const written = harness.take();
        expect(written.filter(({ kind }) => kind === "transfer").length).toBeLessThanOrEqual(window);
        for (const { kind, handle, more, payload, delivery_count, size } of written) {
          const target = links[handle];
          expect(size).toBeLessThanOrEqual(512);
          if (kind === "flow") target.count = delivery_count;
          else {
            transfers++;
            if (target.parts.push(payload) === 1) target.count++;
            if (!more) target.bodies.push(Number(rhea.message.decode(Buffer.concat(target.parts.splice(0))).body));
          }
          expect(target.count).toBeLessThanOrEqual(target.limit);
        }
      }
      for (const { bodies } of links) expect(bodies).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    });
    await fc.assert(property, { numRuns: 200 });
  });

  /** Like the core, this uses up all the credit that it has before it looks at a command submitted meanwhile. */
  function serveQueues(harness, links) {
    const pending = [];
    const numbers = [undefined];
    const apply = ({ kind, consumerId, credit, drainAfterMs, deliveryId }) => {
      const { queue } = links.find((link) => link.consumerId === consumerId);
      if (kind === "settle") {
        queue.push(numbers[deliveryId]);
        queue.sort();
        return;
      }
      const batch = queue.splice(0, credit);
      for (const number of batch) {
        numbers.push(number);
        harness.deliver(consumerId, textMessage(String(number).padEnd(number % 3 === 0 ? 900 : 1)));
      }
      if (drainAfterMs !== undefined && batch.length < credit) harness.emit({ kind: "drained", consumerId });
    };
    harness.onCommand = (command) => {
      if (pending.push(command) > 1) return;
      for (; pending.length > 0; pending.shift()) apply(pending[0]);
    };
  }

  test("does not pay credit for a message that cannot be converted, which is dead-lettered", async () => {
    const harness = await Harness.open();
    await harness.feed(attachReceiver(0), flow({ handle: 0, link_credit: 1 }));
    const [{ consumerId }] = harness.submitted("subscribe");
    harness.commands.length = 0;

    harness.deliver(
      consumerId,
      new Message({ ...textMessage("x"), encoding: Encoding.shared, head: Buffer.from("{") }),
    );
    await harness.turn();

    expect(harness.commands).toMatchObject([
      { kind: "settle", outcome: "dead-letter", cause: expect.stringContaining("cannot be converted") },
      { kind: "setCredit", credit: 1 },
    ]);
  });

  test("is detached with the reason when the broker closes its consumer, and keeps its subscription", async () => {
    const harness = await Harness.open();
    await harness.feed(attachReceiver(0, { address: "topic://t", durable: 1 }));
    const [{ consumerId }] = harness.submitted("subscribe");

    harness.emit({ kind: "consumerClosed", consumerId, refusal: { reason: "slow-consumer", message: "Too slow" } });
    await harness.feed(frame("detach", { handle: 0, closed: true }));

    expect(harness.take().at(-1).error).toMatchObject({
      condition: "amqp:resource-limit-exceeded",
      description: "Too slow",
    });
    expect(harness.submitted("deleteSubscription")).toEqual([]);
  });

  test.each(["end", "close"])("that sent %s is not sent what its other link gives back", async (ending) => {
    const harness = await Harness.open();
    await harness.feed(
      attachReceiver(0),
      attachReceiver(1, {}, { snd_settle_mode: 1 }),
      flow({ handle: 1, link_credit: 1 }),
    );
    const [first, second] = harness.submitted("subscribe").map(({ consumerId }) => consumerId);
    harness.onCommand = ({ kind, consumerId }) => {
      if (kind === "detach" && consumerId === first) harness.deliver(second, textMessage("given back"));
    };
    harness.take();

    await harness.feed(frame(ending));

    expect(harness.take().map(({ kind }) => kind)).toEqual([ending]);
    expect(harness.submitted("settle")).toMatchObject([{ consumerId: second, outcome: "release" }]);
  });

  test("has the cause of its rejection cut short", async () => {
    const harness = await Harness.open();
    await harness.feed(attachReceiver(0), flow({ handle: 0, link_credit: 1 }));
    harness.deliver(harness.submitted("subscribe")[0].consumerId, textMessage("x"));
    const state = rhea.message.rejected({ error: { condition: "app:bad", description: "x".repeat(2000) } }).described();
    await harness.feed(frame("disposition", { role: true, first: 0, settled: true, state }));
    expect(harness.submitted("settle")).toMatchObject([{ outcome: "reject", cause: "app:bad: ".padEnd(1024, "x") }]);
  });

  test("that asks for transactional acquisition is told that there is none", async () => {
    const harness = await Harness.open();
    await harness.feed(
      attachReceiver(0),
      flow({ handle: 0, link_credit: 1, properties: { "txn-id": Buffer.from("t") } }),
    );
    expect(harness.take().at(-1).error.condition).toBe("amqp:not-implemented");
  });
});

describe("the connection", () => {
  test("is not read while a login is being checked, and says when it failed only for now", async () => {
    const harness = new Harness();
    harness.held = ["login"];
    await harness.feed(Buffer.concat([SASL_HEADER, frame("sasl_init", { mechanism: "ANONYMOUS" }), AMQP_HEADER]));
    expect(harness.pipe.paused).toBe(true);

    harness.emit({
      kind: "refused",
      ref: harness.commands[0].ref,
      refusal: { reason: "unavailable", message: "Busy" },
    });

    expect([harness.take().at(-1).code, harness.pipe.closed]).toEqual([4, true]);
  });

  test("passes congestion to the core, and the core's throttle to the pipe", async () => {
    const harness = await Harness.open();
    harness.handler.onCongestion(true);
    harness.emit({ kind: "throttle", paused: true });
    expect([harness.commands.at(-1), harness.pipe.paused]).toEqual([{ kind: "setCongested", congested: true }, true]);
  });

  test.each(["the throttle ends", "the client leaves"])("leaves frames unread until %s", async (end) => {
    const harness = await Harness.open();
    harness.emit({ kind: "throttle", paused: true });
    await harness.feed(attachReceiver(0));
    expect(harness.submitted("subscribe")).toEqual([]);

    if (end === "the client leaves") harness.handler.onClose();
    else harness.emit({ kind: "throttle", paused: false });
    await Promise.resolve();
    expect(harness.submitted("subscribe")).toHaveLength(1);
  });

  test("sends heart-beats at half the peer's idle timeout", async () => {
    const { pipe } = await Harness.open({ idle_time_out: 8000 });
    expect(pipe.idleLimits).toEqual({ silenceMs: 30_000, idleMs: 4000 });
  });

  test.each([{ max_frame_size: 511 }, { idle_time_out: 99 }])("is refused if it asks for %j", async (fields) => {
    const harness = new Harness();
    await harness.feed(AMQP_HEADER, frame("open", { container_id: "c", ...fields }));
    expect(harness.take()).toMatchObject([
      { kind: "open" },
      { kind: "close", error: { condition: "amqp:invalid-field" } },
    ]);
  });

  const withCapabilities = (capabilities) => attachReceiver(0, { capabilities });

  test.each([
    ["a channel", 32_767, (channel) => frame("begin", WINDOWS, undefined, channel)],
    ["a count of capabilities", 64, (count) => withCapabilities(Array(count).fill("x"))],
    ["a capability's length", 255, (length) => withCapabilities("x".repeat(length))],
  ])("takes %s of %i, and closes past that", async (_what, limit, frameWith) => {
    const [within, past] = [await Harness.open(), await Harness.open()];
    await within.feed(frameWith(limit));
    await past.feed(frameWith(limit + 1));
    expect([within.pipe.closed, past.pipe.closed]).toEqual([false, true]);
    expect(past.take().at(-1).error.description).toContain(`${limit}`);
  });

  test("takes 65,536 links over all its sessions, and has room again for each that ends", () => {
    const scope = { writer: { frame() {} }, core: { nextId: () => 1 }, limits: {}, linkCount: 65_535 };
    const session = new Session(scope, 0, { handleMax: 10 });
    const attach = (handle) =>
      session.onFrame({ kind: "attach", handle, role: "sender", name: "n", target: { capabilities: [] } });
    attach(0);
    session.onFrame({ kind: "detach", handle: 0, closed: true });
    attach(1);
    expect(() => attach(2)).toThrow("65536 links");
  });

  test("closes rather than send a frame larger than the peer takes", async () => {
    const harness = await Harness.open({ max_frame_size: 512 });
    await harness.feed(attachSender(0, "q".repeat(600)));
    expect(harness.take()).toMatchObject([{ kind: "close", error: { condition: "amqp:frame-size-too-small" } }]);
  });

  test("finishes deleting a subscription before it answers a close that came right behind", async () => {
    const harness = await Harness.open();
    harness.held = ["subscribe"];
    const lookUp = frame("attach", { name: "sub", handle: 0, role: true });
    await harness.feed(
      Buffer.concat([lookUp, frame("detach", { handle: 0, closed: true }), frame("end"), frame("close")]),
    );

    harness.confirm(harness.submitted("subscribe")[0]);

    expect(harness.commands.slice(-2).map(({ kind }) => kind)).toEqual(["deleteSubscription", "disconnect"]);
  });
});
