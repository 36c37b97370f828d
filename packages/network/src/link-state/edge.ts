import { Destination } from "@ferrymq/commands";
import type { LinkSettings } from "../settings.ts";
import type { EdgeEntry } from "../wire/entries.ts";

/** A link in one direction, and what may cross it. */
export class Edge {
  readonly key: string;
  readonly from: string;
  readonly to: string;
  readonly up: boolean;
  readonly forwards: boolean;
  readonly settings: LinkSettings;
  readonly messageTtl: number;
  readonly consumerTtl: number;
  readonly #excluded: readonly Destination[];
  readonly #included: readonly Destination[];
  readonly #static: readonly Destination[];

  constructor(from: string, { key, to, up, forwards, settings }: EdgeEntry) {
    const parse = (keys: readonly string[]): Destination[] => keys.map((each) => Destination.parse(each));
    this.key = key;
    this.from = from;
    this.to = to as string;
    this.up = up;
    this.forwards = forwards;
    this.settings = settings;
    this.messageTtl = settings.messageTTL < 0 ? Infinity : settings.messageTTL;
    this.consumerTtl = settings.consumerTTL < 0 ? Infinity : settings.consumerTTL;
    this.#excluded = parse(settings.excludedDestinations);
    this.#included = parse(settings.dynamicallyIncludedDestinations);
    this.#static = parse(settings.staticallyIncludedDestinations);
  }

  get hasFilters(): boolean {
    return this.#excluded.length + this.#included.length > 0;
  }

  allows(destination: Destination): boolean {
    if (anyCovers(this.#excluded, destination)) return false;
    return (
      this.#included.length === 0 || anyCovers(this.#included, destination) || anyCovers(this.#static, destination)
    );
  }

  /** Whether the destination's messages cross it with no consumer on the other side. */
  alwaysForwards(destination: Destination): boolean {
    return this.forwards && anyCovers(this.#static, destination) && this.allows(destination);
  }
}

function anyCovers(patterns: readonly Destination[], destination: Destination): boolean {
  return patterns.some((pattern) => pattern.covers(destination));
}
