import { Destination, type Details, type Message, type PlaceJob, RefusalError } from "@ferrymq/commands";
import { destinationsOf, fromActiveMq, StoredMessageDecoder, type WireMessage } from "@ferrymq/openwire/stored-form";
import type { StoredJob, StoredMessage, StoredName } from "../stored.ts";

/** Turns stored messages and jobs into ours. Its methods throw a `WireError` or a `RefusalError`. */
export class Translator {
  readonly #decoder = new StoredMessageDecoder();
  readonly #destinations = { queue: new Map<string, Destination>(), topic: new Map<string, Destination>() };

  destinationOf({ kind, name }: StoredName): Destination {
    const destination = this.#destinations[kind].get(name) ?? Destination.named(kind, name);
    this.#destinations[kind].set(name, destination);
    return destination;
  }

  message({ bytes, destination }: StoredMessage): { message: Message; redeliveries: number } {
    const wire = this.#decoder.decode(bytes);
    const message = translate(wire, this.destinationOf(destination));
    // ActiveMQ retains messages only in memory, so one that waits is not its topic's last value.
    return {
      message: message.retain ? message.with({ retain: false }) : message,
      redeliveries: wire.redeliveryCounter,
    };
  }

  /** Undefined if it is for a temporary destination, which went with ActiveMQ. */
  job({ id, bytes, nextTime, cron, delay, period, repeat }: StoredJob): Omit<PlaceJob, "ref"> | undefined {
    const wire = this.#decoder.decode(bytes);
    const [destination, ...alsoTo] = destinationsOf(wire.destination).filter(({ isTemporary }) => !isTemporary);
    if (destination === undefined) return undefined;
    // The job's own values count: each round of a cron job is a job of its own, whose message still names the cron.
    const schedule = { delay, period: repeat === 0 ? period : Math.max(period, 1), repeat, cron: cron || undefined };
    // At a cron time, a job that repeats first waits once more.
    const dueAt = cron !== "" && repeat !== 0 ? nextTime + (delay || period) : nextTime;
    const message = withDetails(translate(wire, destination), { schedule });
    return { kind: "placeJob", message, alsoTo, jobId: id, dueAt, repeatsLeft: repeat };
  }
}

function translate(wire: WireMessage, destination: Destination): Message {
  const message = fromActiveMq(wire, destination);
  return wire.userId === null ? message : withDetails(message, { user: wire.userId });
}

export function withDetails(message: Message, details: Details): Message {
  return message.with({ details: { ...message.details, ...details } });
}

/**
 * ActiveMQ lets a queue be named like a wildcard, such as `Consumer.a.VirtualTopic.>`, and copies a virtual topic's
 * messages to it. Here each goes to the queue of its own topic, where the same consumers find it.
 */
export function inRealQueue(message: Message): Message {
  const { levels, isPattern, key } = message.destination;
  if (!isPattern) return message;
  const topic = message.details.originalDestinations?.[0];
  const isTopicAt = (_: unknown, index: number): boolean =>
    topic !== undefined && new Destination("topic", levels.slice(index)).covers(topic);
  const start = levels.findIndex(isTopicAt);
  const queue =
    topic && start >= 0 ? new Destination("queue", [...levels.slice(0, start), ...topic.levels]) : undefined;
  if (queue?.isPattern === false) return message.with({ destination: queue });
  throw new RefusalError(
    "invalid-destination",
    `The message is in ${key}, and no queue here can be named like a wildcard`,
  );
}
