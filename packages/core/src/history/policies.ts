import { type Destination, mayReach } from "@ferrymq/commands";
import type { Configuration, PolicyRule } from "../kernel/configuration.ts";
import { isReserved } from "../routing/reserved-names.ts";
import type { HistoryPolicy } from "../settings.ts";

const ORDINARY_BYTES = 1024;

/** Which topics have a history, by the settings in force. */
export class HistoryPolicies {
  readonly #config: Configuration;

  constructor(config: Configuration) {
    this.#config = config;
  }

  get patterns(): Destination[] {
    return this.#config.rules.filter(hasHistory).map(({ pattern }) => pattern);
  }

  isKept(topic: Destination): boolean {
    return topic.kind === "topic" && this.#config.policyFor(topic).history !== undefined && !isReserved(topic);
  }

  /** The name of the history that the topic's new messages go to, and its policy. */
  of(topic: Destination): { readonly name: Destination; readonly policy: HistoryPolicy } | undefined {
    const rule = this.isKept(topic) ? this.#config.rules.find(({ pattern }) => pattern.covers(topic)) : undefined;
    const policy = rule?.policy.history;
    return rule && policy && { name: policy.perTopic ? topic : rule.pattern, policy };
  }

  /** Whether new messages of some topic that the filter reaches are kept. */
  keepsAnyOf(filter: Destination): boolean {
    if (isReserved(filter)) return false;
    return this.#rulesFor(filter).some((rule) => hasHistory(rule) && mayReach(filter, rule.pattern));
  }

  keepsAllOf(filter: Destination): boolean {
    return this.isKept(filter) && this.#rulesFor(filter).every(hasHistory);
  }

  /** Whether the history of one of the filter's topics may be limited to fewer ordinary messages than this. */
  keepsFewOf(filter: Destination, count: number): boolean {
    return this.#rulesFor(filter).some(({ policy: { history } }) => {
      return history !== undefined && Math.min(history.maxMessages, history.maxBytes / ORDINARY_BYTES) < count;
    });
  }

  /** Those that may apply to one of the filter's topics: none that is less specific than one which covers them all. */
  #rulesFor(filter: Destination): PolicyRule[] {
    const overlapping = this.#config.rules.filter(({ pattern }) => pattern.overlaps(filter));
    const covering = overlapping.findIndex(({ pattern }) => pattern.covers(filter));
    return covering < 0 ? overlapping : overlapping.slice(0, covering + 1);
  }
}

function hasHistory({ pattern, policy }: PolicyRule): boolean {
  return pattern.kind === "topic" && policy.history !== undefined;
}
