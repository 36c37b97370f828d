import { isAdvisoryTopic, type Message } from "@ferrymq/commands";
import type { Subscribing } from "../clients/subscribing.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Access } from "../routing/access.ts";
import type { CompiledFilter } from "../routing/filter.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { ClientNotices } from "./client-notices.ts";
import type { Notice, NoticeSource } from "./notices.ts";
import { type AdvisoryPublisher, topicOf } from "./publisher.ts";

interface Parts {
  readonly access: Access;
  readonly aboutClients: ClientNotices;
  readonly aboutMessages: NoticeSource;
  readonly config: Configuration;
  readonly filters: FilterIndex;
  readonly publisher: AdvisoryPublisher;
  readonly sequencer: Sequencer;
  readonly subscribing: Subscribing;
}

/** Reports what happens in the broker under `ActiveMQ.Advisory`. It listens to the hooks only while someone subscribes. */
export class Advisories {
  readonly #parts: Parts;
  #filterCount = 0;
  #stops: (() => void)[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.filters.changed.listen(({ destination }, removed) => {
      if (!isAdvisoryTopic(destination)) return;
      this.#filterCount += removed ? -1 : 1;
      if (this.#filterCount === (removed ? 0 : 1)) this.applySettings();
    });
    parts.subscribing.subscribed.listen((subscription, filter, isNew) => {
      const isWanted = isNew && isAdvisoryTopic(filter.destination) && parts.config.settings.advisorySupport;
      if (isWanted) this.#catchUp(subscription, filter);
    });
  }

  applySettings(): void {
    const { aboutClients, aboutMessages, config, publisher } = this.#parts;
    for (const stop of this.#stops) stop();
    const sources = this.#filterCount > 0 && config.settings.advisorySupport ? [aboutClients, aboutMessages] : [];
    this.#stops = sources.flatMap((source) => source.listen((notices) => publisher.publish(notices)));
  }

  /** A late subscriber first hears of what exists already. */
  #catchUp(subscription: Subscription, filter: CompiledFilter): void {
    const { aboutClients, sequencer } = this.#parts;
    const messages = this.#messages(subscription, filter, aboutClients.present(filter.destination));
    subscription.backlog.startReplay({
      key: filter.destination.key,
      follows: sequencer.last,
      // It is news of one moment, so it ends if its consumer leaves.
      messages: () => messages,
      maxQos: filter.maxQos,
      isMarked: false,
      copyOf: (message) => message,
    });
  }

  *#messages(
    subscription: Subscription,
    { destination: pattern, selector }: CompiledFilter,
    notices: Iterable<Notice>,
  ): Generator<Message | undefined, void, void> {
    const { access, publisher, sequencer } = this.#parts;
    for (const notice of notices) {
      const topic = topicOf(notice);
      const isReadable = topic !== undefined && pattern.covers(topic) && access.allows(subscription, "read", topic);
      const message = isReadable ? sequencer.stamp(publisher.messageFor(notice, topic)) : undefined;
      yield message !== undefined && (selector?.(message, 0) ?? true) ? message : undefined;
    }
  }
}
