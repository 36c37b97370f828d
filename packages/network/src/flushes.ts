import { Destination, type ForwardedMessage, Message, NO_BYTES, Persistence } from "@ferrymq/commands";
import type { Known } from "./adverts/known.ts";
import type { Node } from "./node.ts";

/** How long the order of a moved session's messages waits for a broker that cannot be reached. */
export const WAIT_FOR_ABSENT_MS = 5000;
/** And for one that can, but whose messages are held up, as by a full store. */
const WAIT_FOR_SLOW_MS = 30_000;

const MARKER_TOPIC = Destination.named("topic", "$SYS.flush");

interface Round {
  readonly number: number;
  readonly startedAt: number;
  readonly actions: (() => void)[];
}

/**
 * Finds out when the topic messages that other brokers have sent to this one so far have arrived. It asks in its
 * advertisement, and each of them answers with a marker, which travels behind those messages in the same outbox.
 */
export class Flushes {
  readonly #node: Node;
  /** Oldest first. */
  readonly #rounds: Round[] = [];
  /** By broker id: the latest request that it has answered, and since when it has had no working way here. */
  readonly #answered = new Map<string, number>();
  #cutOffSince = new Map<string, number>();
  #actions: (() => void)[] = [];

  constructor(node: Node) {
    this.#node = node;
  }

  flush(action: () => void): void {
    if (this.#actions.push(action) > 1) return;
    const { clock } = this.#node;
    clock.defer(() => {
      this.#rounds.push({ number: this.#ask(), startedAt: clock.monotonic(), actions: this.#actions.splice(0) });
      this.review();
    });
  }

  /** A marker is not stored, so a link that broke may have lost one. */
  onTopologyChanged(): void {
    if (this.#rounds.length > 0) this.#ask();
    this.review();
  }

  answer({ brokerId, count, fact }: Known<"broker">): void {
    const { clock, federation, id, topology } = this.#node;
    if (count === 0 || fact.flush === undefined || !topology.reach({ from: id, live: true }).has(brokerId)) return;
    const message = new Message({
      destination: MARKER_TOPIC,
      persistence: Persistence.none,
      timestamp: clock.now(),
      body: NO_BYTES,
      details: { producerId: id, producerSequence: fact.flush },
    });
    federation.receive([{ backlog: `outbox:${brokerId}`, message, qos: 0, redelivered: false, failures: 0 }]);
  }

  /** Returns the messages that are not markers for this broker. */
  takeMarkers(messages: ForwardedMessage[]): ForwardedMessage[] {
    const { clock, id } = this.#node;
    return messages.filter(({ backlog, message }) => {
      if (!isFlushMarker(message) || backlog !== `outbox:${id}`) return true;
      const { producerId = "", producerSequence = 0 } = message.details;
      this.#answered.set(producerId, Math.max(producerSequence, this.#answered.get(producerId) ?? 0));
      clock.defer(() => this.review());
      return false;
    });
  }

  review(): void {
    const { atlas, clock, id, topology } = this.#node;
    const now = clock.monotonic();
    const canSendHere = (from: string, live: boolean): boolean => topology.reach({ from, live }).has(id);
    const senders = atlas
      .find("broker")
      .flatMap(({ brokerId, fact }) => (fact.revision !== undefined && canSendHere(brokerId, false) ? brokerId : []));
    const cutOff = senders.filter((sender) => !canSendHere(sender, true) || !topology.connectedTo(id).has(sender));
    this.#cutOffSince = new Map(cutOff.map((sender) => [sender, this.#cutOffSince.get(sender) ?? now]));
    const awaited = senders.filter((sender) => now - (this.#cutOffSince.get(sender) ?? now) < WAIT_FOR_ABSENT_MS);
    const isOver = ({ number, startedAt }: Round): boolean =>
      now - startedAt >= WAIT_FOR_SLOW_MS || awaited.every((sender) => (this.#answered.get(sender) ?? 0) >= number);
    while (this.#rounds.length > 0 && isOver(this.#rounds[0])) {
      for (const action of this.#rounds.shift()?.actions ?? []) action();
    }
  }

  #ask(): number {
    const node = this.#node;
    const number = node.federation.nextSequence();
    node.self = { ...node.self, flush: number };
    node.announcer.set("broker", node.self);
    return number;
  }
}

export function isFlushMarker({ destination }: Message): boolean {
  return destination.key === MARKER_TOPIC.key;
}
