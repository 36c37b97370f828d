import type { Destination } from "@ferrymq/commands";
import { badRequest } from "../errors.ts";
import { type BareKind, isKey, meaningsOf, mqttSpelling, stompSpelling } from "../spellings.ts";
import { type Call, type Operations, operatorOf } from "./call.ts";

export const nameOperations = {
  async getDestination({ destination: text, kind }, call) {
    const destination = await destinationMeant(call, text, kind);
    return {
      destination: destination.key,
      stomp: stompSpelling(destination),
      mqtt: mqttSpelling(destination),
      isPattern: destination.isPattern,
      exists: exists(call, destination),
      hasReader: await operatorOf(call).hasReader(destination),
    };
  },
} satisfies Partial<Operations>;

export function exists(call: Call, destination: Destination): boolean {
  const operator = operatorOf(call);
  return (destination.isQueue ? operator.queue(destination) : operator.topic(destination)) !== undefined;
}

/** Of a name's two meanings, the one that is in use; or else the likelier. */
export async function destinationMeant(call: Call, text: string, bareKind?: BareKind): Promise<Destination> {
  const meanings = meaningsOf(text, bareKind);
  const plain = meanings.length === 1 ? meanings[0] : meanings.find((each) => exists(call, each));
  if (plain !== undefined) return plain;
  for (const meaning of meanings) if (await operatorOf(call).hasReader(meaning)) return meaning;
  return meanings[0];
}

/** For a message. One that is meant for a new queue must not go to a topic because a subscriber has a wide wildcard. */
export async function recipientMeant(call: Call, text: string, bareKind?: BareKind): Promise<Destination> {
  const [likelier] = meaningsOf(text, bareKind);
  const meant = await destinationMeant(call, text, bareKind);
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
