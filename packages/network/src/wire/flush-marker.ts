import { Destination, Message, NO_BYTES, Persistence } from "@ferrymq/commands";

const MARKER_TOPIC = Destination.named("topic", "$SYS.flush");

/** A broker's answer to another's request for a flush. It travels as a topic message, behind the earlier ones. */
export function flushMarker(brokerId: string, request: number, timestamp: number): Message {
  return new Message({
    destination: MARKER_TOPIC,
    persistence: Persistence.none,
    timestamp,
    body: NO_BYTES,
    details: { producerId: brokerId, producerSequence: request },
  });
}

export function isFlushMarker({ destination }: Message): boolean {
  return destination.key === MARKER_TOPIC.key;
}

export function readFlushMarker({ details }: Message): { brokerId: string; request: number } {
  return { brokerId: details.producerId ?? "", request: details.producerSequence ?? 0 };
}
