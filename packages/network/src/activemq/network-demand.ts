import {
  type BacklogKey,
  type Demand,
  type DemandListener,
  Destination,
  type Federation,
  splitBacklogKey,
  type Want,
} from "@ferrymq/commands";
import type { Job } from "../jobs.ts";
import type { TableEntry } from "../link-state/entry.ts";
import type { NetworkState } from "../link-state/network-state.ts";

/** In the selector of every consumer that stands for an ActiveMQ's. */
const MARK_OF_LINK = "JMSActiveMQBrokerPath";
const DEMAND_KINDS = new Set(["queue", "topic", "temporary", "group"]);

/** Whether the entry is what an ActiveMQ's clients want, and not a FerryMQ's. */
export function isOfActiveMq({ json }: TableEntry): boolean {
  return json.includes(MARK_OF_LINK);
}

/**
 * Tells a link to an ActiveMQ what the link-state table says that clients want. It leaves out brokers that messages
 * could not reach from here, and what ActiveMQs want, so that none is ever shown its own demand.
 */
export class NetworkDemand {
  isStopped = false;
  readonly #federation: Federation;
  readonly #state: NetworkState;
  readonly #listener: DemandListener;
  readonly #reported = new Map<TableEntry, readonly Want[]>();

  constructor(federation: Federation, state: NetworkState, listener: DemandListener) {
    this.#federation = federation;
    this.#state = state;
    this.#listener = listener;
  }

  *reportQueues(): Job {
    for (const backlog of this.#federation.backlogKeys()) {
      this.onBacklogChanged(backlog);
      yield;
    }
  }

  /** At first, and again when the topology has changed. */
  *reportAll(): Job {
    for (const { entries } of this.#state.table.advertisements.values()) {
      for (const entry of entries.values()) {
        if (this.isStopped) return;
        this.onEntryChanged(entry);
        yield 2;
      }
    }
  }

  onBacklogChanged(backlog: BacklogKey): void {
    const [kind, key] = splitBacklogKey(backlog);
    if (this.isStopped || kind !== "queue" || !key.startsWith("queue:")) return;
    this.#listener.onQueue(Destination.parse(key), this.#federation.hasBacklog(backlog));
  }

  onEntryChanged(entry: TableEntry): void {
    if (!DEMAND_KINDS.has(entry.value.kind) || isOfActiveMq(entry)) return;
    const isShown = this.#state.table.advertisements.get(entry.brokerId)?.shows(entry, entry.count) ?? false;
    const wants = isShown ? wantsOf(JSON.parse(entry.json)).filter((want) => this.#reaches(entry.brokerId, want)) : [];
    const earlier = this.#reported.get(entry) ?? [];
    if (wants.length > 0) this.#reported.set(entry, wants);
    else this.#reported.delete(entry);
    // Additions come first, so that what stays wanted is never withdrawn.
    for (const want of wants) this.#listener.onWant(want, 1);
    for (const want of earlier) this.#listener.onWant(want, -1);
  }

  /** Topic messages wait for a link that is down, and a queue's stay where they are. */
  #reaches(brokerId: string, { destination }: Want): boolean {
    const { ownId, topology } = this.#state;
    if (brokerId === ownId || destination.isTemporary) return true;
    // A filter on the way may let part of a pattern through.
    const judgedAs = destination.isPattern ? undefined : destination;
    return topology.reach({ from: ownId, live: destination.isQueue, destination: judgedAs }).has(brokerId);
  }
}

function wantsOf(demand: Demand): Want[] {
  switch (demand.kind) {
    case "queue": {
      const { selector, convertStrings } = demand;
      return [{ destination: Destination.parse(demand.destination), selector, convertStrings }];
    }
    case "topic":
      return [{ destination: Destination.parse(demand.destination), durable: demand.durable }];
    case "temporary":
      return [{ destination: Destination.parse(demand.destination) }];
    case "group": {
      const { filters, durable } = demand.plan;
      return filters.map(({ destination }) => ({ destination: Destination.parse(destination), durable }));
    }
    default:
      return [];
  }
}
