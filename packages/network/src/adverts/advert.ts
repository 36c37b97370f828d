import type { AdvertUpdate } from "../wire/frames.ts";
import type { Known } from "./known.ts";

/**
 * - `current`: it is reachable, or was until a short while ago.
 * - `stale`: it has been away for long, so only what is durable of its demand still counts.
 * - `forgotten`: nothing of it counts, unless it is heard from again.
 */
export type Standing = "current" | "stale" | "forgotten";

/** All that one broker says of itself, as far as this one has heard. */
export class Advert {
  readonly brokerId: string;
  /** By JSON. */
  readonly facts = new Map<string, Known>();
  version = 0;
  standing: Standing = "current";
  unreachableSince: number | undefined;
  lastUpdate: AdvertUpdate | undefined;

  constructor(brokerId: string) {
    this.brokerId = brokerId;
  }

  /** What brings a peer that has this version up to date. */
  updateFrom(version: number): AdvertUpdate {
    if (this.lastUpdate?.from === version) return this.lastUpdate;
    const facts = [...this.facts.values()].map(({ json, count }) => [json, count] as const);
    return { brokerId: this.brokerId, from: 0, to: this.version, facts };
  }
}
