import { Destination, destinationNamed, RefusalError, splitAddress } from "@ferrymq/commands";

const MQTT_PREFIX = "mqtt://";
const MQTT_QUEUE_PREFIX = "$queue/";
/** MQTT 5 [MQTT-4.7.1-1], [MQTT-4.7.1-2]. */
const MISPLACED_MQTT_WILDCARD = /[^/][+#]|\+[^/]|#./s;
/** A wildcard beside a slash, or MQTT's alone. */
const SLASHED_WILDCARD = /^[+#]$|(^|\/)[+#*>]\/|\/[+#*>]$/;

/** A name or a list as the library spells it, or one topic or filter as MQTT does: `mqtt://devices/+/t`. */
export function destinationsOf(text: string): Destination[] {
  return read(text, (name) => destinationNamed(name));
}

/** The same for a reader, who would wait for ever on a pattern that is spelt for MQTT and does not say so. */
export function patternsOf(text: string): Destination[] {
  return read(text, (name) => {
    const path = name.replace(/^topic:\/\//, "");
    if (path.includes("://") || !SLASHED_WILDCARD.test(path)) return destinationNamed(name);
    const filter = path.replaceAll("*", "+").replaceAll(">", "#");
    const spellings = `"${MQTT_PREFIX}${filter}" or "${Destination.fromPath("topic", filter).key}"`;
    throw new RefusalError("invalid-destination", `"${name}" would match nothing. Write ${spellings}`);
  });
}

/** Undefined for anything but a topic. */
export function mqttTopicOf(destination: Destination): string | undefined {
  return destination.kind === "topic" ? destination.path : undefined;
}

function read(text: string, readName: (name: string) => Destination): Destination[] {
  // An MQTT topic may hold commas and question marks, so it is never part of a list.
  if (text.startsWith(MQTT_PREFIX)) return [fromMqtt(text.slice(MQTT_PREFIX.length))];
  const { names } = splitAddress(text);
  if (names.some((name) => name.startsWith(MQTT_PREFIX))) {
    throw new RefusalError("invalid-destination", `A name with ${MQTT_PREFIX} cannot be part of a list`);
  }
  return names.map(readName);
}

function fromMqtt(path: string): Destination {
  if (MISPLACED_MQTT_WILDCARD.test(path)) {
    throw new RefusalError("invalid-destination", "An MQTT wildcard must be a whole level, and # must be the last");
  }
  if (path.startsWith("$share/")) {
    throw new RefusalError("invalid-destination", 'Leave out "$share/NAME/", and pass the option { shared: NAME }');
  }
  return path.startsWith(MQTT_QUEUE_PREFIX)
    ? Destination.fromPath("queue", path.slice(MQTT_QUEUE_PREFIX.length))
    : Destination.fromPath("topic", path);
}
