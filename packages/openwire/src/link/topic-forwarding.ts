import { randomUUID } from "node:crypto";
import { Destination, Message, PatternTrie, Persistence, type Want } from "@ferrymq/commands";
import { NEVER_ON_ACTIVEMQ } from "./selectors.ts";
import { Sender, type SenderParts } from "./sender.ts";

export const TOPIC_SUBSCRIPTION = { name: "topics", lifetime: "session" } as const;
/** No link carries it, so it ends its way in the sender. */
const MARKER_TOPIC = Destination.named("topic", "ActiveMQ.Advisory.Flush");

interface Wanted {
  readonly destination: Destination;
  plain: boolean;
  durable: boolean;
}

/**
 * Forwards topics to an ActiveMQ through one subscription, so a message crosses once however many patterns match it.
 * It keeps messages while the link is down, except those that only a filter with QoS 0 wants.
 */
export class TopicForwarding {
  readonly #parts: SenderParts;
  readonly #sender: Sender;
  readonly #wanted = new Map<string, Wanted>();
  readonly #patterns = new PatternTrie<Wanted>();
  /** By the body of their marker. An earlier connection may have left markers behind. */
  readonly #flushes = new Map<string, () => void>();
  #inherited: readonly Destination[] = [];

  constructor(parts: SenderParts) {
    this.#parts = parts;
    this.#sender = new Sender(parts);
    this.#sender.onSkipped = ({ message }) => {
      const done = message.destination.key === MARKER_TOPIC.key ? this.#flushes.get(String(message.body)) : undefined;
      if (done !== undefined) this.#sender.unanswered.afterAll(done);
    };
  }

  async start(): Promise<void> {
    const result = await this.#parts.core.request(this.#sender.subscribing({ subscription: TOPIC_SUBSCRIPTION }));
    if (result?.kind === "subscribed") this.#inherited = result.filters.map(({ destination }) => destination);
  }

  /** Once ActiveMQ has said what it wants now, drops the other filters of the last connection. */
  dropInherited(): void {
    for (const destination of this.#inherited) if (!this.#wanted.has(destination.key)) this.#removeFilter(destination);
    this.#inherited = [];
  }

  isWanted(topic: Destination): boolean {
    return this.#patterns.covering(topic.levels).length > 0;
  }

  set({ destination, durable }: Want, isWanted: boolean): void {
    const wanted = this.#wanted.get(destination.key) ?? { destination, plain: false, durable: false };
    wanted[durable ? "durable" : "plain"] = isWanted;
    if (!wanted.plain && !wanted.durable) {
      this.#wanted.delete(destination.key);
      this.#patterns.delete(destination.levels, wanted);
      this.#removeFilter(destination);
      return;
    }
    if (!this.#wanted.has(destination.key)) this.#patterns.add(destination.levels, wanted);
    this.#wanted.set(destination.key, wanted);
    const filter = { destination, selector: NEVER_ON_ACTIVEMQ, maxQos: wanted.durable ? 1 : 0 } as const;
    this.#parts.core.submit({ kind: "addFilter", consumerId: this.#sender.consumerId, filter }, (refusal) => {
      if (refusal)
        this.#parts.site.warn("refusal", `${destination.key} cannot be sent to ActiveMQ: ${refusal.message}`);
    });
  }

  /** Resolves once ActiveMQ has all that was published here so far. */
  async flush(): Promise<void> {
    const { core, host, site } = this.#parts;
    const id = randomUUID();
    const fields = { persistence: Persistence.none, priority: 0, timestamp: host.clock.now(), body: Buffer.from(id) };
    const message = new Message({ destination: MARKER_TOPIC, ...fields });
    const subscription = { name: TOPIC_SUBSCRIPTION.name, clientId: site.clientId };
    const arrival = new Promise<void>((resolve) => this.#flushes.set(id, resolve));
    const placing = core.request({ kind: "place", message, holders: [{ subscription }] });
    await Promise.all([placing, arrival]).finally(() => this.#flushes.delete(id));
  }

  #removeFilter(destination: Destination): void {
    this.#parts.core.submit({ kind: "removeFilter", consumerId: this.#sender.consumerId, destination });
  }
}
