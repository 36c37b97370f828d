import { isDeepStrictEqual } from "node:util";
import type { Destination, Headers, Message, ValueMap } from "@ferrymq/commands";
import { checkTexts } from "../client/checks.ts";
import { destinationsOf } from "../client/destinations.ts";
import { encodeWithinLimit } from "../client/send.ts";
import { fromValueMap, toBody, toValueMap } from "../client/values.ts";
import type { MessageChanges } from "./types.ts";

/** Throws if what a hook has returned is no valid change. */
export function withChanges(message: Message, changes: MessageChanges): Message {
  const { body, properties, destination, ...others } = changes;
  const [unknown] = Object.keys(others);
  if (typeof changes !== "object" || unknown !== undefined) {
    throw new TypeError("onPublish must return nothing, false, or an object with body, properties or destination");
  }
  const readdressed = destination === undefined ? message : sentTo(message, oneDestination(destination));
  if (body === undefined && properties === undefined) return readdressed;

  const headers: Headers = {
    ...message.headers,
    // It would call the new body a serialized Java object.
    ...(body !== undefined && message.bodyKind === "opaque" ? { contentType: undefined } : {}),
    properties: merged(message.headers.properties, properties ?? {}),
  };
  return readdressed.with(encodeWithinLimit(headers, body === undefined ? message.readBody() : toBody(body)));
}

function sentTo(message: Message, destination: Destination): Message {
  return message.with({ destination, retain: message.retain && destination.kind === "topic" });
}

function oneDestination(text: string): Destination {
  checkTexts({ destination: text });
  const [destination, ...others] = destinationsOf(text);
  if (others.length > 0 || destination.isPattern)
    throw new TypeError(`"${text}" is not the name of one queue or topic`);
  return destination;
}

function merged(original: ValueMap, changes: Readonly<Record<string, unknown>>): ValueMap {
  if (typeof changes !== "object") throw new TypeError("properties must be an object");
  const asRead = fromValueMap(original);
  const result = new Map(original);
  for (const [name, value] of toValueMap(changes)) {
    // One that is only handed back keeps its exact type, such as Java's `short`.
    if (!isDeepStrictEqual(changes[name], asRead[name])) result.set(name, value);
  }
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) result.delete(name);
  }
  return result;
}
