import { ALL_LEVELS, Destination, type Message, type QueuePattern } from "@ferrymq/commands";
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
  readonly sendWhenNotMatched: boolean;
  readonly forwardTo: readonly { readonly destination: Destination; readonly selector: Selector | undefined }[];
}

/** Throws a `RefusalError` on a selector that cannot be read. */
export function compileComposites({ compositeDestinations }: CoreSettings): Composite[] {
  return compositeDestinations.map(({ name, forwardOnly, forwardTo, sendWhenNotMatched = false }) => ({
    name,
    forwardOnly,
    sendWhenNotMatched,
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
  /** Whether a consumer that the queue has had would want the message. */
  isRemembered: (queue: Queue, message: Message) => boolean = () => false;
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

  isSelectorAwareQueue(queue: Destination): boolean {
    // What follows a closing wildcard cannot be matched, so the postfix is left out.
    const feeds = (rule: VirtualTopic): boolean =>
      queuePatternOf(rule.name.levels.at(-1) === ALL_LEVELS ? { ...rule, postfix: "" } : rule, rule.name)?.covers(
        queue,
      ) === true;
    return this.#config.settings.virtualTopics.some((rule) => rule.selectorAware && feeds(rule));
  }

  isConsumerQueueOf(topic: Destination, queue: Destination): boolean {
    const { virtualTopics } = this.#config.settings;
    return virtualTopics.some((rule) => rule.name.covers(topic) && queuePatternOf(rule, topic)?.covers(queue));
  }

  /** The names and patterns that the rules lead to from this one. Unlike `resolve`, it makes no destination. */
  namesBehind(start: Destination): Destination[] {
    const names = new Map([[start.key, start]]);
    for (const name of names.values()) {
      const forwards = this.#composites.filter((rule) => rule.name.covers(name)).flatMap(({ forwardTo }) => forwardTo);
      const virtualTopics = this.#config.settings.virtualTopics.filter((rule) => rule.name.covers(name));
      const queues = virtualTopics.flatMap((rule) => queuePatternOf(rule, name) ?? []);
      for (const next of [...forwards.map(({ destination }) => destination), ...queues]) names.set(next.key, next);
    }
    return [...names.values()].slice(1);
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
    const keeping = composites.filter(({ forwardOnly, sendWhenNotMatched }) => sendWhenNotMatched || !forwardOnly);
    const isKept = composites.length === 0 || keeping.length > 0;
    const kept = keeping.length === 0 ? selector : both(selector, keeping.map(keptBy).reduce(either));
    const forwards = composites
      .flatMap(({ forwardTo }) => forwardTo)
      .map((forward) => ({
        destination: forward.destination,
        selector: both(selector, forward.selector),
      }));
    if (isKept) {
      reach(resolved, destination, kept);
      this.#followVirtualTopics(destination.name, kept, options, resolved);
      const mirror = path.includes(destination) ? undefined : this.#mirrorOf(destination.name);
      if (mirror !== undefined) forwards.push({ destination: mirror, selector: kept });
    }
    for (const forward of forwards) {
      const rule = `${key} ${forward.destination.key}`;
      resolved.rules.add(rule);
      if (forward.destination.key !== key && options.isDone?.(rule, forward.destination)) continue;
      const next = this.#destinations.open(forward.destination);
      this.#follow(next, forward.selector, [...path, destination], options, resolved);
    }
  }

  /** A virtual topic's queues are not followed further, so a mirror's own consumer queues have no mirror. */
  #mirrorOf(queue: Destination): Destination | undefined {
    const mirroring = this.#config.settings.mirroredQueues;
    if (mirroring === undefined || !queue.isQueue || (queue.isTemporary && !mirroring.includeTemporary))
      return undefined;
    const mirror = nameIfValid(() => Destination.named("topic", mirroring.prefix + queue.name + mirroring.postfix));
    return mirror?.isPattern ? undefined : mirror;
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
          ? (message) => isWantedNow(queue, message) || this.isRemembered(queue, message)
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

function keptBy({ forwardTo, sendWhenNotMatched }: Composite): Selector | undefined {
  if (!sendWhenNotMatched) return undefined;
  return (message, failures) => !forwardTo.some(({ selector }) => selector?.(message, failures) ?? true);
}

function queuePatternOf({ prefix, postfix }: VirtualTopic, topic: Destination): Destination | undefined {
  return nameIfValid(() => Destination.named("queue", prefix + topic.name + postfix));
}

function isWantedNow(queue: Queue, message: Message): boolean {
  return queue.backlog.dispatcher.ring.members.some(({ receiver }) => receiver.wants(message, 0));
}

export function both(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return first ?? second;
  return (message, failures) => first(message, failures) && second(message, failures);
}

function either(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return undefined;
  return (message, failures) => first(message, failures) || second(message, failures);
}
