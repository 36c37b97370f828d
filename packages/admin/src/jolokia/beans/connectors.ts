import type { BrokerOnMap, LinkOnMap, LinkTraffic } from "@ferrymq/commands";
import type { Status } from "../../api/models.ts";
import type { NetworkConnector } from "../../host.ts";
import { ACTIVEMQ_DOMAIN, absent, beanType, type Family, type Member } from "../bean.ts";
import type { Scope } from "../scope.ts";

type Listener = Status["listeners"][number];

/** A link that is up, from this broker's end. */
interface Bridge {
  readonly link: LinkOnMap;
  readonly local: BrokerOnMap;
  readonly remote: BrokerOnMap;
  readonly traffic: LinkTraffic | undefined;
}

const LISTENER = beanType<Listener>(
  "A listener",
  [
    {
      string: { URI: ({ url }) => url },
      boolean: { Started: () => true, StatisticsEnabled: () => true },
      int: { ConnectionCount: ({ connections }) => connections },
    },
  ],
  { connectionCount: { signatures: [[]], returns: "int", effect: "none", run: ({ connections }) => connections } },
);

const NETWORK_CONNECTOR = beanType<NetworkConnector>("A network connector", [
  {
    string: { Name: ({ name }) => name, UserName: ({ userName }) => userName ?? null },
    int: {
      MessageTTL: ({ link }) => link.messageTTL,
      ConsumerTTL: ({ link }) => link.consumerTTL,
      PrefetchSize: ({ link }) => link.prefetchSize,
      ...absent("AdvisoryPrefetchSize"),
    },
    boolean: {
      Duplex: ({ link }) => link.duplex,
      ConduitSubscriptions: ({ link }) => link.conduitSubscriptions,
      DecreaseNetworkConsumerPriority: ({ link }) => link.decreaseNetworkConsumerPriority,
      DynamicOnly: ({ link }) => link.dynamicOnly,
      BridgeTempDestinations: () => true,
      ...absent("DispatchAsync", "SuppressDuplicateQueueSubscriptions", "SuppressDuplicateTopicSubscriptions"),
    },
  },
]);

const BRIDGE = beanType<Bridge>("A link to another broker", [
  {
    string: {
      LocalBrokerName: ({ local }) => local.name,
      LocalAddress: ({ local }) => local.url ?? null,
      RemoteBrokerName: ({ remote }) => remote.name,
      RemoteBrokerId: ({ remote }) => remote.id,
      RemoteAddress: remoteAddressOf,
    },
    boolean: { CreatedByDuplex: ({ link, local }) => link.from !== local.id },
    long: {
      EnqueueCounter: ({ traffic }) => traffic?.sent ?? null,
      DequeueCounter: ({ traffic }) => traffic?.confirmed ?? null,
      ReceivedCounter: ({ traffic }) => traffic?.received ?? null,
      StartedTimestamp: ({ link }) => link.since,
    },
  },
]);

export function connectorFamilies(scope: Scope): Family[] {
  const { brokerKeys, host } = scope;
  const domain = ACTIVEMQ_DOMAIN;
  const listeners: Family<Listener> = {
    domain,
    keys: { ...brokerKeys, connector: "clientConnectors", connectorName: undefined },
    type: LISTENER,
    members: () => host.listeners().map((listener) => [{ connectorName: listener.name }, listener]),
  };
  const networkConnectors: Family<NetworkConnector> = {
    domain,
    keys: { ...brokerKeys, connector: "networkConnectors", networkConnectorName: undefined },
    type: NETWORK_CONNECTOR,
    members: () => host.networkConnectors().map((connector) => [{ networkConnectorName: connector.name }, connector]),
  };
  const bridges = (connector: string, end: "from" | "to"): Family<Bridge> => ({
    domain,
    keys: { ...brokerKeys, connector, networkConnectorName: undefined, networkBridge: undefined },
    type: BRIDGE,
    members: () => bridgesAt(scope, end),
  });
  return [listeners, networkConnectors, bridges("networkConnectors", "from"), bridges("duplexNetworkConnectors", "to")];
}

/** As in ActiveMQ, a link has a bean only while it is up, and at the end that was dialled only if it is duplex. */
function* bridgesAt({ network }: Scope, end: "from" | "to"): Iterable<Member<Bridge>> {
  const { brokers, links } = network.map();
  const local = brokers.find(({ isSelf }) => isSelf) as BrokerOnMap;
  for (const link of links) {
    if (link.state !== "up" || link[end] !== local.id || (end === "to" && !link.duplex)) continue;
    const remote = brokers.find(({ id }) => id === (end === "from" ? link.to : link.from));
    if (remote === undefined) continue;
    const bridge = { link, local, remote, traffic: network.trafficOver(link) };
    yield [{ networkConnectorName: link.name, networkBridge: remoteAddressOf(bridge) }, bridge];
  }
}

function remoteAddressOf({ link, local, remote }: Bridge): string {
  return link.from === local.id ? link.url : (remote.url ?? remote.name);
}
