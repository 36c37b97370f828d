import { type Destination, Fifo, type Message } from "@ferrymq/commands";
import type { BatchNumber, Held, UnitOfWork } from "../kernel/unit-of-work.ts";
import type { Topic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { Stages } from "../routing/stages.ts";

/** Applies `recoveredMessageCount`: keeps a topic's last few messages in memory, for retroactive consumers. */
export class RecentMessages implements Held {
  readyAt: BatchNumber = 0;
  readonly #destinations: Destinations;
  readonly #byTopic = new Map<Topic, Fifo<Message>>();

  constructor(destinations: Destinations, stages: Stages, work: UnitOfWork) {
    this.#destinations = destinations;
    destinations.changed.listen((topic, removed) => removed && topic.kind === "topic" && this.#byTopic.delete(topic));
    stages.keep.listen((message, topic) => {
      if (topic.policy.recoveredMessageCount === 0) return;
      work.hold(this);
      this.#remember(message, topic);
    });
  }

  on(pattern: Destination): Message[] {
    const topics = pattern.isPattern ? [...this.#byTopic.keys()] : [this.#destinations.topics.get(pattern.key)];
    return topics.flatMap(
      (topic) => (topic && pattern.covers(topic.name) && this.#byTopic.get(topic)?.toArray()) || [],
    );
  }

  #remember(message: Message, topic: Topic): void {
    const recent = this.#byTopic.get(topic) ?? new Fifo();
    message.unpin();
    recent.push(message);
    while (recent.length > topic.policy.recoveredMessageCount) recent.shift();
    this.#byTopic.set(topic, recent);
    topic.hasHistory = true;
  }
}
