import type { Draft, Element, Sourced } from "./element.ts";
import { DESTINATION_READERS } from "./routing.ts";

const SAME_NAME = `name uri duplex networkTTL messageTTL consumerTTL conduitSubscriptions dynamicOnly prefetchSize
  decreaseNetworkConsumerPriority`.split(/\s+/);

const LISTS = ["excludedDestinations", "dynamicallyIncludedDestinations", "staticallyIncludedDestinations"];

/** Each tunes, or works round a fault of, ActiveMQ's own bridge. */
const BRIDGE_ONLY = `advisoryAckPercentage advisoryPrefetchSize alwaysSyncSend brokerName brokerURL bridgeFactory
  checkDuplicateMessagesOnDuplex clientIdToken conduitNetworkQueueSubscriptions consumerPriorityBase dispatchAsync
  gcDestinationViews gcSweepTime localUri objectName suppressDuplicateQueueSubscriptions
  suppressDuplicateTopicSubscriptions syncDurableSubs useBrokerNamesAsIdSeed useVirtualDestSubs`.split(/\s+/);

export function readNetwork(broker: Element): Draft {
  broker.skip("networkConnectorStartAsync", "useVirtualDestSubs", "useVirtualDestSubsOnCreation");
  broker.remark("networkConnectorURIs", "blocks", "write each as a <networkConnector uri=...>");
  const connectors = broker.nested("networkConnectors", "networkConnector").filter(isStarted).map(readConnector);
  return { networkConnectors: connectors.length > 0 ? connectors : undefined };
}

/** Whether a connector may dial `ssl://`, and so needs the broker's certificates. */
export function linksOverTls(broker: Element, announcesTls: boolean): boolean {
  const connectors = broker.nested("networkConnectors", "networkConnector");
  const uris = connectors.map((connector) => connector.text("uri") ?? "");
  return uris.some((uri) => /\bssl(\+nio)?:\/\//.test(uri) || (announcesTls && /^\s*multicast:/.test(uri)));
}

function isStarted(connector: Element): boolean {
  if (connector.flag("autoStart") !== false) return true;
  connector.judge("maps", "autoStart is false, so it makes no link");
  return false;
}

function readConnector(connector: Element): Sourced {
  connector.skip(...BRIDGE_ONLY);
  connector.remark("useCompression", "differs", "messages cross as they were sent", "false");
  connector.remark("bridgeTempDestinations", "differs", "replies to temporary destinations always cross", "true");
  connector.remark("advisoryForFailedForward", "unsupported", "advisories do not offer this", "false");
  connector.remark("destinationFilter", "blocks", "name the destinations in dynamicallyIncludedDestinations instead");

  const lists = Object.fromEntries(LISTS.map((list) => [list, readDestinations(connector, list)]));
  // A static bridge ignores demand, so it forwards only the statically included destinations.
  if (connector.flag("staticBridge") === true) {
    lists.dynamicallyIncludedDestinations =
      lists.staticallyIncludedDestinations ??
      connector.fail("forwards nothing without staticallyIncludedDestinations", "staticBridge");
  }
  const [userName, password] = [connector.setting("userName"), connector.setting("password")];
  return connector.entry({
    ...connector.settings(...SAME_NAME),
    userName: connector.setting("remoteUserName") ?? userName,
    password: connector.setting("remotePassword") ?? password,
    ...lists,
  });
}

function readDestinations(connector: Element, list: string): Sourced[] | undefined {
  const entries = connector.readEach(list, DESTINATION_READERS).flat();
  return entries.length > 0 ? entries : undefined;
}
