import { Destination, type Message, type QueuePattern } from "@ferrymq/commands";
import { compileSelector, type Selector } from "@ferrymq/selector";
import type { Configuration } from "../kernel/configuration.ts";
import type { CoreSettings, VirtualTopic } from "../settings.ts";
import type { Queue, QueueOrTopic } from "./destination.ts";
import type { Destinations } from "./destinations.ts";
import { nameIfValid } from "./reserved-names.ts";

export interface Resolved {
  /** Each real destination once, however many ways lead to it, with the condition on which a message goes there. */
  readonly reached: Map<QueueOrTopic, Selector | undefined>;
  /** The forwarding rules on the way. A rule is named by where it leads from and to. */
  readonly rules: Set<string>;
}

export interface ResolveOptions {
  /** Whether another broker has applied the rule already. */
  readonly isDone?: (rule: string, target: Destination) => boolean;
  /** The message can still be refused, so the queues that it would make are subject to the limits. */
  readonly mayRefuse?: boolean;
}

interface Composite {
  readonly name: Destination;
  readonly forwardOnly: boolean;
  readonly forwardTo: readonly { readonly destination: Destination; readonly selector: Selector | undefined }[];
}

/** Throws a `RefusalError` on a selector that cannot be read. */
export function compileComposites({ compositeDestinations }: CoreSettings): Composite[] {
  return compositeDestinations.map(({ name, forwardOnly, forwardTo }) => ({
    name,
    forwardOnly,
    forwardTo: forwardTo.map(({ destination, selector }) => ({
      destination,
      selector: selector ? compileSelector(selector, { convertStrings: true }) : undefined,
    })),
  }));
}

/** Composite destinations and virtual topics: the real destinations that stand behind a name. */
export class VirtualDestinations {
  /** Each lists the wildcards with which some consumers take from queues: this broker's, and other brokers'. */
  readonly queuePatternSources: (() => Iterable<QueuePattern>)[] = [];
  /** Whether messages must say that a virtual topic has seen them, which matters only to other brokers. */
  namesVirtualTopics = false;
  readonly #config: Configuration;
  readonly #destinations: Destinations;
  #composites: readonly Composite[];

  constructor(config: Configuration, destinations: Destinations) {
    this.#config = config;
    this.#destinations = destinations;
    this.#composites = compileComposites(config.settings);
  }

  applySettings(): void {
    this.#composites = compileComposites(this.#config.settings);
  }

  hasRuleFor(destination: Destination): boolean {
    return [...this.#composites, ...this.#config.settings.virtualTopics].some(({ name }) => name.covers(destination));
  }

  resolve(named: readonly QueueOrTopic[], options: ResolveOptions): Resolved {
    const resolved: Resolved = { reached: new Map(), rules: new Set() };
    for (const destination of named) this.#follow(destination, undefined, [], options, resolved);
    return resolved;
  }

  #follow(
    destination: QueueOrTopic,
    selector: Selector | undefined,
    path: readonly QueueOrTopic[],
    options: ResolveOptions,
    resolved: Resolved,
  ): void {
    const { key } = destination.name;
    // A composite that leads back to itself means the real destination of that name.
    const composites = path.includes(destination)
      ? []
      : this.#composites.filter(({ name }) => name.covers(destination.name));
    if (composites.length === 0 || composites.some(({ forwardOnly }) => !forwardOnly)) {
      reach(resolved, destination, selector);
      this.#followVirtualTopics(destination.name, selector, options, resolved);
    }
    for (const forward of composites.flatMap(({ forwardTo }) => forwardTo)) {
      const rule = `${key} ${forward.destination.key}`;
      resolved.rules.add(rule);
      if (forward.destination.key !== key && options.isDone?.(rule, forward.destination)) continue;
      const next = this.#destinations.open(forward.destination);
      this.#follow(next, both(selector, forward.selector), [...path, destination], options, resolved);
    }
  }

  #followVirtualTopics(
    topic: Destination,
    selector: Selector | undefined,
    options: ResolveOptions,
    resolved: Resolved,
  ): void {
    for (const virtual of this.#config.settings.virtualTopics) {
      const pattern = virtual.name.covers(topic) ? queuePatternOf(virtual, topic) : undefined;
      if (pattern === undefined) continue;
      const rule = `${topic.key} ${virtual.prefix} ${virtual.postfix}`;
      if (this.namesVirtualTopics) resolved.rules.add(rule);
      this.#openForWildcardConsumers(pattern, options);
      for (const queue of this.#destinations.searchQueues(pattern)) {
        if (queue === undefined || options.isDone?.(rule, queue.name)) continue;
        const isWanted: Selector | undefined = virtual.selectorAware
          ? (message) => isWantedNow(queue, message)
          : undefined;
        reach(resolved, queue, both(selector, isWanted));
      }
    }
  }

  /** A consumer of `Consumer.A.VirtualTopic.>` wants a queue for each of those topics, though nobody has named it. */
  #openForWildcardConsumers(pattern: Destination, { mayRefuse }: ResolveOptions): void {
    for (const { pattern: filter, reaches } of this.queuePatternSources.flatMap((source) => [...source()])) {
      const levels = pattern.levels.map((level, index) => (typeof level === "string" ? level : filter.levels[index]));
      if (!filter.isPattern || levels.some((level) => typeof level !== "string")) continue;
      const queue = nameIfValid(() => new Destination("queue", levels));
      if (queue === undefined || !filter.covers(queue) || this.#destinations.find(queue) || !reaches(queue)) continue;
      if (mayRefuse) this.#destinations.checkRoomFor(queue);
      this.#destinations.open(queue);
    }
  }
}

function reach({ reached }: Resolved, destination: QueueOrTopic, selector: Selector | undefined): void {
  reached.set(destination, reached.has(destination) ? either(reached.get(destination), selector) : selector);
}

function queuePatternOf({ prefix, postfix }: VirtualTopic, topic: Destination): Destination | undefined {
  return nameIfValid(() => Destination.named("queue", prefix + topic.name + postfix));
}

function isWantedNow(queue: Queue, message: Message): boolean {
  return queue.backlog.dispatcher.ring.members.some(({ receiver }) => receiver.wants(message, 0));
}

function both(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return first ?? second;
  return (message, failures) => first(message, failures) && second(message, failures);
}

function either(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return undefined;
  return (message, failures) => first(message, failures) || second(message, failures);
}
