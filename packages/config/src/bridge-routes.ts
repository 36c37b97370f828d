import { ALL_LEVELS, Destination, RefusalError } from "@ferrymq/commands";
import { compileSelector } from "@ferrymq/selector";

export type BridgeProtocol = "mqtt" | "amqp" | "openwire" | "webhook";

export interface BridgeAddress {
  readonly protocol: BridgeProtocol;
  readonly host: string;
  readonly port: number;
  readonly isSecure: boolean;
  /** Without the path and query, where a webhook's secret may stand. */
  readonly shownUrl: string;
}

export interface BridgeRouteConfig {
  readonly direction: "out" | "in" | "both";
  readonly local: Destination;
  /** Its wildcards stand for the same levels as those of `local`. */
  readonly remote: Destination;
  /** An AMQP address that was given with no `queue://` or `topic://`, and is used so. */
  readonly isBare: boolean;
  readonly selector: string | undefined;
}

interface RouteKeys {
  readonly topic?: readonly Destination[];
  readonly queue?: readonly Destination[];
  readonly direction: BridgeRouteConfig["direction"];
  readonly remote?: string;
  readonly remotePrefix?: string;
  readonly selector?: string;
}

const SCHEMES = new Map<string, readonly [protocol: BridgeProtocol, port: number, isSecure: boolean]>([
  ["mqtt", ["mqtt", 1883, false]],
  ["mqtts", ["mqtt", 8883, true]],
  ["ws", ["mqtt", 80, false]],
  ["wss", ["mqtt", 443, true]],
  ["amqp", ["amqp", 5672, false]],
  ["amqps", ["amqp", 5671, true]],
  ["tcp", ["openwire", 61_616, false]],
  ["ssl", ["openwire", 61_617, true]],
  ["http", ["webhook", 80, false]],
  ["https", ["webhook", 443, true]],
]);

const KIND_PREFIX = /^(?:queue|topic):\/\//;
const MQTT_QUEUE_PREFIX = "$queue/";

/** A text says what is wrong, and never repeats the URL. */
export function readBridgeUrl(text: string): BridgeAddress | string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const scheme = url && SCHEMES.get(url.protocol.slice(0, -1));
  if (url === undefined || scheme === undefined || url.hostname === "") {
    return `expected a URL such as mqtts://host:8883, whose scheme is one of ${[...SCHEMES.keys()].join(", ")}`;
  }
  if (url.username !== "" || url.password !== "") return "give the login as userName and password, not in the URL";
  const [protocol, usualPort, isSecure] = scheme;
  const hasPath = url.pathname.length > 1 || url.search !== "";
  if (hasPath && !/^(?:ws|http)/.test(url.protocol)) return `a ${url.protocol}// URL has only a host and a port`;
  const host = url.hostname.replace(/^\[(.*)]$/, "$1");
  return { protocol, host, port: Number(url.port || usualPort), isSecure, shownUrl: `${url.protocol}//${url.host}` };
}

/** One route for each name that the entry lists, or a text that says what is wrong. */
export function readRoute(
  keys: RouteKeys,
  protocol: BridgeProtocol,
  earlier: readonly BridgeRouteConfig[],
): BridgeRouteConfig[] | string {
  const { direction, remote, remotePrefix, selector } = keys;
  const given = remote ?? remotePrefix;
  if (remote !== undefined && remotePrefix !== undefined) return "expected remote or remotePrefix, but not both";
  if (protocol === "webhook" && direction !== "out") return "a webhook only sends, so its direction is out";
  if (protocol === "webhook" && given !== undefined) return "a webhook has no remote name: all goes to its url";
  try {
    if (selector !== undefined) compileSelector(selector);
    const routes = (keys.queue ?? keys.topic ?? []).map((local) => ({
      direction,
      local,
      remote: given === undefined ? local : remoteOf(local, keys, protocol),
      isBare: given !== undefined && !KIND_PREFIX.test(given),
      selector,
    }));
    return routes.map((route) => mistakeIn(route, protocol, earlier)).find(Boolean) ?? routes;
  } catch (error) {
    if (error instanceof RefusalError) return error.message;
    throw error;
  }
}

function remoteOf(local: Destination, { remote, remotePrefix }: RouteKeys, protocol: BridgeProtocol): Destination {
  if (protocol !== "mqtt") return Destination.parse(remote ?? remotePrefix + local.name, local.kind);
  const path = remote ?? remotePrefix + local.path;
  if (/[^/][+#]|\+[^/]|#./s.test(path)) {
    throw new RefusalError("invalid-destination", `in ${path}, a wildcard must be a whole level, and # the last`);
  }
  const isQueue = path.startsWith(MQTT_QUEUE_PREFIX);
  return Destination.fromPath(isQueue ? "queue" : "topic", isQueue ? path.slice(MQTT_QUEUE_PREFIX.length) : path);
}

function mistakeIn(
  route: BridgeRouteConfig,
  protocol: BridgeProtocol,
  earlier: readonly BridgeRouteConfig[],
): string | undefined {
  const { direction, local, remote, selector } = route;
  const [sends, receives] = [direction !== "in", direction !== "out"];
  if ((sends && !canFill(remote, local)) || (receives && !canFill(local, remote))) {
    return "the name that messages go to needs the same wildcards as the one that they come from, or none";
  }
  if (receives && protocol === "mqtt" && remote.isQueue && selector !== undefined) {
    return "MQTT cannot ask a queue for only some of its messages";
  }
  const isOpposite = (other: BridgeRouteConfig): boolean =>
    other.direction !== direction && overlap(other.local, local) && overlap(other.remote, remote);
  if ((local.isQueue || remote.isQueue) && (direction === "both" || earlier.some(isOpposite))) {
    return "a queue cannot be bridged both ways, as its messages would go back and forth";
  }
  const isTwin = (other: BridgeRouteConfig): boolean =>
    other.direction !== "in" && other.local.key === local.key && other.selector === selector;
  if (sends && earlier.some(isTwin)) return `another route sends ${local.key}; for a second copy, add a bridge`;
  return undefined;
}

function overlap(first: Destination, second: Destination): boolean {
  return first.covers(second) || second.covers(first);
}

function canFill(target: Destination, source: Destination): boolean {
  return !target.isPattern || wildcardsOf(target) === wildcardsOf(source);
}

function wildcardsOf({ levels }: Destination): string {
  const wildcards = levels.filter((level) => typeof level !== "string");
  return wildcards.map((level) => (level === ALL_LEVELS ? ">" : "*")).join("");
}
