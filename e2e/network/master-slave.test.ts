import { expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { addressOf, Group, IN_STEP, newReplica, startSharedDirectory } from "../ha/group.ts";
import { startBroker } from "../support/broker.ts";
import { connectorTo, QUICK_RETRY, untilDemandKnown, untilLinked } from "../support/network.ts";
import { keepSending, stompAt } from "./setup.ts";

async function startReplicatingPair(config: object): Promise<Group> {
  const first = await newReplica("first", {}, config);
  const second = await newReplica("second", { peer: addressOf(first.ports.replication) }, config);
  return new Group([first, second], IN_STEP).start();
}

test.each([
  ["shares a directory", startSharedDirectory],
  ["replicates", startReplicatingPair],
])("a pair that %s is one node, whose failover under load loses and repeats nothing", async (_kind, startPair) => {
  const staticallyIncludedDestinations = [{ queue: "through" }];
  const sink = await startBroker();
  const pair = await startPair({
    networkConnectors: [connectorTo(sink.ports.openwire, { networkTTL: 2, staticallyIncludedDestinations })],
  });
  const [master, standby] = pair.brokers;
  const addresses = [standby, master].map(({ ports }) => addressOf(ports.openwire));
  const uri = `masterslave:(${addresses.join(",")})?${QUICK_RETRY}`;
  const source = await startBroker({
    config: { networkConnectors: [{ uri, networkTTL: 2, staticallyIncludedDestinations }] },
  });
  await untilLinked(master, 2);
  expect(standby.log.filter(({ msg }) => /link/.test(msg))).toEqual([]);

  const inbox = await (await stompAt(sink)).subscribe("/queue/through");
  const sender = await stompAt(source);
  const load = keepSending(sender, "/queue/through");
  await inbox.find(({ text }) => text === "100");
  await master.kill();
  const confirmed = await load.stop();
  await sender.send("/queue/through", "marker");
  expect(await inbox.textsUntil("marker")).toEqual(numbered(confirmed.length));
  await untilDemandKnown(source, await pair.successorOf(master));
});
