import {
  type ConsumerId,
  type Destination,
  MAX_CONSUMER_PRIORITY,
  NO_REF,
  OFFSET_HEADER,
  parseStartPoint,
  type Subscribe,
  splitAddress,
  splitReplay,
} from "@ferrymq/commands";
import { isTrue, ProtocolError, quoted } from "./syntax.ts";

const ACK_MODES = ["auto", "client", "client-individual"] as const;
export type AckMode = (typeof ACK_MODES)[number];

const OTHER_SPELLINGS = new Map<string, AckMode>([
  ["", "auto"],
  ["none", "auto"],
  ["individual", "client-individual"],
]);

const MAX_PREFETCH = 2 ** 31 - 1;

/** How many messages an `ack:auto` consumer may have between its backlog and the kernel. */
const AUTO_ACK_WINDOW = 64;

type HeaderMap = ReadonlyMap<string, string>;

/** ActiveMQ's destination options, and the header that each stands in for. */
const HEADERS_BY_OPTION = new Map([
  ["consumer.exclusive", "activemq.exclusive"],
  ["consumer.noLocal", "activemq.noLocal"],
  ["consumer.prefetchSize", "activemq.prefetchSize"],
  ["consumer.priority", "activemq.priority"],
  ["consumer.retroactive", "activemq.retroactive"],
  ["consumer.selector", "selector"],
]);

/** Adds what a destination such as `/queue/jobs?consumer.exclusive=true` asks for. A header wins over an option. */
export function withDestinationOptions(headers: HeaderMap): HeaderMap {
  const { options } = splitAddress(headers.get("destination") ?? "");
  const merged = new Map(headers);
  for (const [option, value] of options) {
    const header = HEADERS_BY_OPTION.get(option);
    if (header !== undefined && !merged.has(header)) merged.set(header, value);
  }
  return merged;
}

export function readAckMode(headers: HeaderMap): AckMode {
  const text = headers.get("ack") ?? "auto";
  const spelling = text.trim().toLowerCase().replace("_", "-");
  const mode = ACK_MODES.find((candidate) => candidate === spelling) ?? OTHER_SPELLINGS.get(spelling);
  if (mode === undefined) {
    throw new ProtocolError(`The ack header must be ${ACK_MODES.join(", ")}, not ${quoted(text)}`);
  }
  return mode;
}

/** ActiveMQ takes the misspelt name too, and old clients send only that. */
export function readDurableName(headers: HeaderMap): string | undefined {
  return headers.get("activemq.subscriptionName") ?? headers.get("activemq.subcriptionName");
}

/** The command that the headers of a SUBSCRIBE frame ask for. */
export function readSubscribe(headers: HeaderMap, named: readonly Destination[], consumerId: ConsumerId): Subscribe {
  const { destinations, from } = splitReplay(named);
  const durableName = readDurableName(headers);
  const browse = isTrue(headers.get("browser") ?? headers.get("activemq.browser"));
  const isAuto = readAckMode(headers) === "auto";
  // From a queue or durable subscription, `auto` consumes a message only once the kernel has taken it.
  const presettled = isAuto && (browse || (!destinations.some(({ isQueue }) => isQueue) && durableName === undefined));
  const prefetch = readTuning(headers, "activemq.prefetchSize", MAX_PREFETCH);
  if (prefetch !== undefined && prefetch < 0) throw new ProtocolError("activemq.prefetchSize must not be negative");
  // STOMP has no frame that pulls. With a prefetch of 0, SUBSCRIBE and then each ACK ask for one message.
  const window = prefetch === 0 ? 1 : prefetch;
  const filter = {
    selector: (headers.get("selector") ?? headers.get("activemq.selector"))?.trim() || undefined,
    convertStrings: true,
    noLocal: isTrue(headers.get("activemq.noLocal")),
    retroactive: isTrue(headers.get("activemq.retroactive")),
  };
  const start = headers.get(OFFSET_HEADER);
  return {
    kind: "subscribe",
    ref: NO_REF,
    consumerId,
    filters: destinations.map((destination) => ({ ...filter, destination })),
    subscription: durableName === undefined ? undefined : { name: durableName, lifetime: "durable" },
    from: start === undefined ? from : parseStartPoint(start),
    creditMode: "window",
    credit: isAuto && !presettled ? Math.min(window ?? AUTO_ACK_WINDOW, AUTO_ACK_WINDOW) : window,
    presettle: presettled ? "all" : "none",
    priority: Math.max(0, readTuning(headers, "activemq.priority", MAX_CONSUMER_PRIORITY) ?? 0),
    exclusive: isTrue(headers.get("activemq.exclusive")),
    browse,
  };
}

/** As in ActiveMQ, what is no number leaves the default: it is how a script prints an option that was not set. */
function readTuning(headers: HeaderMap, name: string, most: number): number | undefined {
  const number = Number.parseInt(headers.get(name) ?? "", 10);
  return Number.isNaN(number) ? undefined : Math.min(number, most);
}
