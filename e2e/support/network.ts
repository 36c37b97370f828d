import { reservePort } from "../../test-support/ports.ts";
import { type BrokerOptions, BrokerProcess } from "./broker.ts";
import { connectStomp, type StompHeaders } from "./stomp.ts";

/** A test should not wait a second for each reconnection. */
export const QUICK_RETRY = "initialReconnectDelay=50&maxReconnectDelay=200";

/** The keys of a `networkConnectors` entry, less its `uri`. */
export type ConnectorKeys = Record<string, unknown>;

export interface NodeOptions extends BrokerOptions {
  /** The brokers that it dials, by name, or by `to` with more keys for that connector. */
  to?: (string | ({ to: string } & ConnectorKeys))[];
}

export function connectorTo(port: number, keys: ConnectorKeys = {}): ConnectorKeys {
  return { uri: `static:(tcp://127.0.0.1:${port})?${QUICK_RETRY}`, ...keys };
}

/** Starts a broker for each key, with that key as its name, and waits until every link is up at both ends. */
export async function startNetwork<Name extends string>(
  nodes: Record<Name, NodeOptions>,
  { connector = {} }: { connector?: ConnectorKeys } = {},
): Promise<Record<Name, BrokerProcess>> {
  const entries = Object.entries<NodeOptions>(nodes);
  const brokers: Record<string, BrokerProcess> = {};
  for (const [name, options] of entries) {
    brokers[name] = new BrokerProcess(options);
    brokers[name].ports.openwire = await reservePort();
  }
  const links = entries.flatMap(([from, { to = [] }]) =>
    to.map((link) => ({ from, ...connector, ...(typeof link === "string" ? { to: link } : link) })),
  );
  for (const [name, { config }] of entries) {
    const networkConnectors = links
      .filter(({ from }) => from === name)
      .map(({ from, to, ...keys }) => connectorTo(brokers[to].ports.openwire, keys));
    brokers[name].writeConfig({ brokerName: name, networkConnectors, ...config });
  }
  await Promise.all(Object.values(brokers).map((broker) => broker.start()));
  for (const [name] of entries) {
    await untilLinked(brokers[name], links.filter(({ from, to }) => from === name || to === name).length);
  }
  return brokers;
}

/** Resolves once links have come up this many times since the broker last started. */
export function untilLinked(broker: BrokerProcess, times = 1): Promise<unknown> {
  return times === 0 ? Promise.resolve() : broker.untilLogged("A link is up", times);
}

let probeCount = 0;

/**
 * Resolves once `sender` knows of every consumer that `receiver` has now. Demand spreads in order,
 * so it does when a message has reached a consumer that came later.
 */
export async function untilDemandKnown(sender: StompTarget, receiver: StompTarget, login: StompHeaders = {}) {
  const queue = `/queue/probe.${process.pid}.${++probeCount}`;
  const [from, to] = await Promise.all([sender, receiver].map(({ ports }) => connectStomp(ports.stomp, login)));
  const inbox = await to.subscribe(queue);
  await from.send(queue, "probe");
  await inbox.next();
  await Promise.all([from.disconnect(), to.disconnect()]);
}

interface StompTarget {
  readonly ports: Record<string, number>;
}
