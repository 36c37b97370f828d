import { suggestion } from "./suggest.ts";

/** What a listener's clients speak. `auto` tells the four apart, and `websocket` lets the subprotocol pick. */
export type ListenerProtocol = "openwire" | "stomp" | "mqtt" | "amqp" | "auto" | "websocket" | "rest";

interface Scheme {
  readonly protocol: ListenerProtocol;
  readonly transport: "tcp" | "tls" | "udp";
}

export interface ListenerAddress extends Scheme {
  /** As written, less any `nio`. */
  readonly scheme: string;
  /** An IPv6 address has no brackets here. */
  readonly host: string;
  readonly port: number;
  /** By name. In a `ListenerConfig`, only those that are left for the adapter. */
  readonly uriOptions: ReadonlyMap<string, string>;
}

const SCHEMES = new Map<string, Scheme>([
  ["tcp", { protocol: "openwire", transport: "tcp" }],
  ["ssl", { protocol: "openwire", transport: "tls" }],
  ["udp", { protocol: "openwire", transport: "udp" }],
  ["ws", { protocol: "websocket", transport: "tcp" }],
  ["wss", { protocol: "websocket", transport: "tls" }],
  ["http", { protocol: "rest", transport: "tcp" }],
  ["https", { protocol: "rest", transport: "tls" }],
  ...(["stomp", "mqtt", "amqp", "auto"] as const).flatMap((protocol): [string, Scheme][] => [
    [protocol, { protocol, transport: "tcp" }],
    [`${protocol}+ssl`, { protocol, transport: "tls" }],
  ]),
]);

export class ListenerUriError extends Error {
  override readonly name = "ListenerUriError";
}

/** `nio` only picks ActiveMQ's threading. */
function withoutNio(scheme: string): string {
  const parts = scheme.split("+").filter((part) => part !== "nio");
  return parts.join("+") || "tcp";
}

export function parseListenerUri(uri: string): ListenerAddress {
  // Not `URL`: it drops port 80 from ws:// and port 443 from wss://.
  const match = /^([\w+]+):\/\/(?:\[([^\]]+)\]|([^\s:/?@]+)):(\d{1,5})(?:\/[^?]*)?(?:\?(.*))?$/s.exec(uri.trim());
  if (match === null || Number(match[4]) > 65_535) {
    throw new ListenerUriError("expected a URI with a host and a port up to 65535, such as mqtt://127.0.0.1:1883");
  }
  const scheme = withoutNio(match[1].toLowerCase());
  const meaning = SCHEMES.get(scheme);
  if (meaning === undefined) {
    const known = [...SCHEMES.keys()];
    const hint = suggestion(scheme.replace(/^(mqtt|amqp|stomp)s$/, "$1+ssl"), known);
    throw new ListenerUriError(`there is no scheme "${scheme}" (there are ${known.join(", ")})${hint}`);
  }
  const options = [...new URLSearchParams(match[5])].map(([name, value]) => [name.trim(), value.trim()] as const);
  return { ...meaning, scheme, host: match[2] ?? match[3], port: Number(match[4]), uriOptions: new Map(options) };
}

/** Whether Java clients and other brokers can connect to such a listener. */
export function takesLinks({ protocol, transport }: Scheme): boolean {
  return (protocol === "openwire" || protocol === "auto") && transport !== "udp";
}

export function addressUrl(scheme: string, host: string, port: number): string {
  return `${scheme}://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
