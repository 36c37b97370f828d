import { Destination, type DestinationKind, MAX_LEVELS } from "@ferrymq/commands";

/** What a name with no prefix is. */
export type BareKind = "queue" | "topic";

const STOMP_PREFIXES: Readonly<Record<DestinationKind, string>> = {
  queue: "/queue/",
  topic: "/topic/",
  "temp-queue": "/remote-temp-queue/",
  "temp-topic": "/remote-temp-topic/",
};
const KINDS = Object.keys(STOMP_PREFIXES) as DestinationKind[];
const MQTT_SHARE = /^\$share\/[^/]+\//;
const MQTT_WILDCARD = /(^|\/)(\+(\/|$)|#$)/;

export function stompSpelling({ kind, name }: Destination): string {
  return STOMP_PREFIXES[kind] + name;
}

export function mqttSpelling({ kind, path }: Destination): string {
  return kind === "topic" ? path : `$${kind}/${path}`;
}

/** Whether it is written as the API writes names: `queue://a.b`. */
export function isKey(text: string): boolean {
  return KINDS.some((kind) => text.startsWith(`${kind}://`));
}

/**
 * What a name in any protocol's spelling may mean, the likeliest first. It has two meanings only if it has a slash or
 * one of MQTT's wildcards, which are ordinary characters to the other protocols.
 */
export function meaningsOf(text: string, bareKind?: BareKind): Destination[] {
  const prefixed = readPrefixed(text);
  if (prefixed !== undefined) return [prefixed];
  const dotted = Destination.parse(text, bareKind);
  const path = isKey(text) ? text.slice(`${dotted.kind}://`.length) : text;
  const mayBeTopic = dotted.kind === "topic" || (bareKind === undefined && !isKey(text));
  const hasWildcard = MQTT_WILDCARD.test(path);
  if (!mayBeTopic || !(hasWildcard || isPath(path))) return [dotted];
  const slashed = Destination.fromPath("topic", path);
  const isMqttLikelier = hasWildcard || (bareKind === "topic" && !isKey(text));
  return isMqttLikelier ? [slashed, dotted] : [dotted, slashed];
}

function readPrefixed(text: string): Destination | undefined {
  for (const kind of KINDS) {
    const [stomp, mqtt] = [STOMP_PREFIXES[kind], `$${kind}/`];
    if (text.startsWith(stomp)) return Destination.named(kind, text.slice(stomp.length));
    if (kind !== "topic" && text.startsWith(mqtt)) return Destination.fromPath(kind, text.slice(mqtt.length));
  }
  return MQTT_SHARE.test(text) ? Destination.fromPath("topic", text.replace(MQTT_SHARE, "")) : undefined;
}

function isPath(text: string): boolean {
  return text.includes("/") && text.split("/").length <= MAX_LEVELS;
}

/** Makes the test of whether a destination's key holds the text, in any case and in any protocol's spelling. */
export function keySearch(text: string): (key: string) => boolean {
  const prefix = /^(?:[/$](queue|topic)\/|((?:temp-)?(?:queue|topic)):\/\/)/.exec(text);
  const start = prefix === null ? undefined : `${prefix[1] ?? prefix[2]}://`;
  const part = text.slice(prefix?.[0].length);
  const mayBePath = part !== "" && part.split("/").length <= MAX_LEVELS;
  const spellings = mayBePath ? [part, Destination.fromPath("topic", part).name] : [part];
  const wanted = spellings.map((spelling) => spelling.toLowerCase());
  return (key) => {
    if (start !== undefined && !key.startsWith(start)) return false;
    const name = key.slice(key.indexOf("://") + "://".length).toLowerCase();
    return wanted.some((each) => (start === undefined ? name.includes(each) : name.startsWith(each)));
  };
}
