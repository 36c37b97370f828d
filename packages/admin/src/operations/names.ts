import type { Destination } from "@ferrymq/commands";
import { badRequest } from "../errors.ts";
import { type BareKind, isKey, meaningsOf, mqttSpelling, stompSpelling } from "../spellings.ts";
import { type Call, type Operations, operatorOf } from "./call.ts";

export const nameOperations = {
  getDestination({ destination: text, kind }, call) {
    const destination = destinationMeant(call, text, kind);
    return {
      destination: destination.key,
      stomp: stompSpelling(destination),
      mqtt: mqttSpelling(destination),
      isPattern: destination.isPattern,
      exists: exists(call, destination),
      hasReader: hasReader(call, destination),
    };
  },
} satisfies Partial<Operations>;

export function exists(call: Call, destination: Destination): boolean {
  const operator = operatorOf(call);
  return (destination.isQueue ? operator.queue(destination) : operator.topic(destination)) !== undefined;
}

export function hasReader(call: Call, destination: Destination): boolean {
  return exists(call, destination);
}

/** Of a name's two meanings, the one that is in use; or else the likelier. */
export function destinationMeant(call: Call, text: string, bareKind?: BareKind): Destination {
  const meanings = meaningsOf(text, bareKind);
  if (meanings.length === 1) return meanings[0];
  return meanings.find((each) => exists(call, each)) ?? meanings.find((each) => hasReader(call, each)) ?? meanings[0];
}

/** For a message. One that is meant for a new queue must not go to a topic because a subscriber has a wide wildcard. */
export function recipientMeant(call: Call, text: string, bareKind?: BareKind): Destination {
  const [likelier] = meaningsOf(text, bareKind);
  const meant = destinationMeant(call, text, bareKind);
  if (likelier.isQueue && !meant.isQueue && !exists(call, meant)) throw ambiguity(text, [likelier, meant]);
  return meant;
}

/** For what creates or destroys, and so must not guess: a key means itself, even if that is gone. */
export function destinationChosen(call: Call, text: string, bareKind: BareKind): Destination {
  const meanings = meaningsOf(text, bareKind);
  if (isKey(text)) return meanings.find(({ key }) => key === text) ?? meanings[0];
  const existing = meanings.filter((each) => exists(call, each));
  if (existing.length > 1) throw ambiguity(text, existing);
  return existing[0] ?? meanings[0];
}

export function asTopic(destination: Destination): Destination {
  if (destination.isQueue) throw badRequest(`${destination.key} is not a topic`);
  return destination;
}

function ambiguity(text: string, meanings: readonly Destination[]): Error {
  return badRequest(`${text} may mean ${meanings.map(({ key }) => key).join(" or ")}; write one of those`);
}
