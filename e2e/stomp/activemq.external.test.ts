import { beforeAll, describe, expect, test } from "vitest";
import { type ActiveMqProcess, startActiveMq } from "../support/activemq.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";
import { AGREED_FRAMES } from "./activemq/agreed-frames.ts";
import { AGREED_MESSAGING } from "./activemq/agreed-messaging.ts";
import { DIFFERENCES } from "./activemq/differences.ts";
import { NEAR_MISSES } from "./activemq/near-misses.ts";
import { BROKER_ELEMENTS, type Stage } from "./activemq/scenario.ts";

let activeMq: ActiveMqProcess;

beforeAll(async () => {
  activeMq = await startActiveMq({ listeners: ["stomp"], elements: BROKER_ELEMENTS });
});

describe.each(["activemq", "ferrymq"] as const)("%s", (product) => {
  let broker: ActiveMqProcess | BrokerProcess;
  let scenarioCount = 0;

  beforeAll(async () => {
    broker = product === "activemq" ? activeMq : await startBroker({ configFile: activeMq.configFile });
  });

  function newStage(): Stage {
    const port = broker.ports.stomp;
    const name = `scenario${++scenarioCount}`;
    return {
      port,
      connect: (headers) => connectStomp(port, headers),
      name,
      queue: `/queue/${name}`,
      topic: `/topic/${name}`,
      crash: () => broker.crash(),
    };
  }

  for (const scenario of [...AGREED_FRAMES, ...AGREED_MESSAGING, ...NEAR_MISSES]) {
    test(`agrees: ${scenario.title}`, async () => expect(await scenario.run(newStage())).toEqual(scenario.both));
  }

  for (const scenario of DIFFERENCES) {
    test(`differs: ${scenario.title}`, async () => expect(await scenario.run(newStage())).toEqual(scenario[product]));
  }
});
