import { beforeAll, expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { featuresOf, type JavaProgram, startJava } from "../support/java.ts";
import { Relay } from "../support/relay.ts";
import { connectStomp } from "../support/stomp.ts";

let java: JavaProgram;
let broker: BrokerProcess;
beforeAll(async () => {
  [java, broker] = await Promise.all([startJava(), startBroker()]);
});

const failoverUrl = (port) => `failover:(tcp://127.0.0.1:${port})?initialReconnectDelay=10&maxReconnectDelay=100`;

test.each(featuresOf("Failover"))("%s", async (_words, feature) => {
  expect(await java.run(feature, failoverUrl(broker.ports.openwire), broker)).toBe("passed");
});

test("a clean stop and start is no error to a failover client", async () => {
  const cleanly = { crash: () => broker.restart() };
  const feature = "Failover.subscriptionsPullsAndTemporaryQueuesAreRestored";
  expect(await java.run(feature, failoverUrl(broker.ports.openwire), cleanly)).toBe("passed");
});

test.each([
  ["the client reconnects while its old socket lingers", (relay) => relay.dropClientsUnnoticed()],
  ["the broker is killed", () => broker.crash()],
])("a send whose answer was lost is stored once when %s", async (_when, interrupt) => {
  const relay = await Relay.open(broker.ports.openwire);
  const answerLost = relay.loseAnswersAfter("unconfirmed");
  const name = java.begin("Peers.sendThreeMessages", failoverUrl(relay.port));
  await answerLost;
  await interrupt(relay);
  expect(await java.hear()).toBe("passed");

  const stomp = await connectStomp(broker.ports.stomp);
  const stored = await stomp.browse(`/queue/${name}`);
  expect(stored.map((message) => message.text)).toEqual(["before", "unconfirmed", "after"]);
});
