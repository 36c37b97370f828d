import { bareOptionName, isJvmOption, isKnownOption, unknownOptionMessage } from "../uri-options.ts";
import type { Beans } from "./beans.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { linksOverTls } from "./network.ts";
import { readSslContext } from "./ssl-context.ts";

/** ActiveMQ's options that FerryMQ does otherwise. They are dropped from the URI. */
const DIFFERING_OPTIONS = new Map([
  ["transformer", "AMQP bodies are always converted for other protocols, as with transformer=jms"],
  ["subscriptionStrategy", "MQTT sessions have their own backlogs, and use no virtual topics"],
  ["publishDollarTopics", "topics that start with $ are ordinary, but for $SYS"],
  ["producerCredit", "AMQP credit follows the room that the broker has"],
  ["wireFormat.maxFrameSizeEnabled", "the frame limit always applies"],
  ["wireFormat.allowNonSaslConnections", "an AMQP client may skip SASL wherever no login is needed"],
]);

/** Turned off, so that a SEND with content-length stays a bytes message and a NACK covers one message. */
const STOMP_OPTIONS_ACTIVEMQ_LACKS = ["textByContentType", "cumulativeNack"];

export function readConnectors(broker: Element, beans: Beans): Draft {
  const elements = broker.nested("transportConnectors", "transportConnector").filter(isOpened);
  const connectors = elements.map(readConnector);
  const secure = connectors.filter(({ uri }) => /^(\S*\bssl\b\S*|wss|https):\/\//.test(uri));
  const dialsTls = linksOverTls(
    broker,
    secure.some(({ isAnnounced }) => isAnnounced),
  );
  const sslContext = readSslContext(broker, beans, {
    isUsed: secure.length > 0,
    dialsTls,
    checksClients: secure.some(({ uri }) => /(need|want)ClientAuth=true/i.test(uri)),
    onlyTls13: secure.some(({ onlyTls13 }) => onlyTls13),
  });
  return { transportConnectors: connectors.map(({ entry }) => entry), sslContext };
}

function isOpened(connector: Element): boolean {
  const uri = connector.text("uri")?.trim() ?? "";
  if (uri.startsWith("vm:")) connector.judge("skipped", "vm:// only serves code inside ActiveMQ's JVM");
  else if (connector.flag("autoStart") === false) connector.judge("maps", "autoStart is false, so it stays closed");
  else return true;
  return false;
}

function readConnector(connector: Element): { entry: Sourced; uri: string; onlyTls13: boolean; isAnnounced: boolean } {
  const [address, ...query] = (connector.text("uri") ?? "").trim().split("?");
  const options = new URLSearchParams(query.join("?"));
  const kept = [...options].filter(([name, value]) => keepsOption(connector, name.trim(), value.trim()));
  if (/^(stomp|ws|auto)/.test(address)) {
    const unset = STOMP_OPTIONS_ACTIVEMQ_LACKS.filter(
      (option) => !kept.some(([name]) => bareOptionName(name) === option),
    );
    for (const option of unset) kept.push([`transport.${option}`, "false"]);
  }
  const uri = [address, kept.map(([name, value]) => `${name}=${value}`).join("&")].filter(Boolean).join("?");

  connector.skip("enableStatusMonitor", "disableAsyncDispatch", "displayStackTrace", "warnOnRemoteClose");
  connector.skip("auditNetworkProducers");
  connector.remark(
    "publishedAddressPolicy",
    "differs",
    "0.0.0.0 is published as the machine's name; YAML has publishedHost",
  );
  for (const limit of ["maximumConsumersAllowedPerConnection", "maximumProducersAllowedPerConnection"]) {
    connector.remark(limit, "differs", "these limits are the whole broker's, under `limits` in YAML");
  }
  const entry = connector.entry({
    ...connector.settings("name"),
    uri: new Sourced(uri, connector.where("uri")),
    ...connector.settings("allowLinkStealing", "discoveryUri", "updateClusterFilter"),
    ...connector.settings("updateClusterClients", "updateClusterClientsOnRemove", "rebalanceClusterClients"),
  });
  const protocols = options.get("transport.enabledProtocols") ?? options.get("enabledProtocols");
  return {
    entry,
    uri,
    isAnnounced: connector.attributes.has("discoveryUri"),
    onlyTls13: protocols?.trim() === "TLSv1.3",
  };
}

function keepsOption(connector: Element, name: string, value: string): boolean {
  const bare = bareOptionName(name);
  const difference = DIFFERING_OPTIONS.get(bare);
  if (isJvmOption(name) || (bare === "verifyHostName" && value === "false")) {
    connector.note("skipped", `option ${name} only concerns Java's sockets`, "uri");
  } else if (isKnownOption(name)) {
    return true;
  } else if (difference !== undefined) {
    connector.note("differs", `option ${name}: ${difference}`, "uri");
  } else if (bare === "enabledProtocols") {
    const offer = value === "TLSv1.3" ? "only TLS 1.3 is offered, on every listener" : "TLS 1.2 and 1.3 are offered";
    connector.note("differs", `option ${name}: ${offer}`, "uri");
  } else if (bare === "enabledCipherSuites") {
    connector.note("blocks", `option ${name}: remove it, or use YAML and OpenSSL's names in sslContext.ciphers`, "uri");
  } else {
    connector.note("blocks", unknownOptionMessage(name), "uri");
  }
  return false;
}
