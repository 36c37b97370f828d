import type { Destination } from "@ferrymq/commands";
import type { Connections } from "../clients/connections.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { Producers } from "../clients/producers.ts";
import type { Destinations } from "../routing/destinations.ts";
import {
  connectionNotice,
  consumerNotices,
  destinationNotice,
  MASTER_NOTICE,
  type Notice,
  type NoticeSource,
  producerNotices,
} from "./notices.ts";

interface Parts {
  readonly connections: Connections;
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly producers: Producers;
}

/** Advisories about connections, destinations, consumers and producers. */
export class ClientNotices implements NoticeSource {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  listen(publish: (notices: readonly Notice[]) => void): (() => void)[] {
    const { connections, consumers, destinations, producers } = this.#parts;
    return [
      connections.changed.listen((connection, removed) => publish([connectionNotice(connection, removed)])),
      destinations.changed.listen((destination, removed) => publish([destinationNotice(destination, removed)])),
      consumers.changed.listen((consumer, removed, filters) =>
        publish(consumerNotices(consumers.counts, consumer, removed, filters)),
      ),
      producers.changed.listen((producer, removed) => publish(producerNotices(producers.counts, producer, removed))),
    ];
  }

  /**
   * What exists now, for a late subscriber. It is listed at once, and each notice is made when it is asked for.
   * Only the kinds that the pattern can match: each Java client asks about temporary destinations, and nothing else.
   */
  present(pattern: Destination): Iterable<Notice> {
    const { connections, consumers, destinations, producers } = this.#parts;
    const subject = pattern.levels[2];
    const asksFor = (...subjects: string[]): boolean => typeof subject !== "string" || subjects.includes(subject);
    const temporary = asksFor("TempQueue", "TempTopic") ? [...destinations.temporary] : [];
    const lasting = asksFor("Queue", "Topic")
      ? [[...destinations.queues.values()], [...destinations.topics.values()]]
      : [];
    const connected = asksFor("Connection") ? [...connections.all].filter(({ state }) => state === "connected") : [];
    const consuming = asksFor("Consumer") ? [...consumers.all()] : [];

    const producing = asksFor("Producer") ? [...producers.all()] : [];
    function* notices(): Generator<Notice> {
      yield MASTER_NOTICE;
      for (const destination of temporary) yield destinationNotice(destination, false);
      for (const ofOneKind of lasting) {
        for (const destination of ofOneKind)
          if (!destination.name.isTemporary) yield destinationNotice(destination, false);
      }
      for (const connection of connected) yield connectionNotice(connection, false);
      for (const consumer of consuming) yield* consumerNotices(consumers.counts, consumer, false);
      for (const producer of producing) yield* producerNotices(producers.counts, producer, false);
    }
    return notices();
  }
}
