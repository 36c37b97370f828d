import { type BacklogKey, type Destination, type SubscriptionPlan, splitBacklogKey } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Destinations } from "../routing/destinations.ts";
import { OWNER_HOLDER, REMOTE_HOLDER } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Membership } from "./membership.ts";
import type { Outboxes } from "./outboxes.ts";
import type { Plans } from "./plans.ts";

interface Parts {
  readonly destinations: Destinations;
  readonly membership: Membership;
  readonly outboxes: Outboxes;
  readonly plans: Plans;
  readonly subscriptions: Subscriptions;
}

/** The backlogs that have the same name on several brokers, and this broker's ends of those that others have. */
export class BacklogDirectory {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    const { destinations, membership, subscriptions } = parts;
    this.#parts = parts;
    membership.joined.listen((network) => {
      destinations.changed.listen(
        ({ kind, name }) => kind === "queue" && network.onBacklogChanged(`queue:${name.key}`),
      );
      subscriptions.sharedNameChanged.listen((key) => network.onBacklogChanged(`group:${key}`));
    });
  }

  find(backlogKey: BacklogKey): Backlog | undefined {
    const { destinations, outboxes, subscriptions } = this.#parts;
    const [kind, key] = splitBacklogKey(backlogKey);
    if (kind === "queue") return destinations.queues.get(key)?.backlog;
    return kind === "group" ? subscriptions.find(key)?.backlog : outboxes.byBrokerId.get(key)?.backlog;
  }

  *keys(): Generator<BacklogKey> {
    const { destinations, outboxes, subscriptions } = this.#parts;
    for (const key of destinations.queues.keys()) yield `queue:${key}`;
    for (const key of subscriptions.sharedKeys()) yield `group:${key}`;
    for (const brokerId of outboxes.byBrokerId.keys()) yield `outbox:${brokerId}`;
  }

  openQueue(name: Destination): void {
    this.#parts.destinations.open(name);
  }

  setRemoteTemporary(name: Destination, exists: boolean): void {
    const { destinations } = this.#parts;
    const destination = exists ? destinations.open(name) : destinations.find(name);
    if (!exists && destination !== undefined && destination.owner === undefined) destinations.delete(destination);
  }

  setRemoteGroup(key: string, plan: SubscriptionPlan | undefined): void {
    const { plans, subscriptions } = this.#parts;
    const group = plan === undefined ? subscriptions.find(key) : plans.adopt(plan).subscription;
    if (group?.isShared) subscriptions.setHolder(group, REMOTE_HOLDER, plan !== undefined);
  }

  endGroup(key: string, at: number): void {
    const { subscriptions } = this.#parts;
    const group = subscriptions.find(key);
    const isUnusedSince = group?.isShared && (group.offlineSince ?? Infinity) <= at;
    if (isUnusedSince && group.holders.includes(OWNER_HOLDER)) subscriptions.end(group, at);
  }
}
