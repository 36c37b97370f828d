import { type BacklogKey, Destination, type Federation, splitBacklogKey } from "@ferrymq/commands";
import { type Job, JobQueue, type Scheduler } from "../jobs.ts";
import type { TableEntry } from "../link-state/entry.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { LinkConsumers } from "./link-consumers.ts";

/** Working out one backlog's routes and consumers takes about this long. */
const STEPS_PER_BACKLOG = 4;

/** Brings the core's backlogs, and the links' consumers of them, into line with the network's demand and topology. */
export class DemandSync {
  readonly #federation: Federation;
  readonly #state: NetworkState;
  readonly #consumers: LinkConsumers;
  readonly #scheduler: Scheduler;
  readonly #changed = new Set<BacklogKey>();
  /** Those of them that have come or gone in the core. */
  readonly #replaced = new Set<BacklogKey>();
  /** A look at every backlog has a queue of its own, so that a single change does not wait for it. */
  readonly #sweeps: JobQueue;
  readonly #refreshes: JobQueue;
  #isSweepDue = false;
  #isRefreshDue = false;

  constructor(federation: Federation, state: NetworkState, consumers: LinkConsumers, scheduler: Scheduler) {
    this.#federation = federation;
    this.#state = state;
    this.#consumers = consumers;
    this.#scheduler = scheduler;
    this.#sweeps = new JobQueue(scheduler);
    this.#refreshes = new JobQueue(scheduler);
  }

  onTopologyChanged(): void {
    for (const brokerId of this.#state.table.advertisements.keys()) this.#refreshSoon(`outbox:${brokerId}`);
    this.#sweepSoon();
  }

  onBacklogChanged(backlog: BacklogKey): void {
    this.#replaced.add(backlog);
    this.#refreshSoon(backlog);
  }

  onEntryChanged(entry: TableEntry): void {
    const { ownId, table, topology } = this.#state;
    const { brokerId, count, value } = entry;
    const destination = entry.destination as Destination;
    const isRemote = (other: TableEntry): boolean => other.brokerId !== ownId;
    switch (value.kind) {
      case "queue":
        this.#openWantedQueue(entry);
        if (destination.isPattern) this.#sweepSoon();
        else this.#refreshSoon(`queue:${destination.key}`);
        break;
      case "topic":
        if (topology.hasDynamicOnly) this.#refreshSoon(`outbox:${brokerId}`);
        break;
      case "temporary":
        this.#federation.setRemoteTemporary(destination, table.find("temporary", value.destination).some(isRemote));
        this.#refreshSoon(`queue:${destination.key}`);
        break;
      case "group": {
        const plans = table.find("group", value.key).filter(isRemote);
        if (plans.length === 0) this.#federation.setRemoteGroup(value.key, undefined);
        for (const other of plans) this.#federation.setRemoteGroup(value.key, other.value.plan);
        break;
      }
      case "group-ended":
        if (count > 0 && brokerId !== ownId) this.#federation.endGroup(value.key, value.at);
        break;
      case "group-member":
        this.#refreshSoon(`group:${value.key}`);
        break;
    }
  }

  #refreshSoon(backlog: BacklogKey): void {
    this.#changed.add(backlog);
    if (this.#isRefreshDue) return;
    this.#isRefreshDue = true;
    this.#scheduler.later(() => this.#refreshes.add(this.#refreshChanged()));
  }

  *#refreshChanged(): Job {
    try {
      for (const backlog of this.#changed) {
        this.#changed.delete(backlog);
        if (this.#replaced.delete(backlog)) this.#onReplaced(backlog);
        this.#consumers.refresh(backlog);
        yield STEPS_PER_BACKLOG;
      }
    } finally {
      this.#isRefreshDue = false;
    }
  }

  #onReplaced(backlog: BacklogKey): void {
    const [kind, key] = splitBacklogKey(backlog);
    this.#consumers.drop(backlog);
    if (kind !== "queue" || !key.startsWith("queue:")) return;
    for (const entry of this.#state.table.wanting("queue", Destination.parse(key))) this.#openWantedQueue(entry);
  }

  #sweepSoon(): void {
    if (this.#isSweepDue) return;
    this.#isSweepDue = true;
    this.#scheduler.later(() => this.#sweeps.add(this.#sweep()));
  }

  *#sweep(): Job {
    this.#isSweepDue = false;
    for (const entry of this.#state.table.queueConsumers) {
      this.#openWantedQueue(entry);
      yield STEPS_PER_BACKLOG;
    }
    for (const backlog of this.#federation.backlogKeys()) {
      this.#consumers.refresh(backlog);
      yield STEPS_PER_BACKLOG;
    }
  }

  /** A virtual topic copies only to queues that exist, so a remote consumer's queue has to exist here too. */
  #openWantedQueue({ brokerId, destination, isIndexed }: TableEntry): void {
    const { ownId, topology } = this.#state;
    if (!isIndexed || destination === undefined || destination.isPattern) return;
    const isMissing = !this.#federation.hasBacklog(`queue:${destination.key}`);
    if (isMissing && topology.reach({ from: ownId, live: true, destination }).has(brokerId)) {
      this.#federation.openQueue(destination);
    }
  }
}
