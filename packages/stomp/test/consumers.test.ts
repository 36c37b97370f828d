import { expect, test } from "vitest";
import { Harness } from "./harness.ts";

/** A subscription that holds one message for each sequence number. */
async function holding(version: string, ack: string, sequences: number[], uriOptions = {}) {
  const harness = await Harness.connected(version, { uriOptions });
  harness.write("SUBSCRIBE", { id: "s", destination: "/queue/q", ack });
  const ids = sequences.map((sequence) => {
    const { headers } = harness.deliver(Object.assign(harness.send(), { originSequence: sequence }));
    return version === "1.2" ? { id: headers.ack } : { "message-id": headers["message-id"] };
  });
  harness.commands = [];
  return { harness, ids: ids as Record<string, string>[] };
}

test.each([
  [{ destination: "/topic/t" }, { presettle: "all", credit: undefined }],
  [{ browser: true }, { presettle: "all", browse: true }],
  [{ "activemq.prefetchSize": 5000 }, { presettle: "none", credit: 64 }],
  [
    { destination: "/topic/t", "activemq.subcriptionName": "d" },
    { presettle: "none", subscription: { name: "d" } },
  ],
  [{ ack: "client" }, { presettle: "none", credit: undefined }],
  [{ ack: "client", "activemq.prefetchSize": 0 }, { credit: 1 }],
  [
    { "activemq.priority": 127, "activemq.exclusive": "True" },
    { priority: 127, exclusive: true },
  ],
  [{ destination: "a,b", selector: "x" }, { filters: Array(2).fill({ selector: "x", convertStrings: true }) }],
  [{ destination: "/topic/t,/queue/q" }, { presettle: "none" }],
  [
    { ack: "Client", "activemq.prefetchSize": "1.0", "activemq.priority": 128 },
    { credit: 1, priority: 127 },
  ],
  [
    { ack: "client", "activemq.prefetchSize": "undefined", "activemq.priority": -5 },
    { credit: undefined, priority: 0 },
  ],
])("SUBSCRIBE with %j asks for %j", async (headers, fields) => {
  const harness = await Harness.connected();
  expect(harness.write("SUBSCRIBE", { id: 1, destination: "/queue/q", ...headers })).toMatchObject(fields);
});

test.each([
  [{ ack: "sometimes" }, "ack header must be"],
  [{ "activemq.prefetchSize": -1 }, "must not be negative"],
])("SUBSCRIBE with %j is refused", async (headers, message) => {
  const { harness } = await holding("1.2", "auto", []);
  harness.write("SUBSCRIBE", { id: 1, destination: "/queue/q", ...headers });
  expect([harness.commands, harness.lastFrame.headers.message]).toEqual([[], expect.stringContaining(message)]);
});

test.each([
  ["Client", true],
  [" CLIENT ", true],
  ["client_individual", false],
  ["individual", false],
])("under ack:%s, a message waits for an ACK, and whether that is cumulative is %s", async (ack, cumulative) => {
  const { harness, ids } = await holding("1.2", ack, [1, 2]);
  expect(harness.write("ACK", ids[1])).toMatchObject({ kind: "settle", deliveryId: 2, cumulative });
});

test("subscriptions that share an id are acknowledged apart, and ended by their destinations or together", async () => {
  const { harness, ids } = await holding("1.1", "client", [1]);
  for (const destination of ["/queue/b", "/queue/c"])
    harness.write("SUBSCRIBE", { id: "s", destination, ack: "client" });
  expect(harness.write("ACK", { ...ids[0], subscription: "s" })).toMatchObject({ kind: "settle", consumerId: 1 });

  harness.write("UNSUBSCRIBE", { id: "s", destination: "b" });
  harness.write("UNSUBSCRIBE", { id: "s" });
  expect(harness.submitted("detach").map(({ consumerId }) => consumerId)).toEqual([2, 1, 3]);
});

test("ack:auto consumes a queue message only once the kernel has it", async () => {
  const { harness } = await holding("1.2", "auto", [1, 2]);
  expect(harness.commands).toEqual([]);
  harness.pipe.flush();
  expect(harness.commands).toMatchObject([1, 2].map((deliveryId) => ({ deliveryId, outcome: "accept" })));
});

test("ack:auto leaves unconsumed what was still unwritten at UNSUBSCRIBE", async () => {
  const { harness } = await holding("1.2", "auto", [1]);
  harness.write("UNSUBSCRIBE", { id: "s" });
  harness.pipe.flush();
  expect(harness.commands).toMatchObject([{ kind: "detach" }]);
});

test.each(["1.0", "1.1", "1.2"])("in %s, a NACK in client mode covers the earlier messages too", async (version) => {
  const { harness, ids } = await holding(version, "client", [1, 2, 3, 4]);
  harness.write("NACK", ids[2]);
  harness.write("ACK", ids[3]);
  expect(harness.commands).toMatchObject([
    { deliveryId: 3, outcome: "reject", cumulative: true },
    { deliveryId: 4, outcome: "accept", cumulative: true },
  ]);
});

test("a NACK in client-individual mode covers one message", async () => {
  const { harness, ids } = await holding("1.2", "client-individual", [1, 2]);
  expect(harness.write("NACK", ids[1])).toMatchObject({ deliveryId: 2, cumulative: false });
});

test("the delivery count includes both failures and orderly returns", async () => {
  const { harness } = await holding("1.2", "client", []);
  const countOf = (history) => harness.deliver(harness.send(), history).headers.JMSXDeliveryCount;
  expect([{}, { returns: 2 }, { returns: 2, failures: 1 }].map(countOf)).toEqual([undefined, "3", "4"]);
});

test.each(["1.0", "1.1", "1.2"])("in %s, cumulativeNack=false leaves only ACK cumulative", async (version) => {
  const { harness, ids } = await holding(version, "client", [1, 2, 3, 4], { "transport.cumulativeNack": "false" });
  harness.write("NACK", ids[1]);
  harness.write("NACK", { ...ids[2], requeue: true });
  harness.write("ACK", ids[3]);
  expect(harness.commands).toMatchObject([
    { deliveryId: 2, outcome: "reject", cumulative: false },
    { deliveryId: 3, outcome: "retry", cumulative: false },
    { deliveryId: 4, outcome: "accept", cumulative: true },
  ]);
});

test("an ack id from another connection settles nothing", async () => {
  const [old, current] = [await holding("1.2", "client", [1]), await holding("1.2", "client", [2])];
  expect(current.harness.write("ACK", old.ids[0])).toBeUndefined();
  expect(current.harness.lastFrame.headers.message).toContain("awaits no acknowledgement");
});

test("copies that share a message-id are acknowledged oldest first, and again after ABORT", async () => {
  const { harness, ids } = await holding("1.1", "client-individual", [5, 5]);
  const acknowledge = (more = {}) => harness.write("ACK", { ...ids[0], ...more });
  const inTransaction = [acknowledge({ transaction: "t" }), acknowledge({ transaction: "t" })];
  harness.write("ABORT", { transaction: "t" });
  const settled = [...inTransaction, acknowledge(), acknowledge()];
  expect(settled).toMatchObject([1, 2, 1, 2].map((deliveryId) => ({ deliveryId })));
  expect(acknowledge()).toBeUndefined();
});

test("in 1.0, a subscription needs no id and may be ended by its destination", async () => {
  const harness = await Harness.connected("1.0");
  harness.write("SUBSCRIBE", { destination: "/queue/q" });
  expect(harness.deliver(harness.send()).headers).not.toHaveProperty("subscription");
  expect(harness.write("UNSUBSCRIBE", { destination: "/queue/q" })).toMatchObject({ kind: "detach", consumerId: 1 });
});

test.each(["1.0", "1.1", "1.2"])(
  "in %s, an ACK after UNSUBSCRIBE is an error only if it is relied on",
  async (version) => {
    for (const [more, closed] of [
      [{}, false],
      [{ receipt: "r" }, true],
      [{ transaction: "t" }, true],
    ] as const) {
      const { harness, ids } = await holding(version, "client", [1]);
      harness.write("UNSUBSCRIBE", { id: "s" });
      expect([harness.write("ACK", { ...ids[0], ...more }), harness.isCoreClosed]).toEqual([undefined, closed]);
    }
  },
);

test("under ack:auto, an ACK with the message id or with no id is ignored", async () => {
  const { harness } = await holding("1.2", "auto", [1]);
  harness.write("ACK", { id: harness.lastFrame.headers["message-id"] });
  harness.write("ACK", { subscription: "s" });
  expect([harness.commands, harness.isCoreClosed]).toEqual([[], false]);
});

test("a message id in place of the ack header is an error where the subscription awaits an ACK", async () => {
  const { harness } = await holding("1.2", "client", [1]);
  harness.write("SUBSCRIBE", { id: "other", destination: "/topic/t" });
  harness.write("ACK", { id: harness.lastFrame.headers["message-id"], subscription: "s" });
  expect(harness.lastFrame.headers.message).toContain("awaits no acknowledgement");
});

test.each([
  [{}, false],
  [{ receipt: "r" }, true],
  [{ transaction: "t" }, true],
])("when the core no longer holds what an ACK with %j names, closing is %s", async (more, closed) => {
  const { harness, ids } = await holding("1.2", "client", [1]);
  const { ref } = harness.write("ACK", { ...ids[0], ...more }) as { ref: number };
  harness.emit({ kind: "refused", ref, refusal: { reason: "unknown-delivery", message: "Gone" } });
  expect(harness.isCoreClosed).toBe(closed);
});

test("a client that has said DISCONNECT gets no more deliveries, and does not hold its messages for long", async () => {
  const { harness } = await holding("1.2", "client", [1]);
  harness.write("DISCONNECT");
  harness.clock.advance(1000);
  expect(harness.commands).toMatchObject([{ congested: true }, { kind: "disconnect" }, { kind: "detach" }]);
});
