import type { Job } from "../jobs.ts";
import type { BrokerLink } from "./broker-link.ts";

/** The links whose handshake is over and which have not closed. An edge has one at most. */
export class OpenLinks {
  readonly byEdgeKey = new Map<string, BrokerLink>();

  all(): BrokerLink[] {
    return [...this.byEdgeKey.values()];
  }

  to(peerId: string): BrokerLink[] {
    return this.all().filter((link) => link.peerId === peerId);
  }

  on(edgeKey: string): BrokerLink | undefined {
    return this.byEdgeKey.get(edgeKey);
  }

  /** Sends each peer what it lacks of the link-state table. */
  *flood(): Job {
    const copies = new Map();
    for (const link of this.all()) yield* link.sendTableChanges(copies);
  }
}
