import { hostname } from "node:os";
import { isLoopback } from "@ferrymq/auth";
import type { Federation, NetworkInsight, Protocol } from "@ferrymq/commands";
import { type ListenerConfig, parsePeerAddress, peerUrl, takesLinks } from "@ferrymq/config";
import { Connectors, Network, type PeerAddress } from "@ferrymq/network";
import { ClusterClients, type OpenWireOptions } from "@ferrymq/openwire";
import { openMulticast, systemClock } from "@ferrymq/transport";
import type { OpenListener } from "../listeners.ts";
import type { Logs } from "../logs.ts";
import type { Setup } from "../setup.ts";
import { ActiveMqPeers } from "./activemq-peers.ts";
import { BrokerGuard } from "./broker-guard.ts";

/** A listener that OpenWire clients and other brokers can use, and where they find it. */
interface Published {
  readonly connector: ListenerConfig;
  readonly url: string;
}

/** A master's part in a network of brokers: the links that it takes and makes, and what it tells clients of them. */
export class Networking {
  readonly #network: Network;
  readonly #connectors: Connectors;
  readonly #guard: BrokerGuard;
  readonly #activeMqs: ActiveMqPeers;
  readonly #setup: () => Setup;
  /** By listener name. */
  readonly #clusterClients = new Map<string, ClusterClients>();

  constructor(federation: Federation, setup: () => Setup, { log, audit }: Logs) {
    const { config } = setup();
    this.#setup = setup;
    this.#guard = new BrokerGuard(setup, audit, (url) => this.#connectors.announces(url));
    this.#activeMqs = new ActiveMqPeers({ federation, guard: this.#guard, log, setup, network: () => this.#network });
    this.#network = new Network({
      federation,
      clock: systemClock,
      log,
      guard: this.#guard,
      dialActiveMq: this.#activeMqs.dial,
      isEphemeral: !config.persistent,
      connectorNames: config.networkConnectors.map(({ name }) => name),
    });
    this.#connectors = new Connectors({
      clock: systemClock,
      log,
      random: Math.random,
      addDial: (request) => this.#network.addDial(request),
      joinGroup: (group, onDatagram) => openMulticast({ ...group, log }, onDatagram),
      parseAddress: parseAnnouncedAddress,
      isLoopback,
    });
  }

  get insight(): NetworkInsight {
    return this.#network.insight;
  }

  get linkProtocol(): Protocol {
    return this.#network.protocol;
  }

  /** Called once for each listener, before it opens. */
  openWireOptionsFor(connector: ListenerConfig): OpenWireOptions {
    const { name, updateClusterClients, updateClusterClientsOnRemove, rebalanceClusterClients } = connector;
    const policy = { updatesOnRemove: updateClusterClientsOnRemove, rebalances: rebalanceClusterClients };
    if (updateClusterClients) this.#clusterClients.set(name, new ClusterClients(policy));
    return { acceptBridge: this.#activeMqs.accept, clusterClients: this.#clusterClients.get(name) };
  }

  /** The listeners are in the order of the configuration. */
  start(listeners: readonly OpenListener[]): void {
    const { config, connectors } = this.#setup();
    const published = config.transportConnectors
      .map((connector, index) => ({ connector, url: publishedUrl(connector, listeners[index].listener.port) }))
      .filter(({ connector }) => takesLinks(connector));
    const forClients = published.find(({ connector }) => connector.updateClusterClients) ?? published.at(0);
    if (forClients !== undefined) this.#network.setClientUrl(forClients.url);
    for (const listener of published) {
      if (listener.connector.discovery) this.#connectors.announce(listener.connector.discovery, listener.url);
      this.#keepClientsInformed(listener);
    }
    this.#connectors.apply(connectors);
  }

  reconfigure(): void {
    this.#connectors.apply(this.#setup().connectors);
    void this.recheckPeers();
  }

  /** Closes the links whose logins no longer hold. */
  recheckPeers(): Promise<void> {
    return this.#network.recheckPeers();
  }

  /** The links are closed by the time this returns its promise, so the core may stop straight away. */
  stop(): Promise<void> {
    this.#clusterClients.clear();
    this.#network.stop();
    return this.#connectors.stop();
  }

  #keepClientsInformed({ connector, url: ownUrl }: Published): void {
    const { name, updateClusterClients, updateClusterFilter: filter } = connector;
    if (!updateClusterClients) return;
    const scheme = ownUrl.slice(0, "tcp://".length);
    const update = (): void => {
      const others = this.insight.map().brokers.filter(({ isSelf, isReachable }) => isReachable && !isSelf);
      const wanted = others.filter((broker) => filter?.some((expression) => expression.test(broker.name)) ?? true);
      // A client that came by TLS must not be sent where its password would cross in the clear.
      const urls = wanted.flatMap(({ url }) => (url?.startsWith(scheme) ? [url] : []));
      this.#clusterClients.get(name)?.setBrokers([...new Set([ownUrl, ...urls])]);
    };
    this.#network.onMapChanged(update);
    update();
  }
}

function publishedUrl({ host, publishedHost, transport }: ListenerConfig, port: number): string {
  const isEveryAddress = host === "0.0.0.0" || host === "::";
  return peerUrl(transport === "tls", publishedHost ?? (isEveryAddress ? hostname() : host), port);
}

/** A stranger's datagram may name a place, but not weaken how it is checked, so its options are dropped. */
function parseAnnouncedAddress(url: string): PeerAddress | undefined {
  try {
    return parsePeerAddress(url.split("?")[0]);
  } catch {
    return undefined;
  }
}
