import { type Clock, Destination, encodeAdvisory, Message, Persistence } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Turns } from "../kernel/turns.ts";
import type { FanOut } from "../routing/fan-out.ts";
import { nameIfValid } from "../routing/reserved-names.ts";
import type { Notice } from "./notices.ts";

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly fanOut: FanOut;
  readonly sequencer: Sequencer;
  readonly turns: Turns;
}

/** Turns notices into messages on the topics under `ActiveMQ.Advisory`. */
export class AdvisoryPublisher {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  publish(notices: readonly Notice[]): void {
    const { fanOut, turns } = this.#parts;
    for (const notice of notices) {
      const topic = topicOf(notice);
      if (topic !== undefined) turns.run(() => fanOut.announce(topic, () => this.messageFor(notice, topic)));
    }
  }

  messageFor({ event, original }: Notice, topic: Destination): Message {
    const { clock, config, sequencer } = this.#parts;
    const { brokerName, brokerUrl } = config.settings;
    return new Message({
      ...encodeAdvisory({ ...event, brokerId: sequencer.storeId, brokerName, brokerUrl }, original),
      destination: topic,
      persistence: Persistence.none,
      priority: 0,
      timestamp: clock.now(),
    });
  }
}

/** A destination whose name is near the limit has no advisory topic. */
export function topicOf({ topic }: Notice): Destination | undefined {
  return nameIfValid(() => new Destination("topic", ["ActiveMQ", "Advisory", ...topic]));
}
