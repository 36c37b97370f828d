import { type AdapterContext, type Value, type ValueMap, valueToText } from "@ferrymq/commands";
import { WireError } from "./wire/bytes.ts";
import { SIZE_BYTES } from "./wire/decoder.ts";
import { MAX_SIGNED_SHORT } from "./wire/encoder.ts";
import { decodeMap, encodeMap, longValue } from "./wire/primitives.ts";
import { type Draft, MAGIC_BYTES, type WireFormat } from "./wire/schema.ts";
import type { Wire } from "./wire/structures.ts";

const OLDEST_VERSION = 9;
const NEWEST_VERSION = 12;
const DEFAULT_CACHE_SIZE = 1024;
const DEFAULT_INACTIVITY_MS = 30_000;
const DEFAULT_INITIAL_DELAY_MS = 10_000;

const OPENING = Buffer.concat([Buffer.of(1), MAGIC_BYTES]);

/** What one side wants, or what both agreed on. */
export interface Terms extends WireFormat {
  readonly maxFrameBytes: number;
  /** How long either side may be silent; 0 is for ever. */
  readonly inactivityMs: number;
  /** How much longer that is at first. */
  readonly initialDelayMs: number;
  readonly sendsKeepAlives: boolean;
  /** The client's exceptions are those of `jakarta.jms`. */
  readonly isJakarta: boolean;
}

export function startsWithWireFormatInfo(firstBytes: Buffer): boolean | undefined {
  // The size of so small a frame starts with a zero.
  if (firstBytes.length > 0 && firstBytes[0] !== 0) return false;
  const seen = firstBytes.subarray(SIZE_BYTES, SIZE_BYTES + OPENING.length);
  if (!seen.equals(OPENING.subarray(0, seen.length))) return false;
  return seen.length === OPENING.length ? true : undefined;
}

/** The listener's preferences, from the URI options that ActiveMQ has for them. */
export function preferredTerms({ listener }: AdapterContext): Terms {
  const option = (name: string): string | undefined =>
    listener.uriOptions.get(`wireFormat.${name}`) ??
    listener.uriOptions.get(`transport.${name}`) ??
    listener.uriOptions.get(name);
  const isOn = (name: string): boolean => option(name)?.toLowerCase() !== "false";
  const count = (name: string, fallback: number): number => {
    const value = Number.parseInt(option(name) ?? "", 10);
    return Number.isNaN(value) ? fallback : Math.max(0, value);
  };
  return {
    version: Math.min(NEWEST_VERSION, Math.max(OLDEST_VERSION, count("version", NEWEST_VERSION))),
    tight: isOn("tightEncodingEnabled"),
    cacheSize: isOn("cacheEnabled") ? Math.min(MAX_SIGNED_SHORT, count("cacheSize", DEFAULT_CACHE_SIZE)) : 0,
    // We have no Java stack to show, and no use for the client's.
    stackTraces: false,
    maxFrameBytes: listener.maxFrameBytes,
    inactivityMs: isOn("useInactivityMonitor") ? count("maxInactivityDuration", DEFAULT_INACTIVITY_MS) : 0,
    initialDelayMs: count("maxInactivityDurationInitalDelay", DEFAULT_INITIAL_DELAY_MS),
    sendsKeepAlives: isOn("useKeepAlive"),
    isJakarta: option("jakartaClients") === "true",
  };
}

export function wireFormatInfo(terms: Terms, productVersion: string): Draft<Wire<"wireFormatInfo">> {
  const options = new Map<string, Value>([
    ["TightEncodingEnabled", terms.tight],
    ["CacheEnabled", terms.cacheSize > 0],
    ["CacheSize", { type: "int", value: terms.cacheSize }],
    ["StackTraceEnabled", terms.stackTraces],
    ["TcpNoDelayEnabled", true],
    ["SizePrefixDisabled", false],
    ["MaxFrameSize", longValue(terms.maxFrameBytes)],
    ["MaxInactivityDuration", longValue(terms.inactivityMs)],
    // The spelling is ActiveMQ's.
    ["MaxInactivityDurationInitalDelay", longValue(terms.initialDelayMs)],
    ["ProviderName", "FerryMQ"],
    ["ProviderVersion", productVersion],
  ]);
  return { kind: "wireFormatInfo", version: terms.version, options: encodeMap(options) };
}

/** Each side works this out for itself: a feature is on if both want it, and of two figures the smaller holds. */
export function agree(ours: Terms, theirs: Wire<"wireFormatInfo">): Terms {
  if (!theirs.magic.equals(MAGIC_BYTES)) throw new WireError("This is not OpenWire");
  if (theirs.version < OLDEST_VERSION) {
    throw new WireError(`OpenWire version ${theirs.version} is too old: ${OLDEST_VERSION} is the oldest supported`);
  }
  const options: ValueMap = theirs.options === null ? new Map() : decodeMap(theirs.options);
  const isOn = (name: string): boolean => options.get(name) === true;
  const figure = (name: string): number => {
    const option = options.get(name);
    return typeof option === "object" && option !== null ? Math.max(0, Number(option.value) || 0) : 0;
  };
  const usesCache = ours.cacheSize > 0 && isOn("CacheEnabled");
  return {
    ...ours,
    version: Math.min(ours.version, theirs.version),
    tight: ours.tight && isOn("TightEncodingEnabled"),
    // A size of 0 leaves the client with a default of its own, which is about 16,000.
    cacheSize: usesCache ? Math.min(ours.cacheSize, figure("CacheSize")) || MAX_SIGNED_SHORT >> 1 : 0,
    maxFrameBytes:
      options.get("MaxFrameSizeEnabled") === false
        ? Infinity
        : Math.min(ours.maxFrameBytes, figure("MaxFrameSize") || Infinity),
    inactivityMs: Math.min(ours.inactivityMs, figure("MaxInactivityDuration")),
    initialDelayMs: Math.min(ours.initialDelayMs, figure("MaxInactivityDurationInitalDelay")),
    isJakarta: isBuiltOnJakarta(options) ?? ours.isJakarta,
  };
}

/** Undefined if the client does not show it: 5.18 and 5.19 come in both kinds, and a repackaged jar has no version. */
function isBuiltOnJakarta(options: ValueMap): boolean | undefined {
  if (options.get("ProviderName") !== "ActiveMQ") return false;
  const version = /^(\d+)\.(\d+)/.exec(valueToText(options.get("ProviderVersion") ?? ""));
  if (version === null) return undefined;
  const [major, minor] = [Number(version[1]), Number(version[2])];
  return major === 5 && minor >= 18 ? undefined : major > 5;
}
