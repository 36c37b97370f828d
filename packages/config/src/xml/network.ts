import { parseConnectorUri, UnknownOptionError } from "../network-uri.ts";
import type { Beans } from "./beans.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { DESTINATION_READERS } from "./routing.ts";
import { readSslContextElement } from "./ssl-context.ts";

const SAME_NAME = `name duplex networkTTL messageTTL consumerTTL conduitSubscriptions dynamicOnly prefetchSize
  decreaseNetworkConsumerPriority`.split(/\s+/);

const MULTICAST = "multicastNetworkConnector";

const LISTS = ["excludedDestinations", "dynamicallyIncludedDestinations", "staticallyIncludedDestinations"];

/** Each tunes, or works round a fault of, ActiveMQ's own bridge. */
const BRIDGE_ONLY = `advisoryAckPercentage advisoryPrefetchSize alwaysSyncSend brokerName brokerURL bridgeFactory
  checkDuplicateMessagesOnDuplex clientIdToken conduitNetworkQueueSubscriptions consumerPriorityBase dispatchAsync
  durableDestinations useBrokerNameAsIdSees
  gcDestinationViews gcSweepTime localUri objectName suppressDuplicateQueueSubscriptions
  suppressDuplicateTopicSubscriptions syncDurableSubs useBrokerNamesAsIdSeed useVirtualDestSubs`.split(/\s+/);

/** A part of a `destinationFilter`, which names the advisories of the consumers that are heeded. */
const FILTER_PART = /^(?:ActiveMQ\.Advisory\.Consumer\.)?(Queue|Topic|\*)\.(.+)$/;
const UNFILTERED = /^(ActiveMQ\.Advisory\.Consumer\.)?>$/;

export function readNetwork(broker: Element, beans: Beans): Draft {
  broker.skip("networkConnectorStartAsync", "useVirtualDestSubs", "useVirtualDestSubsOnCreation");
  const elements = connectorsOf(broker).filter(isStarted);
  const connectors = [...elements.map((connector) => readConnector(connector, beans)), ...readUriList(broker)];
  return { networkConnectors: connectors.length > 0 ? connectors : undefined };
}

/** Whether a connector may dial `ssl://`, and so needs the broker's certificates. */
export function linksOverTls(broker: Element, announcesTls: boolean): boolean {
  const connectors = connectorsOf(broker);
  const uris = [
    ...connectors.map((connector) => connector.text(uriAttributeOf(connector)) ?? ""),
    ...listedUris(broker),
  ];
  return uris.some((uri) => /\bssl(\+nio)?:\/\//.test(uri) || (announcesTls && /^\s*multicast:/.test(uri)));
}

/**
 * ActiveMQ's `multicastNetworkConnector` sends the messages themselves to a multicast address. Here the brokers find each
 * other at that address, and so a listener must be announced there.
 */
export function multicastConnectorsOf(broker: Element): { connector: Element; uri: Sourced | undefined }[] {
  return broker
    .nested("networkConnectors", MULTICAST)
    .filter((connector) => connector.flag("autoStart") !== false)
    .map((connector) => ({ connector, uri: connector.setting("remoteURI", asDiscoveryUri) }));
}

/** Its options are those of ActiveMQ's datagram transport, of which only one concerns discovery. */
function asDiscoveryUri(uri: string): string {
  const [address, query] = uri.split("?");
  const timeToLive = new URLSearchParams(query).get("timeToLive");
  return timeToLive === null ? address : `${address}?timeToLive=${timeToLive}`;
}

function connectorsOf(broker: Element): Element[] {
  return ["networkConnector", MULTICAST].flatMap((name) => broker.nested("networkConnectors", name));
}

function isStarted(connector: Element): boolean {
  if (connector.flag("autoStart") !== false) return true;
  connector.judge("maps", "autoStart is false, so it makes no link");
  return false;
}

function uriAttributeOf(connector: Element): string {
  if (connector.name === MULTICAST) return "remoteURI";
  return connector.attributes.has("discoveryURI") ? "discoveryURI" : "uri";
}

/** The commas within a URI's brackets do not divide the list. */
function listedUris(broker: Element): string[] {
  return broker.text("networkConnectorURIs")?.match(/(?:[^,(\s]|\((?:[^()]|\([^()]*\))*\))+/g) ?? [];
}

function readUriList(broker: Element): Sourced[] {
  const attribute = "networkConnectorURIs";
  const entryOf = (uri: string): Draft => ({ uri: withoutUnknownOptions(uri, broker, attribute) });
  return listedUris(broker).map((uri) => new Sourced(entryOf(uri), broker.where(attribute)));
}

/** ActiveMQ ignores an option that it does not know, so a file that it runs may have one. */
function withoutUnknownOptions(uri: string, element: Element, attribute: string): string {
  try {
    parseConnectorUri(uri);
    return uri;
  } catch (error) {
    // The schema reports any other fault.
    if (!(error instanceof UnknownOptionError)) return uri;
    const isUnknown = (option: string): boolean => option.split("=")[0].trim() === error.option;
    const rest = uri.replace(/\?([^,()]*)/g, (_, query: string) => {
      const kept = query.split("&").filter((option) => !isUnknown(option));
      return kept.length === 0 ? "" : `?${kept.join("&")}`;
    });
    if (rest === uri) return uri;
    element.note("unsupported", `${error.message}, so it is ignored`, attribute);
    return withoutUnknownOptions(rest, element, attribute);
  }
}

function readDestinationFilter(connector: Element): Sourced[] | undefined {
  const parts = connector
    .text("destinationFilter")
    ?.split(",")
    .map((part) => part.trim());
  if (parts === undefined || parts.some((part) => UNFILTERED.test(part))) return undefined;
  return parts.flatMap((part) => {
    const [, kind, name] =
      FILTER_PART.exec(part) ??
      connector.fail(`expected Queue.NAME or Topic.NAME, but found "${part}"`, "destinationFilter");
    const kinds = kind === "*" ? ["queue", "topic"] : [kind.toLowerCase()];
    return kinds.map((each) => new Sourced({ [each]: name }, connector.where("destinationFilter")));
  });
}

function readConnector(connector: Element, beans: Beans): Sourced {
  connector.skip(...BRIDGE_ONLY);
  connector.remark("useCompression", "differs", "messages cross as they were sent", "false");
  connector.remark("bridgeTempDestinations", "differs", "replies to temporary destinations always cross", "true");
  connector.remark("advisoryForFailedForward", "unsupported", "advisories do not offer this", "false");

  const lists = Object.fromEntries(LISTS.map((list) => [list, readDestinations(connector, list)]));
  const filtered = readDestinationFilter(connector);
  if (filtered !== undefined && lists.dynamicallyIncludedDestinations !== undefined) {
    connector.note("blocks", "name the destinations in dynamicallyIncludedDestinations alone", "destinationFilter");
  }
  lists.dynamicallyIncludedDestinations ??= filtered;
  // A static bridge ignores demand, so it forwards only the statically included destinations.
  if (connector.flag("staticBridge") === true) {
    lists.dynamicallyIncludedDestinations =
      lists.staticallyIncludedDestinations ??
      connector.fail("forwards nothing without staticallyIncludedDestinations", "staticBridge");
  }
  const [userName, password] = [connector.setting("userName"), connector.setting("password")];
  const uriAttribute = uriAttributeOf(connector);
  const [sslContext] = connector.nested("sslContext");
  return connector.entry({
    ...connector.settings(...SAME_NAME),
    uri: connector.setting(uriAttribute, (uri) =>
      connector.name === MULTICAST ? asDiscoveryUri(uri) : withoutUnknownOptions(uri, connector, uriAttribute),
    ),
    sslContext: sslContext && readSslContextElement(sslContext, beans),
    userName: connector.setting("remoteUserName") ?? userName,
    password: connector.setting("remotePassword") ?? password,
    ...lists,
  });
}

function readDestinations(connector: Element, list: string): Sourced[] | undefined {
  const entries = connector.readEach(list, DESTINATION_READERS).flat();
  return entries.length > 0 ? entries : undefined;
}
