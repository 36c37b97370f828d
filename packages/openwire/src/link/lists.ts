import { ALL_LEVELS, Destination, type Level, type LinkSite, ONE_LEVEL } from "@ferrymq/commands";
import type { LinkHost, LinkTerms } from "./host.ts";

/** Which destinations a link carries, by its connector's lists. */
export class Lists {
  readonly statics: readonly Destination[];
  readonly #site: LinkSite;
  readonly #included: readonly Destination[];
  readonly #excluded: readonly Destination[];

  constructor(site: LinkSite, terms: LinkTerms) {
    const parse = (keys: readonly string[]): Destination[] => keys.map((key) => Destination.parse(key));
    this.#site = site;
    this.statics = parse(terms.staticallyIncludedDestinations);
    this.#included = [...parse(terms.dynamicallyIncludedDestinations), ...this.statics];
    this.#excluded = parse(terms.excludedDestinations);
  }

  get excludesQueues(): boolean {
    return this.#excluded.some(({ isQueue }) => isQueue);
  }

  /** Each broker has advisories and `$SYS` topics of its own. */
  carries(destination: Destination): boolean {
    return destination.isTemporary || (!isBrokersOwn(destination) && this.#site.allows(destination));
  }

  /** Whether it is a topic that only a wildcard has matched. A queue's message has no other copy, and is never dropped. */
  leavesOut(destination: Destination): boolean {
    return !destination.isQueue && !this.carries(destination);
  }

  carriesAllOf(pattern: Destination): boolean {
    return this.carries(pattern) && !this.excludesPartOf(pattern);
  }

  isStatic(destination: Destination): boolean {
    return this.statics.some((pattern) => pattern.covers(destination));
  }

  /** As much of a pattern as is included. Some of that may still be excluded. */
  partsOf(pattern: Destination): Destination[] {
    if (this.carries(pattern)) return [pattern];
    return this.#included.flatMap((each) => overlapOf(each, pattern) ?? []).filter((part) => this.carries(part));
  }

  excludesPartOf(pattern: Destination): boolean {
    return this.#excluded.some((each) => overlapOf(each, pattern) !== undefined);
  }
}

function isBrokersOwn({ kind, levels }: Destination): boolean {
  const isActiveMqs = levels[0] === "ActiveMQ" && (levels[1] === "Advisory" || levels[1] === "Scheduler");
  return kind === "topic" && (isActiveMqs || levels[0] === "$SYS");
}

/** The pattern of the names that both stand for. */
export function overlapOf(first: Destination, second: Destination): Destination | undefined {
  if (first.kind !== second.kind) return undefined;
  const levels: Level[] = [];
  for (let index = 0; index < Math.max(first.levels.length, second.levels.length); index++) {
    const [one, other]: (Level | undefined)[] = [first.levels[index], second.levels[index]];
    if (one === ALL_LEVELS) return new Destination(first.kind, [...levels, ...second.levels.slice(index)]);
    if (other === ALL_LEVELS) return new Destination(first.kind, [...levels, ...first.levels.slice(index)]);
    if (one === undefined || other === undefined) return undefined;
    if (one !== other && one !== ONE_LEVEL && other !== ONE_LEVEL) return undefined;
    levels.push(one === ONE_LEVEL ? other : one);
  }
  return new Destination(first.kind, levels);
}

/** The patterns of the consumer queues of the virtual topics that cover a topic. Without one, of all virtual topics. */
export function consumerQueuesOf(host: LinkHost, topic?: Destination): Destination[] {
  return host
    .virtualTopics()
    .filter(({ name }) => topic === undefined || name.covers(topic))
    .map(({ name, prefix, postfix }) => Destination.named("queue", prefix + (topic ?? name).name + postfix));
}
