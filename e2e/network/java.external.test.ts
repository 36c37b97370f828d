import { beforeAll, expect, test } from "vitest";
import { eventually } from "../../test-support/waiting.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { type JavaProgram, startJava } from "../support/java.ts";
import { connectorTo, startNetwork, untilDemandKnown } from "../support/network.ts";

let java: JavaProgram;

beforeAll(async () => {
  java = await startJava();
});

const urlOf = ({ ports }: BrokerProcess) => `tcp://127.0.0.1:${ports.openwire}`;

const listening = (keys: Record<string, unknown>) => ({
  transportConnectors: [
    { name: "openwire", uri: "tcp://127.0.0.1:0", ...keys },
    { name: "stomp", uri: "stomp://127.0.0.1:0" },
  ],
});

function where(): Promise<string> {
  java.tell("where");
  return java.hear();
}

async function finish(): Promise<void> {
  java.tell("done");
  expect(await java.hear()).toBe("passed");
}

test("a JMS durable subscription follows its client, and a reply finds a temporary queue", async () => {
  const { A, B } = await startNetwork({ A: { to: [{ to: "B", duplex: true }] }, B: {} });
  for (const feature of ["aDurableSubscriptionFollowsItsClient", "aReplyCrossesToATemporaryQueue"]) {
    java.begin(`Network.${feature}`, urlOf(A));
    expect(await java.hear()).toMatch(/^(left|asked)$/);
    await untilDemandKnown(B, A);
    java.tell(urlOf(B));
    expect(await java.hear()).toBe("passed");
  }
});

test("with updateClusterClients, a failover client that knew one broker moves to another that the filter allows", async () => {
  const config = listening({ updateClusterClients: true, updateClusterFilter: "east-.*, north" });
  const brokers = await startNetwork({ A: { to: ["west", "east-1"], config }, west: {}, "east-1": {} });
  await untilDemandKnown(brokers.A, brokers["east-1"]);
  java.begin("Network.saysWhereItIs", `failover:(${urlOf(brokers.A)})?randomize=false`);
  expect(await where()).toBe(String(brokers.A.ports.openwire));
  await brokers.A.kill();
  expect(await where()).toBe(String(brokers["east-1"].ports.openwire));
  await finish();
});

test("with rebalanceClusterClients, clients spread over a broker that joins", async () => {
  const config = listening({ updateClusterClients: true, rebalanceClusterClients: true });
  const { A, B } = await startNetwork({ A: { config }, B: { config } });
  const [a, b] = [A.ports.openwire, B.ports.openwire];
  java.begin("Network.saysWhereFourConnectionsAre", `failover:(${urlOf(A)})?randomize=false`);
  expect(JSON.parse(await where())).toEqual([a, a, a, a]);
  await B.reload({ ...config, networkConnectors: [connectorTo(a, { duplex: true })] });
  await eventually(async () => expect(JSON.parse(await where())).toEqual([a, a, b, b].sort()));
  await finish();
});
