import { isIPv4 } from "node:net";
import type { BackOff, Discovery, MulticastGroup, PeerAddress } from "@ferrymq/network";
import { addressUrl, ListenerUriError, parseListenerUri, takesLinks } from "./listener-uri.ts";
import { decimal, flag, integer, text, type Value } from "./schema/values.ts";
import { suggestion } from "./suggest.ts";
import { isJvmOption, readOption } from "./uri-options.ts";

const DEFAULT_MULTICAST = { address: "239.255.2.3", port: 6155 };
const FORMS = "static:(tcp://a:61616,tcp://b:61616), masterslave:(tcp://a:61616,tcp://b:61616) or multicast://default";

/** Options that change nothing here: links always retry, try addresses in order, and hear multicast from this machine. */
const OPTIONS_WITHOUT_EFFECT = `maxReconnectAttempts startupMaxReconnectAttempts minConnectTime randomize timeout
  updateURIsSupported warnAfterReconnectAttempts loopBackMode`.split(/\s+/);

/** Options of a peer's address that only concern an OpenWire connection. */
const OPENWIRE_OPTION = /^(wireFormat\.|socket\.|jms\.|connectionTimeout$|useInactivityMonitor$|useKeepAlive$)/;

export class UnknownOptionError extends ListenerUriError {
  readonly option: string;

  constructor(option: string, message: string) {
    super(message);
    this.option = option;
  }
}

/** The query of a URI. An option that is never read is reported as an error. */
class Options {
  readonly #given: Map<string, string>;
  readonly #asked: string[] = [];

  constructor(query = "") {
    this.#given = new Map([...new URLSearchParams(query)].map(([name, value]) => [name.trim(), value.trim()]));
  }

  read<Output>(name: string, kind: Value<Output, unknown>): Output | undefined {
    this.#asked.push(name);
    return readOption(name, this.#given.get(name), kind);
  }

  refuseTheRest(): void {
    const known = [...this.#asked, ...OPTIONS_WITHOUT_EFFECT];
    const unknown = [...this.#given.keys()].find((name) => !known.includes(name) && !name.startsWith("discovered."));
    if (unknown !== undefined) {
      throw new UnknownOptionError(unknown, `there is no option "${unknown}"${suggestion(unknown, known)}`);
    }
  }
}

/** A `networkConnector`'s URI. Throws a `ListenerUriError`. */
export function parseConnectorUri(uri: string): { discovery: Discovery; backOff: BackOff } {
  if (/^\s*multicast:/i.test(uri)) {
    const { group, backOff } = parseMulticastUri(uri);
    return { discovery: { kind: "multicast", group }, backOff };
  }
  const { scheme, parts, options } = splitComposite(uri);
  if (scheme !== "static" && scheme !== "masterslave") throw new ListenerUriError(`expected a URI such as ${FORMS}`);
  const targets = scheme === "static" ? parts.map(parseTarget) : [parts.map(parsePeerAddress)];
  const backOff = readBackOff(options);
  options.refuseTheRest();
  return { discovery: { kind: "static", targets }, backOff };
}

/** Throws a `ListenerUriError`. */
export function parseMulticastUri(uri: string): { group: MulticastGroup; backOff: BackOff } {
  const [, host = "", port, query] = /^multicast:\/\/([^:/?]+)(?::(\d{1,5}))?\/?(?:\?(.*))?$/is.exec(uri.trim()) ?? [];
  const address = host === "default" ? DEFAULT_MULTICAST.address : host;
  if (!isIPv4(address) || !/^2(2[4-9]|3\d)\./.test(address) || Number(port) > 65_535) {
    throw new ListenerUriError(
      "expected multicast://default, or an address such as multicast://239.255.2.3:6155; a group is named with ?group=",
    );
  }
  const options = new Options(query);
  const interfaces = ["networkInterface", "joinNetworkInterface", "interface"].map((name) => options.read(name, text));
  const group = {
    address,
    port: Number(port ?? DEFAULT_MULTICAST.port),
    group: options.read("group", text) ?? "default",
    networkInterface: interfaces.find((name) => name !== undefined),
    timeToLive: options.read("timeToLive", integer(0, 255)) ?? 1,
    keepAliveInterval: options.read("keepAliveInterval", integer(10)) ?? 500,
  };
  const backOff = readBackOff(options);
  options.refuseTheRest();
  return { group, backOff };
}

/** Where another broker takes links. Throws a `ListenerUriError`. */
export function parsePeerAddress(uri: string): PeerAddress {
  const address = parseListenerUri(uri);
  const { transport, host, port, uriOptions } = address;
  if (!takesLinks(address) || port === 0) {
    throw new ListenerUriError(`brokers link through a tcp:// or ssl:// port, which "${uri.split("?")[0]}" is not`);
  }
  const isKnown = (name: string): boolean =>
    name === "verifyHostName" || isJvmOption(name) || OPENWIRE_OPTION.test(name);
  const unknown = [...uriOptions.keys()].find((name) => !isKnown(name));
  if (unknown !== undefined) {
    throw new UnknownOptionError(
      unknown,
      `a broker's address has no option "${unknown}"; the connector's own follow the ")"`,
    );
  }
  const isSecure = transport === "tls";
  const verifyHostName = uriOptions.get("verifyHostName") ?? uriOptions.get("socket.verifyHostName");
  const url = peerUrl(isSecure, host, port);
  return { url, host, port, isSecure, verifyHostName: verifyHostName?.toLowerCase() !== "false" };
}

/** The one spelling of an address at which OpenWire clients and other brokers connect. */
export function peerUrl(isSecure: boolean, host: string, port: number): string {
  return addressUrl(isSecure ? "ssl" : "tcp", host, port);
}

/** `static:(failover:(a,b))` is the older way to write `masterslave:(a,b)`. */
function parseTarget(uri: string): PeerAddress[] {
  if (!/^(failover|masterslave):/i.test(uri)) return [parsePeerAddress(uri)];
  return splitComposite(uri).parts.map(parsePeerAddress);
}

function readBackOff(options: Options): BackOff {
  return {
    initialReconnectDelay: options.read("initialReconnectDelay", integer(1)) ?? 1000,
    maxReconnectDelay: options.read("maxReconnectDelay", integer(1)) ?? 30_000,
    useExponentialBackOff: options.read("useExponentialBackOff", flag) ?? true,
    backOffMultiplier: options.read("backOffMultiplier", decimal(1)) ?? 2,
  };
}

/** `scheme:(a,b)?options`. As in ActiveMQ, `//` may follow the colon, and a list without options needs no brackets. */
function splitComposite(uri: string): { scheme: string; parts: string[]; options: Options } {
  const [, scheme = "", rest = ""] = /^(\w+):(?:\/\/)?\s*(.*)$/s.exec(uri.trim()) ?? [];
  const [, list = rest, query] = /^\((.*)\)\s*(?:\?([^()]*))?$/s.exec(rest) ?? [];
  const parts = [""];
  let depth = 0;
  for (const character of list) {
    if (character === "(") depth++;
    if (character === ")") depth--;
    if (character === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  const filled = parts.map((part) => part.trim()).filter((part) => part !== "");
  if (depth !== 0 || filled.length === 0) throw new ListenerUriError(`expected a URI such as ${FORMS}`);
  return { scheme: scheme.toLowerCase(), parts: filled, options: new Options(query) };
}
