import { ALL_LEVELS, PatternTrie, type QueuePattern } from "@ferrymq/commands";
import { Attachment } from "../backlog/attachment.ts";
import type { Source } from "../backlog/receiver.ts";
import { Hook } from "../kernel/hook.ts";
import type { Job } from "../kernel/jobs.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Access } from "../routing/access.ts";
import type { Queue } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import { Browse, type Browsed, type BrowseParts } from "./browse.ts";
import type { Consumer } from "./consumer.ts";

interface Parts extends BrowseParts {
  readonly access: Access;
  readonly destinations: Destinations;
  readonly generation: RouteGeneration;
  readonly sequencer: Sequencer;
}

/** Ties consumers to the queues that they name or match. A wildcard may match any number, so this is done in jobs. */
export class QueueConsumers {
  /** The queues that a wildcard consumer may not read have changed. */
  readonly unreadableChanged = new Hook<[consumer: Consumer]>();
  /** The queue has one more consumer, and has not dispatched to it yet. */
  readonly attached = new Hook<[queue: Queue]>();
  readonly #parts: Parts;
  readonly #onPatterns = new PatternTrie<Consumer>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.destinations.changed.listen((queue, removed) => {
      if (queue.kind === "queue" && !queue.name.isTemporary) this.#onQueueChanged(queue, removed);
    });
  }

  *patterns(): Generator<QueuePattern> {
    const { access } = this.#parts;
    for (const { connection, queueFilters: filters } of new Set(this.#onPatterns.coveredBy([ALL_LEVELS]))) {
      for (const { destination } of filters) {
        yield { pattern: destination, reaches: (queue) => access.allows(connection, "read", queue) };
      }
    }
  }

  open(consumer: Consumer): void {
    const { destinations, generation, jobs } = this.#parts;
    for (const { destination } of consumer.queueFilters) {
      if (!destination.isPattern) {
        destinations.open(destination);
      } else if (!consumer.isBrowser) {
        this.#onPatterns.add(destination.levels, consumer);
        // It may be a virtual topic's.
        generation.invalidate();
      }
    }
    if (consumer.isBrowser) this.browse(consumer, this.#queuesToBrowse(consumer));
    else jobs.start(this.#attachAll(consumer));
  }

  browse(consumer: Consumer, owners: Iterable<Browsed | undefined>): void {
    consumer.sources.add(new Browse(this.#parts, consumer, owners, this.#parts.sequencer.last));
  }

  /** The consumer is closed, and has given back what it held. */
  close(consumer: Consumer): void {
    for (const { destination } of consumer.queueFilters) {
      if (destination.isPattern) this.#onPatterns.delete(destination.levels, consumer);
    }
    this.#parts.jobs.start(closeSources(consumer, () => true));
  }

  /** After a reload, a wildcard loses the queues that it may no longer read, and gains those that it now may. */
  *recheck(consumer: Consumer): Job {
    const { access } = this.#parts;
    if (consumer.isBrowser || !consumer.queueFilters.some(({ destination }) => destination.isPattern)) return;
    const isLost = (source: Source): boolean =>
      source instanceof Attachment &&
      source.backlog.owner.kind === "queue" &&
      !access.allows(consumer.connection, "read", queueOf(source).name);
    yield* closeSources(consumer, isLost);
    yield* this.#attachAll(consumer);
  }

  *#attachAll(consumer: Consumer): Job {
    const { destinations, drains } = this.#parts;
    // Until every queue has been looked at, a drain must not conclude that there is nothing.
    const searching: Source = { isInLine: false, isExhausted: false, resume: () => {}, close: () => {} };
    consumer.sources.add(searching);
    for (const { destination } of consumer.queueFilters) {
      for (const queue of destinations.searchQueues(destination)) {
        if (!consumer.isOpen) return;
        if (queue !== undefined) this.#attachIfReadable(consumer, queue);
        yield;
      }
    }
    consumer.sources.delete(searching);
    drains.check();
  }

  *#queuesToBrowse({ connection, queueFilters: filters }: Consumer): Generator<Queue | undefined> {
    const { access, destinations } = this.#parts;
    for (const [index, { destination }] of filters.entries()) {
      const isRepeat = (queue: Queue): boolean =>
        filters.slice(0, index).some((earlier) => earlier.destination.covers(queue.name));
      for (const queue of destinations.searchQueues(destination)) {
        yield queue && !isRepeat(queue) && access.allows(connection, "read", queue.name) ? queue : undefined;
      }
    }
  }

  #attachIfReadable(consumer: Consumer, queue: Queue): void {
    const { dispatcher } = queue.backlog;
    const isReadable = this.#parts.access.allows(consumer.connection, "read", queue.name);
    this.#setUnreadable(consumer, queue, !isReadable);
    const mayBeAttached = consumer.sources.size > 1 || consumer.queueFilters[0].destination.isPattern;
    if (!isReadable || (mayBeAttached && dispatcher.ring.members.some(({ receiver }) => receiver === consumer))) return;
    queue.consumerCount++;
    dispatcher.attach(consumer, onDetached);
    this.attached.emit(queue);
  }

  #onQueueChanged(queue: Queue, removed: boolean): void {
    for (const consumer of this.#onPatterns.covering(queue.name.levels)) {
      if (removed) this.#setUnreadable(consumer, queue, false);
      else this.#attachIfReadable(consumer, queue);
    }
  }

  #setUnreadable(consumer: Consumer, { name }: Queue, isUnreadable: boolean): void {
    if ((consumer.unreadableQueues?.has(name.key) ?? false) === isUnreadable) return;
    consumer.unreadableQueues ??= new Set();
    if (isUnreadable) consumer.unreadableQueues.add(name.key);
    else consumer.unreadableQueues.delete(name.key);
    this.unreadableChanged.emit(consumer);
  }
}

function* closeSources({ sources }: Consumer, test: (source: Source) => boolean): Job {
  for (const source of sources) {
    if (test(source)) source.close();
    yield;
  }
}

function queueOf({ backlog }: Attachment): Queue {
  return backlog.owner as Queue;
}

function onDetached(attachment: Attachment): void {
  const queue = queueOf(attachment);
  queue.consumerCount--;
  queue.backlog.rest();
}
