import { expect, test } from "vitest";
import { ClusterClients, openwireProtocolWith } from "../src/index.ts";
import { Harness, LOGIN } from "./harness.ts";

function connect(clusterClients, login = { faultTolerant: true }) {
  const harness = new Harness({ protocol: openwireProtocolWith({ clusterClients }) });
  harness.negotiate().say({ ...LOGIN, ...login });
  const told = () =>
    harness
      .heard()
      .filter(({ kind }) => kind === "connectionControl")
      .map(({ connectedBrokers, rebalance }) => (rebalance ? `move to ${connectedBrokers}` : connectedBrokers));
  return { harness, told };
}

function cluster(policy, ...urls) {
  const clients = new ClusterClients({ updatesOnRemove: false, rebalances: false, ...policy });
  clients.setBrokers(urls);
  return clients;
}

test.each([
  [false, ["a", "a,b"]],
  [true, ["a", "a,b", "a"]],
])(
  "a failover client is told of each broker that joins, and of one that leaves if asked (%s)",
  (updatesOnRemove, told) => {
    const clients = cluster({ updatesOnRemove }, "a");
    const [failover, plain, gone] = [connect(clients), connect(clients, {}), connect(clients)];
    gone.harness.handler.onClose();
    for (const urls of [["a", "b"], ["a", "b"], ["a"]]) clients.setBrokers(urls);
    expect([failover.told(), plain.told(), gone.told()]).toEqual([told, [], ["a"]]);
  },
);

test("rebalancing sends each new client to the next broker, and leaves alone one that has just reconnected", () => {
  const clients = cluster({ rebalances: true }, "a", "b");
  const logins = [{}, { failoverReconnect: true }, {}].map((login) =>
    connect(clients, { faultTolerant: true, ...login }),
  );
  expect(logins.flatMap(({ told }) => told())).toEqual(["move to a,b", "a,b", "move to b,a"]);
});
