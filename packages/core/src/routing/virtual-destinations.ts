import { Destination, type Message, type QueuePattern, RefusalError } from "@ferrymq/commands";
import { compileSelector, type Selector } from "@ferrymq/selector";
import type { Broker } from "../broker.ts";
import type { CoreSettings, VirtualTopic } from "../settings.ts";
import type { Place } from "./destinations.ts";
import type { Queue } from "./queue.ts";

export interface Forward {
  readonly place: Place;
  readonly selector: Selector | undefined;
}

export interface Resolution {
  reach(place: Place, selector: Selector | undefined): void;
  /** Whether another broker has applied the rule already. */
  isDone(rule: string, target: Destination): boolean;
  /** A rule is named by where it leads from and to. */
  readonly rules: Set<string>;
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
  readonly #broker: Broker;
  readonly #composites: readonly Composite[];

  constructor(broker: Broker) {
    this.#broker = broker;
    this.#composites = compileComposites(broker.settings);
  }

  hasRuleFor(destination: Destination): boolean {
    return [...this.#composites, ...this.#broker.settings.virtualTopics].some(({ name }) => name.covers(destination));
  }

  /** Each real destination once, however many ways lead to it, and the rules that lead there. */
  resolve(
    named: readonly Place[],
    isDone: Resolution["isDone"] = () => false,
  ): { forwards: Forward[]; rules: string[] } {
    const conditions = new Map<Place, Selector | undefined>();
    const reach = (place: Place, selector: Selector | undefined): void => {
      conditions.set(place, conditions.has(place) ? either(conditions.get(place), selector) : selector);
    };
    const rules = new Set<string>();
    for (const place of named) this.#follow(place, undefined, [], { reach, isDone, rules });
    return { forwards: [...conditions].map(([place, selector]) => ({ place, selector })), rules: [...rules] };
  }

  #follow(place: Place, selector: Selector | undefined, path: readonly Place[], resolution: Resolution): void {
    const { destinations, network, settings } = this.#broker;
    const { isDone, reach, rules } = resolution;
    const { destination } = place;
    // A composite that leads back to itself means the real destination of that name.
    const composites = path.includes(place) ? [] : this.#composites.filter(({ name }) => name.covers(destination));
    if (composites.length === 0 || composites.some(({ forwardOnly }) => !forwardOnly)) {
      reach(place, selector);
      for (const virtual of settings.virtualTopics.filter(({ name }) => name.covers(destination))) {
        const rule = `${destination.key} ${virtual.prefix} ${virtual.postfix}`;
        // Only a topic's own copy is judged by this rule again, and that leaves at once or never.
        if (network !== undefined) rules.add(rule);
        for (const queue of this.#queuesOf(virtual, destination)) {
          if (isDone(rule, queue.destination)) continue;
          reach(queue, both(selector, virtual.selectorAware ? (message) => isWantedNow(queue, message) : undefined));
        }
      }
    }
    for (const forward of composites.flatMap(({ forwardTo }) => forwardTo)) {
      const rule = `${destination.key} ${forward.destination.key}`;
      rules.add(rule);
      if (forward.destination.key !== destination.key && isDone(rule, forward.destination)) continue;
      const target = destinations.open(forward.destination);
      this.#follow(target, both(selector, forward.selector), [...path, place], resolution);
    }
  }

  #queuesOf({ prefix, postfix }: VirtualTopic, topic: Destination): Queue[] {
    try {
      const pattern = Destination.named("queue", prefix + topic.name + postfix);
      this.#openForWildcardConsumers(pattern);
      return this.#broker.destinations.queuesMatching(pattern);
    } catch (error) {
      // No queue can have a name that is too long.
      if (error instanceof RefusalError) return [];
      throw error;
    }
  }

  /** A consumer of `Consumer.A.VirtualTopic.>` wants a queue for each of those topics, though nobody has named it. */
  #openForWildcardConsumers(pattern: Destination): void {
    const { access, consumers, destinations, network } = this.#broker;
    const local = [...consumers.onPatterns()].flatMap(({ connection, filters }) =>
      filters.map(
        ({ destination }): QueuePattern => ({
          pattern: destination,
          reaches: (queue) => access.allows(connection, "read", queue),
        }),
      ),
    );
    for (const { pattern: filter, reaches } of [...local, ...(network?.queuePatterns() ?? [])]) {
      const levels = pattern.levels.map((level, index) => (typeof level === "string" ? level : filter.levels[index]));
      if (!filter.isPattern || levels.some((level) => typeof level !== "string")) continue;
      const queue = new Destination("queue", levels);
      if (filter.covers(queue) && reaches(queue)) destinations.open(queue);
    }
  }
}

function isWantedNow(queue: Queue, message: Message): boolean {
  return queue.backlog.dispatcher.rota.members.some(({ consumer }) => consumer.wants(message, 0));
}

function both(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return first ?? second;
  return (message, failures) => first(message, failures) && second(message, failures);
}

function either(first: Selector | undefined, second: Selector | undefined): Selector | undefined {
  if (first === undefined || second === undefined) return undefined;
  return (message, failures) => first(message, failures) || second(message, failures);
}
