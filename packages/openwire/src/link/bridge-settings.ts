import { Destination } from "@ferrymq/commands";
import type { Wire } from "../wire/structures.ts";
import type { LinkTerms } from "./host.ts";

const DEFAULT_PREFETCH = 1000;
const ESCAPES: Record<string, string> = { t: "\t", n: "\n", r: "\r", f: "\f" };

export type BridgeSettings = Omit<LinkTerms, "drain">;

/** The settings of the `networkConnector` that an ActiveMQ has dialled with. */
export function readBridgeSettings({ duplex, networkProperties }: Wire<"brokerInfo">): {
  name: string;
  settings: BridgeSettings;
  isStatic: boolean;
} {
  const properties = readJavaProperties(networkProperties ?? "");
  const number = (name: string, fallback: number): number =>
    Number.parseInt(properties.get(name) ?? "", 10) || fallback;
  const list = (name: string): string[] => readDestinations(properties.get(name) ?? "");
  return {
    name: properties.get("name") ?? "NC",
    isStatic: properties.get("staticBridge") === "true",
    settings: {
      duplex,
      consumerTTL: number("consumerTTL", 1),
      decreaseNetworkConsumerPriority: properties.get("decreaseNetworkConsumerPriority") === "true",
      prefetchSize: Math.max(1, number("prefetchSize", DEFAULT_PREFETCH)),
      excludedDestinations: list("excludedDestinations"),
      dynamicallyIncludedDestinations: list("dynamicallyIncludedDestinations"),
      staticallyIncludedDestinations: list("staticallyIncludedDestinations"),
    },
  };
}

/** As `Properties.store` writes them: one to a line, with each `=` of a key or a value escaped. */
function readJavaProperties(text: string): Map<string, string> {
  const unescaped = (value: string): string =>
    value.replace(/\\(?:u([\da-f]{4})|(.))/gi, (_, code, character) =>
      code === undefined ? (ESCAPES[character] ?? character) : String.fromCharCode(Number.parseInt(code, 16)),
    );
  return new Map([...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, unescaped(value)]));
}

/** From `[queue://a, topic://b?forceDurable=true]`. */
function readDestinations(text: string): string[] {
  const names = text.slice(1, -1).split(",");
  return names.flatMap((name) => name.split("?")[0].trim() || []).map((name) => Destination.parse(name).key);
}
