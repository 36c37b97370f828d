import { beforeAll, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { type ConnectorKeys, connectorTo, startNetwork, untilDemandKnown, untilLinked } from "../support/network.ts";
import { stompAt } from "./setup.ts";

let nodes: Record<string, BrokerProcess>;
let wiringCount = 0;

beforeAll(async () => {
  nodes = await startNetwork({ A: {}, B: {}, C: {}, hub: {} });
});

/** Replaces each broker's connectors, and waits until all the new links are up at both ends. */
async function wire(targets: Record<string, string[]>, keys: ConnectorKeys): Promise<BrokerProcess[]> {
  const ends = Object.entries(targets).flatMap(([from, others]) => others.flatMap((to) => [from, to]));
  const wiring = ++wiringCount;
  const linking = Object.entries(targets).map(async ([name, others]) => {
    const broker = nodes[name];
    const before = broker.timesLogged("A link is up");
    const networkConnectors = others.map((to) =>
      connectorTo(nodes[to].ports.openwire, { name: `${wiring}-${to}`, ...keys }),
    );
    await broker.reload({ brokerName: name, networkConnectors });
    await untilLinked(broker, before + ends.filter((end) => end === name).length);
    return broker;
  });
  return Promise.all(linking);
}

/** Everyone publishes, and everyone must hear each publisher's messages once, in order. */
async function expectOneCopyEach(brokers: BrokerProcess[]): Promise<void> {
  const clients = await Promise.all(brokers.map((broker) => stompAt(broker)));
  const inboxes = await Promise.all(clients.map((client) => client.subscribe("/topic/all.>")));
  await Promise.all(brokers.flatMap((from) => brokers.map((to) => untilDemandKnown(from, to))));
  for (const round of [numbered(20), ["marker"]]) {
    await Promise.all(clients.map((client, index) => client.sendAll(`/topic/all.${index}`, round)));
    for (const inbox of inboxes) await inbox.take(round.length * brokers.length);
  }
  for (const inbox of inboxes) {
    for (const index of brokers.keys()) {
      const heard = inbox.all.filter(({ headers }) => headers.destination === `/topic/all.${index}`);
      expect(texts(heard)).toEqual([...numbered(20), "marker"]);
    }
  }
  await Promise.all(clients.map((client) => client.disconnect()));
}

test("in a full mesh with a TTL of 3, each subscription gets one copy", async () => {
  await expectOneCopyEach(await wire({ A: ["B", "C"], B: ["A", "C"], C: ["A", "B"] }, { networkTTL: 3 }));
});

test("in a one-way ring with no limit on hops, each subscription gets one copy", async () => {
  await expectOneCopyEach(await wire({ A: ["B"], B: ["C"], C: ["A"] }, { networkTTL: -1 }));
});

test("in a star whose spokes dial the hub, each subscription gets one copy", async () => {
  await expectOneCopyEach(await wire({ hub: [], A: ["hub"], B: ["hub"], C: ["hub"] }, { duplex: true, networkTTL: 2 }));
});
