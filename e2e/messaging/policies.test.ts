import { expect, test } from "vitest";
import { freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { DURABLE, INDIVIDUAL } from "../support/stomp.ts";

const buriedIn = (deadLetterQueue: string) => ({ deadLetterStrategy: { deadLetterQueue } });
const broker = new SharedBroker({
  offlineDurableSubscriberTimeout: 100,
  schedulePeriodForDestinationPurge: 50,
  destinationPolicy: [
    { queue: "shop.*.eu", ...buriedIn("dead.one-level") },
    { queue: ">", ...buriedIn("dead.any") },
    { queue: "shop.orders.eu", ...buriedIn("dead.exact") },
    { queue: "shop.>", ...buriedIn("dead.shop") },
    { queue: "shop.quiet", queuePrefetch: 5 },
    { topic: "shop.>", ...buriedIn("dead.topic") },
    { tempQueue: true, ...buriedIn("dead.temporary") },
  ],
});

test.each([
  ["/queue/shop.orders.eu", "dead.exact"],
  ["/queue/shop.returns.eu", "dead.one-level"],
  ["/queue/shop.orders.us", "dead.shop"],
  ["/queue/shop", "dead.shop"],
  ["/queue/other", "dead.any"],
  ["/queue/shop.quiet", "ActiveMQ.DLQ"],
  ["/topic/shop.orders.eu", "dead.topic"],
  ["/temp-queue/mine", "dead.temporary"],
])("only the most specific entry applies to %s, whose dead letters go to %s", async (destination, deadLetterQueue) => {
  const client = await broker.connect();
  const subscription = await client.subscribe(destination, INDIVIDUAL);
  await client.send(destination, destination);
  await (await subscription.next()).nack();
  expect(await broker.held(deadLetterQueue)).toContain(destination);
});

test("a durable subscription that stays away past offlineDurableSubscriberTimeout is deleted", async () => {
  const topic = freshTopic();
  const identity = await broker.leaveDurable(topic);
  await broker.process.waitForLog((line) => /subscription/i.test(line.msg) && /delet|remov/i.test(line.msg));
  const client = await broker.connect(identity);
  await expect(client.request("UNSUBSCRIBE", { id: "any", ...DURABLE })).rejects.toMatchObject({ reason: "not-found" });
});
