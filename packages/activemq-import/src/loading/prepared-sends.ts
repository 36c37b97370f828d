import type { Destination, Message } from "@ferrymq/commands";

export interface Send {
  readonly where: string;
  readonly transactionId: string;
  readonly message: Message;
}

/**
 * ActiveMQ copies a message to a virtual destination's queues when it is sent, and the core when it is committed. So
 * where a transaction has the original too, and the core will forward that, the copies are left out.
 */
export function withoutForwardedCopies(sends: readonly Send[], forwarding: readonly Destination[]): Send[] {
  const keyOf = ({ transactionId, message }: Send): string => `${transactionId} ${message.id}`;
  const originals = new Map<string, Destination>();
  for (const send of sends) {
    const { destination } = send.message;
    if (forwarding.some((name) => name.covers(destination))) originals.set(keyOf(send), destination);
  }
  return sends.filter((send) => {
    const original = originals.get(keyOf(send));
    return original === undefined || !isCopyOf(original, send.message);
  });
}

function isCopyOf(original: Destination, { destination, details }: Message): boolean {
  if (destination.key === original.key) return false;
  // Older versions do not say where a virtual topic's copy came from.
  const origins = details.originalDestinations;
  return origins === undefined ? destination.name.endsWith(`.${original.name}`) : String(origins) === original.key;
}
