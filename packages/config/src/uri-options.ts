import { ListenerUriError } from "./listener-uri.ts";
import { decimal, flag, integer, oneOf, sizeBetween, splitNames, text, type Value, value } from "./schema/values.ts";
import { suggestion } from "./suggest.ts";
import { readTlsLimits, type TlsLimits } from "./tls/limits.ts";

/** By the names that `auto.protocols` has for them. */
const AUTO_PROTOCOLS = { default: "openwire", amqp: "amqp", stomp: "stomp", mqtt: "mqtt" } as const;
export type AutoProtocol = (typeof AUTO_PROTOCOLS)[keyof typeof AUTO_PROTOCOLS];

const autoProtocols = value<AutoProtocol[], string>({
  name: "names",
  expected: "some of default (which is OpenWire), amqp, stomp and mqtt, with commas between",
  jsonTypes: ["string"],
  read(input) {
    const names = splitNames(input);
    const known = Object.entries(AUTO_PROTOCOLS).filter(([name]) => names.includes(name));
    return known.length > 0 && known.length === new Set(names).size ? known.map(([, each]) => each) : undefined;
  },
});

/** What a URI's options say to the listener itself. */
export interface ListenerUriSettings {
  readonly maximumConnections?: number;
  readonly maxFrameSize?: number;
  readonly loginTimeout?: number;
  readonly allowLinkStealing?: boolean;
  readonly needClientAuth?: boolean;
  readonly wantClientAuth?: boolean;
  readonly tlsLimits: TlsLimits;
  readonly autoProtocols?: readonly AutoProtocol[];
  /** In one spelling, whichever the URI used: `wireFormat.name` or `transport.name`, and `true` or `false`. */
  readonly adapterOptions: ReadonlyMap<string, string>;
}

/** Options that a protocol's adapter reads for itself. They are checked and passed on. */
const ADAPTER_OPTIONS = new Map<string, Value<unknown, unknown>>([
  ["wireFormat.maxInactivityDuration", integer(0)],
  ["wireFormat.maxInactivityDurationInitalDelay", integer(0)],
  ["wireFormat.tightEncodingEnabled", flag],
  ["wireFormat.cacheEnabled", flag],
  ["wireFormat.cacheSize", integer(0)],
  ["wireFormat.jakartaClients", flag],
  ["wireFormat.version", integer(1)],
  ["wireFormat.maxAmqpFrameSize", integer(512)],
  ["wireFormat.idleTimeout", integer(0)],
  ["useInactivityMonitor", flag],
  ["useKeepAlive", flag],
  ["exceptionPackage", oneOf("javax.jms", "jakarta.jms")],
  ["defaultHeartBeat", text],
  ["hbGracePeriodMultiplier", decimal(0)],
  ["textByContentType", flag],
  ["lineFeedAfterFrame", flag],
  ["cumulativeNack", flag],
  ["defaultKeepAlive", integer(0)],
  ["activeMQSubscriptionPrefetch", integer(-1)],
]);

const LISTENER_OPTIONS = [
  "maximumConnections",
  "wireFormat.maxFrameSize",
  "connectAttemptTimeout",
  "allowLinkStealing",
  "needClientAuth",
  "wantClientAuth",
  "enabledProtocols",
  "enabledCipherSuites",
  "auto.protocols",
];

/** Options that tune Java's sockets, threads and logging. They are accepted and change nothing. */
const JVM_OPTIONS = new Set([
  "keepAlive",
  "trace",
  "daemon",
  "closeAsync",
  "soTimeout",
  "soWriteTimeout",
  "soLinger",
  "socketBufferSize",
  "ioBufferSize",
  "tcpNoDelay",
  "backlog",
  "reuseAddress",
  "useQueueForAccept",
  "dynamicManagement",
  "startLogging",
  "logWriterName",
  "jmxPort",
  "threadName",
  "minmumWireFormatVersion",
  "maxConnectionThreadPoolSize",
  "protocolDetectionTimeOut",
  "diffServ",
  "typeOfService",
  "useLocalHost",
  "wireFormat.includePlatformDetails",
  "wireFormat.sizePrefixDisabled",
  "wireFormat.stackTraceEnabled",
  "wireFormat.tcpNoDelayEnabled",
]);

/** ActiveMQ takes most options with or without this prefix. */
export function bareOptionName(name: string): string {
  return name.replace(/^transport\./, "");
}

export function isJvmOption(name: string): boolean {
  return JVM_OPTIONS.has(bareOptionName(name));
}

export function isKnownOption(name: string): boolean {
  const bare = bareOptionName(name);
  return JVM_OPTIONS.has(bare) || ADAPTER_OPTIONS.has(bare) || LISTENER_OPTIONS.includes(bare);
}

export function optionSuggestion(name: string): string {
  return suggestion(bareOptionName(name), [...LISTENER_OPTIONS, ...ADAPTER_OPTIONS.keys(), ...JVM_OPTIONS]);
}

export function readOption<Output>(
  name: string,
  given: string | undefined,
  kind: Value<Output, unknown>,
): Output | undefined {
  if (given === undefined) return undefined;
  const result = kind.safeParse(given);
  if (!result.success) throw new ListenerUriError(`option ${name}: ${result.error.issues[0].message}`);
  return result.data;
}

export function readUriOptions(options: ReadonlyMap<string, string>): ListenerUriSettings {
  const unknown = [...options.keys()].find((name) => !isKnownOption(name));
  if (unknown !== undefined) throw new ListenerUriError(`there is no option "${unknown}"${optionSuggestion(unknown)}`);

  function read<Output>(name: string, kind: Value<Output, unknown>): Output | undefined {
    return readOption(name, options.get(`transport.${name}`) ?? options.get(name), kind);
  }

  const adapterOptions = new Map<string, string>();
  for (const [name, kind] of ADAPTER_OPTIONS) {
    const value = read(name, kind);
    const fullName = name.startsWith("wireFormat.") ? name : `transport.${name}`;
    if (value !== undefined) adapterOptions.set(fullName, String(value));
  }
  return {
    adapterOptions,
    maximumConnections: read("maximumConnections", integer(1)),
    maxFrameSize: read("wireFormat.maxFrameSize", sizeBetween("1kb")),
    loginTimeout: read("connectAttemptTimeout", integer(1)),
    allowLinkStealing: read("allowLinkStealing", flag),
    needClientAuth: read("needClientAuth", flag),
    wantClientAuth: read("wantClientAuth", flag),
    tlsLimits: readTlsLimits(read("enabledProtocols", text), read("enabledCipherSuites", text)),
    autoProtocols: read("auto.protocols", autoProtocols),
  };
}
