import { type Destination, type LinkSite, RefusalError, type Want } from "@ferrymq/commands";
import { destinationsOf, required } from "../names.ts";
import { DestinationOperation, type Structure, type Wire, type WireDestination } from "../wire/structures.ts";
import type { LinkTerms } from "./host.ts";
import { brokerPathOf } from "./intake.ts";
import type { RemoteSubscription, RemoteSubscriptions } from "./remote-subscriptions.ts";
import { fromWireSelector, isOfLink } from "./selectors.ts";

interface Parts {
  readonly peerName: string;
  readonly site: LinkSite;
  readonly subscriptions: RemoteSubscriptions;
  readonly terms: LinkTerms;
  count(want: Want, change: 1 | -1): void;
  onQueue(queue: Destination, exists: boolean): void;
}

/** Works out from an ActiveMQ's advisories what its clients want. */
export class AdvisoryReader {
  readonly #parts: Parts;
  /** By the id of a consumer, or the key of a temporary destination. */
  readonly #wants = new Map<string, readonly Want[]>();
  /** By connection id. Only a Java client names itself in its consumers. */
  readonly #clientIds = new Map<string | null | undefined, string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  read(structure: Structure | null): void {
    switch (structure?.kind) {
      case "connectionInfo":
        this.#clientIds.set(structure.connectionId?.value, structure.clientId ?? "");
        break;
      case "consumerInfo":
        this.#onConsumer(structure);
        break;
      case "destinationInfo":
        this.#onDestination(structure);
        break;
      case "removeSubscriptionInfo":
        this.#parts.subscriptions.remove(structure.clientId ?? "", structure.subscriptionName ?? "");
        break;
      case "removeInfo": {
        const { objectId } = structure;
        if (objectId?.kind === "connectionId") this.#clientIds.delete(objectId.value);
        if (objectId?.kind === "consumerId") this.#set(nameOf(objectId), []);
        break;
      }
    }
  }

  /** The durable subscriptions in ActiveMQ's own list of them, by client id. */
  durableIn({ subscriptions }: Wire<"brokerSubscriptionInfo">): Map<string, RemoteSubscription[]> {
    const byClientId = new Map<string, RemoteSubscription[]>();
    for (const info of (subscriptions ?? []) as (Structure | null)[]) {
      if (info?.kind !== "consumerInfo" || info.subscriptionName === null || !this.#counts(info)) continue;
      const clientId = info.clientId ?? "";
      byClientId.set(clientId, [...(byClientId.get(clientId) ?? []), subscriptionOf(info)]);
    }
    return byClientId;
  }

  #onConsumer(info: Wire<"consumerInfo">): void {
    if (!this.#counts(info)) return;
    const id = required(info.consumerId, "consumer id");
    if (info.subscriptionName !== null) {
      this.#parts.subscriptions.add(info.clientId ?? this.#clientIds.get(id.connectionId) ?? "", subscriptionOf(info));
      return;
    }
    // A topic's selector is left to ActiveMQ: what nobody there wants costs only its way.
    const wants = usable(info.destination)
      .filter(({ isTemporary }) => !isTemporary)
      .map((destination) => ({ destination, ...(destination.isQueue ? fromWireSelector(info.selector) : {}) }));
    this.#set(nameOf(id), wants);
  }

  #onDestination(info: Wire<"destinationInfo">): void {
    const exists = info.operation === DestinationOperation.add;
    const [destination] = usable(info.destination);
    if (destination?.kind === "queue") this.#parts.onQueue(destination, exists);
    if (!destination?.isTemporary) return;
    const isTheirs = exists && this.#isWithinReach(brokerPathOf(info));
    this.#set(destination.key, isTheirs ? [{ destination }] : []);
  }

  #counts(info: Wire<"consumerInfo">): boolean {
    const { peerName, site } = this.#parts;
    const path = brokerPathOf(info);
    if (path.length > 1 && path.some(site.isInNetwork)) {
      const text = `This network's own demand comes back through ActiveMQ ${peerName}, so the links form a loop, in which messages may arrive twice`;
      site.warn("loop", text);
    }
    return (
      !info.browser && !isOfLink(info.selector) && this.#isWithinReach(path) && usable(info.destination).length > 0
    );
  }

  #isWithinReach(path: readonly string[]): boolean {
    const { site, terms } = this.#parts;
    return !path.some(site.isInNetwork) && (terms.consumerTTL < 0 || path.length < terms.consumerTTL);
  }

  #set(name: string, wants: readonly Want[]): void {
    const earlier = this.#wants.get(name) ?? [];
    if (wants.length > 0) this.#wants.set(name, wants);
    else this.#wants.delete(name);
    for (const want of wants) this.#parts.count(want, 1);
    for (const want of earlier) this.#parts.count(want, -1);
  }
}

function nameOf({ connectionId, sessionId, value }: Wire<"consumerId">): string {
  return `${connectionId}:${sessionId}:${value}`;
}

function subscriptionOf({
  subscriptionName,
  destination,
  selector,
  noLocal,
}: Wire<"consumerInfo">): RemoteSubscription {
  return { name: subscriptionName ?? "", topics: destination?.name ?? "", selector, noLocal };
}

/** Nobody here can send to a name that this broker refuses, so that it is wanted makes no difference. */
function usable(destination: WireDestination | null): Destination[] {
  try {
    return destinationsOf(destination);
  } catch (error) {
    if (error instanceof RefusalError) return [];
    throw error;
  }
}
