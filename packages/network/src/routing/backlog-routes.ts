import { type BacklogKey, Destination, type Message, splitBacklogKey } from "@ferrymq/commands";
import type { Edge } from "../link-state/edge.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { Topology } from "../link-state/topology.ts";
import { isFlushMarker } from "../wire/flush-marker.ts";
import { goesBy, type Plan, planFor, type Recipient, termsFor } from "./plan.ts";

const MAX_CACHED_PLANS = 1024;
const NO_HOPS: readonly string[] = [];
/** Stands for every topic while no link has a filter. */
const ANY_TOPIC = Destination.named("topic", "any");

interface Planned {
  readonly plan: Plan;
  readonly destination: Destination | undefined;
  readonly hops: readonly string[];
}

/** Where one backlog's messages go, while demand and topology stay as they are. */
export class BacklogRoutes {
  readonly recipients: readonly Recipient[];
  readonly #state: NetworkState;
  readonly #topology: Topology;
  readonly #queue: Destination | undefined;
  /** Of an outbox. */
  readonly #target: string | undefined;
  readonly #plans = new Map<string, Planned>();
  #hasForgottenPlans = false;

  constructor(state: NetworkState, backlog: BacklogKey) {
    const [kind, key] = splitBacklogKey(backlog);
    this.#state = state;
    this.#topology = state.topology;
    this.#queue = kind === "queue" ? Destination.parse(key) : undefined;
    this.#target = kind === "outbox" ? key : undefined;
    this.recipients = this.#findRecipients(key);
  }

  /** Whether any of its messages might leave this broker. */
  get isWantedElsewhere(): boolean {
    const queue = this.#queue;
    const isStatic =
      queue !== undefined && this.#topology.from(this.#state.ownId).some((edge) => edge.alwaysForwards(queue));
    return isStatic || this.recipients.some(({ brokerId }) => brokerId !== this.#state.ownId);
  }

  /** For a message that was sent to this broker. */
  get homePlan(): Plan {
    const destination = this.#queue ?? ANY_TOPIC;
    return this.#plan(destination.isTemporary ? undefined : destination, NO_HOPS);
  }

  goesBy(edge: Edge, message: Message, failures: number): boolean {
    const { destination, details } = message;
    // A marker takes the way of the messages before it. Filters may give those several ways, and must not stop it.
    const isFree =
      destination.isTemporary ||
      details.handover !== undefined ||
      (this.#topology.hasFilters && isFlushMarker(message));
    const judgedAs = this.#queue ?? (this.#topology.hasFilters ? destination : ANY_TOPIC);
    if (!goesBy(this.#plan(isFree ? undefined : judgedAs, details.hops ?? NO_HOPS), edge.key, message, failures)) {
      return false;
    }
    return isFree || !edge.settings.dynamicOnly || !this.#isOnlyForAbsentSubscribers(message);
  }

  /** Whether the link might judge differently some message that was judged before. If not, it need not look again. */
  differsFrom(earlier: BacklogRoutes, { key, settings }: Edge): boolean {
    let differs = earlier.#hasForgottenPlans || settings.dynamicOnly;
    // Every plan is made again, also once the answer is known, so that the next comparison covers it too.
    for (const { plan, destination, hops } of earlier.#plans.values()) {
      if (termsFor(this.#plan(destination, hops), key) !== termsFor(plan, key)) differs = true;
    }
    return differs || earlier.#topology.hasFilters !== this.#topology.hasFilters;
  }

  #plan(destination: Destination | undefined, hops: readonly string[]): Plan {
    const key = hops.length === 0 ? (destination?.key ?? "") : `${destination?.key} ${hops}`;
    let plan = this.#plans.get(key)?.plan;
    if (plan === undefined) {
      plan = planFor(this.#topology, this.recipients, {
        here: this.#state.ownId,
        hops,
        destination,
        heedsStaticLinks: this.#queue !== undefined,
      });
      if (this.#plans.size >= MAX_CACHED_PLANS) {
        this.#plans.clear();
        this.#hasForgottenPlans = true;
      }
      this.#plans.set(key, { plan, destination, hops });
    }
    return plan;
  }

  #findRecipients(key: string): Recipient[] {
    const { table } = this.#state;
    const plain = ({ brokerId, count }: { brokerId: string; count: number }): Recipient => ({
      brokerId,
      count,
      selector: undefined,
      priority: 0,
    });
    if (this.#target !== undefined) return [plain({ brokerId: this.#target, count: 1 })];
    if (this.#queue === undefined) return table.find("group-member", key).map(plain);
    if (this.#queue.isTemporary) return table.find("temporary", key).map(plain);
    return table
      .wanting("queue", this.#queue)
      .filter(({ value }) => !value.except?.includes(key))
      .map(({ brokerId, count, value, selector }) => ({
        brokerId,
        count,
        selector,
        priority: value.priority,
        identity: selector && `${value.convertStrings} ${value.selector}`,
      }));
  }

  /** With `dynamicOnly`, such a message waits on this side until its subscriber is back. */
  #isOnlyForAbsentSubscribers(message: Message): boolean {
    if (this.#target === undefined) return false;
    const wants = this.#state.table
      .wanting("topic", message.destination)
      .filter(({ brokerId, selector }) => brokerId === this.#target && (selector?.(message, 0) ?? true));
    return wants.length > 0 && wants.every(({ value }) => value.durable);
  }
}
