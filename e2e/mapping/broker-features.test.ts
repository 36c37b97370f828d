import { beforeAll, describe, expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { carry, joinAs } from "./parties.ts";

// What Java clients get from the broker, as the other protocols see it.

const HOUR_MS = 3_600_000;

let ports: Record<string, number>;

beforeAll(async () => {
  const destinationPolicy = [{ topic: "stamped.>", timeStamping: { ttlCeiling: 2 * HOUR_MS } }];
  ({ ports } = await startBroker({ config: { statisticsRequests: true, destinationPolicy } }));
});

describe.each(["STOMP", "AMQP"] as const)("over %s", (protocol) => {
  test("one consumer receives from a topic and a queue", async () => {
    const party = await joinAs(protocol, ports);
    const addresses = [party.address("topic", `mixed${protocol}`), party.address("queue", `mixed${protocol}`)];
    const listener = await party.listen(addresses.join(","));
    for (const address of addresses) {
      await party.send(address, { body: "x" });
      expect((await listener.next()).destination).toBe(address);
    }
  });

  test.each(["STOMP", "AMQP"] as const)("a browse of the scheduler shows the schedule that %s sent", async (from) => {
    const [sender, browser] = [await joinAs(from, ports), await joinAs(protocol, ports)];
    const management = browser.address("topic", "ActiveMQ.Scheduler.Management");
    const schedule = { AMQ_SCHEDULED_DELAY: String(HOUR_MS), AMQ_SCHEDULED_PERIOD: "5", AMQ_SCHEDULED_REPEAT: "2" };
    await sender.send(sender.address("queue", "later"), { body: "job", properties: schedule });
    const replies = await browser.listenOnTemporary("queue");
    await browser.send(management, {
      body: "",
      replyTo: replies.address,
      properties: { AMQ_SCHEDULER_ACTION: "BROWSE" },
    });

    const { properties } = await replies.next();
    expect(Object.keys(schedule).map((name) => String(properties[name]))).toEqual(Object.values(schedule));
    await browser.send(management, { body: "", properties: { AMQ_SCHEDULER_ACTION: "REMOVEALL" } });
  });

  test("a request for statistics is answered with a map", async () => {
    const party = await joinAs(protocol, ports);
    await party.send(party.address("queue", `counted${protocol}`), { body: "x" });
    const replies = await party.listenOnTemporary("queue");
    const subject = party.address("queue", `ActiveMQ.Statistics.Destination.counted${protocol}`);
    await party.send(subject, { body: "", replyTo: replies.address });

    const { body } = await replies.next();
    expect(protocol === "STOMP" ? JSON.parse(body) : body).toMatchObject({ size: 1, enqueueCount: 1 });
  });
});

test("timeStamping replaces the times of an AMQP sender whose clock is a day behind", async () => {
  const party = await joinAs("AMQP", ports);
  const startedAt = Date.now();
  const sentAt = startedAt - 24 * HOUR_MS;
  const times = { creation_time: new Date(sentAt), absolute_expiry_time: new Date(sentAt + HOUR_MS) };
  const { native } = await carry(party, party, { body: "x", native: times }, "stamped.t");
  expect(Number(native.creation_time)).toBeGreaterThanOrEqual(startedAt);
  expect(native.absolute_expiry_time - native.creation_time).toBe(HOUR_MS);
});
