import { dirname } from "node:path";
import { ConfigError, describeKeyPath, type KeyPath, type Whereabouts } from "../problems.ts";
import type { Reading, Sources } from "../sources.ts";
import { Beans } from "./beans.ts";
import { readBridges } from "./bridges.ts";
import { readBrokerAttributes } from "./broker.ts";
import { readConnectors } from "./connectors.ts";
import { readConsole } from "./console/console.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { readNetwork } from "./network.ts";
import { readPersistence } from "./persistence.ts";
import { readPolicies } from "./policies.ts";
import { readReplication } from "./replication.ts";
import { readRouting } from "./routing.ts";
import { readSecurity } from "./security.ts";
import { readStockPlugins } from "./stock-plugins.ts";
import { readSystemUsage } from "./system-usage.ts";

/** Each takes its part of `<broker>` and returns top-level keys of the YAML. A new subject gets a file and a line here. */
const READERS: readonly ((broker: Element, beans: Beans) => Draft)[] = [
  readBrokerAttributes,
  readStockPlugins,
  readPersistence,
  readSystemUsage,
  readNetwork,
  readBridges,
  readReplication,
  readConnectors,
  readConsole,
  readSecurity,
  readRouting,
  readPolicies,
];

export function readActiveMqXml(file: string, sources: Sources): Reading {
  const beans = new Beans(file, sources);
  const brokers = beans.all.filter(({ name }) => name === "broker");
  if (brokers.length === 0) throw new ConfigError([{ place: { file }, message: "expected a <broker> element" }]);
  if (brokers.length > 1) brokers[1].fail("one process runs one broker; give each its own file");
  const broker = brokers[0].accept();

  const draft: Draft = Object.assign({}, ...READERS.map((read) => read(broker, beans)));
  const places = new Map<string, Whereabouts>();
  const input = unwrap(draft, [], places);
  const locate = (path: KeyPath): Whereabouts =>
    places.get(describeKeyPath(path)) ?? (path.length === 0 ? broker.where() : locate(path.slice(0, -1)));
  return { input, findings: beans.findings(), directory: dirname(file), locate };
}

/** The plain value of a draft. Where each part came from goes into `places`. */
function unwrap(value: unknown, path: KeyPath, places: Map<string, Whereabouts>): unknown {
  if (value instanceof Sourced) {
    places.set(describeKeyPath(path), value.where);
    return unwrap(value.value, path, places);
  }
  if (Array.isArray(value)) return value.map((item, index) => unwrap(item, [...path, index], places));
  if (typeof value !== "object" || value === null) return value;
  const present = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, unwrap(item, [...path, key], places)]));
}
