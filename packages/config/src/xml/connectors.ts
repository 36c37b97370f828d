import { STANDARD_CONNECTORS } from "../schema/config.ts";
import type { Beans } from "./beans.ts";
import { withKnownOptions } from "./connector-options.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { linksOverTls, multicastConnectorsOf } from "./network.ts";
import { readSslContext } from "./ssl-context.ts";

const TAKES_LINKS = /^(tcp|ssl|nio|auto)(\+(nio|ssl))*:/i;

interface Connector {
  readonly entry: Sourced<Draft>;
  readonly uri: string;
}

export function readConnectors(broker: Element, beans: Beans): Draft {
  const elements = broker.nested("transportConnectors", "transportConnector").filter(isOpened);
  const connectors = [...elements.map(readConnector), ...readUriList(broker)];
  announceForMulticastConnectors(broker, connectors);
  const secure = connectors.filter(({ uri }) => /^(\S*\bssl\b\S*|wss|https):\/\//.test(uri));
  const dialsTls = linksOverTls(broker, secure.some(isAnnounced));
  const sslContext = readSslContext(broker, beans, {
    isUsed: secure.length > 0,
    dialsTls,
    checksClients: secure.some(({ uri }) => /(need|want)ClientAuth=true/i.test(uri)),
  });
  return { transportConnectors: connectors.map(({ entry }) => entry), sslContext };
}

function isAnnounced({ entry }: Connector): boolean {
  return entry.value.discoveryUri !== undefined;
}

function announceForMulticastConnectors(broker: Element, listeners: readonly Connector[]): void {
  for (const { connector, uri } of multicastConnectorsOf(broker)) {
    const listener = listeners.find((each) => TAKES_LINKS.test(each.uri) && !isAnnounced(each));
    if (listener === undefined) {
      connector.note(
        "blocks",
        "needs a tcp://, ssl:// or auto listener with no discoveryUri, for other brokers to dial",
      );
      continue;
    }
    listener.entry.value.discoveryUri = uri;
    const address = listener.uri.split("?")[0];
    connector.note("differs", `multicast only finds the other brokers, which link to ${address}; all must be FerryMQ`);
  }
}

function isOpened(connector: Element): boolean {
  const uri = connector.text("uri")?.trim() ?? "";
  if (uri.startsWith("vm:")) connector.judge("skipped", "vm:// only serves code inside ActiveMQ's JVM");
  else if (connector.flag("autoStart") === false) connector.judge("maps", "autoStart is false, so it stays closed");
  else return true;
  return false;
}

function readConnector(connector: Element): Connector {
  const uri = withKnownOptions(connector, connector.text("uri")?.trim() ?? standardUri(connector));
  connector.skip("enableStatusMonitor", "disableAsyncDispatch", "displayStackTrace", "warnOnRemoteClose");
  connector.skip("auditNetworkProducers", "taskRunnerFactory", "brokerInfo", "connectUri");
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
  return { entry, uri };
}

/** Amazon MQ's files name a connector and leave its address to the service. */
function standardUri(connector: Element): string {
  const standard = STANDARD_CONNECTORS.find(({ name }) => name === connector.text("name"));
  if (standard === undefined) return connector.fail("expected a uri");
  connector.note("differs", `it has no uri, so it listens on ${standard.uri}`);
  return standard.uri;
}

function readUriList(broker: Element): Connector[] {
  // An option's value may have commas too.
  const uris = (broker.text("transportConnectorURIs") ?? "").split(/,(?=\s*[\w+]+:\/\/)/);
  return uris
    .filter((given) => given.trim() !== "" && !given.trim().startsWith("vm:"))
    .map((given) => {
      const uri = withKnownOptions(broker, given.trim());
      return { entry: new Sourced({ uri }, broker.where("transportConnectorURIs")), uri };
    });
}
