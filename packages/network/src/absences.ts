import type { Message, Moves } from "@ferrymq/commands";
import type { Advert } from "./adverts/advert.ts";
import { WAIT_FOR_ABSENT_MS } from "./flushes.ts";
import type { Node } from "./node.ts";

/** For this long after a broker goes out of reach, messages are kept even for its subscribers that are not durable. */
export const DEMAND_KEPT_MS = 5 * 60_000;
/** By then every broker has stopped passing on the advert of one that was forgotten. */
const FORGOTTEN_KEPT_MS = 24 * 3_600_000;
/** The network must have been whole, with every outbox moving, for this long before a moved subscription's stub goes. */
const CALM_BEFORE_RETIRING_MS = 10 * 60_000;
const STALL_CHECK_MS = 10_000;

/** What becomes of brokers that are out of reach, and of what is kept for them. */
export class Absences {
  readonly #node: Node;
  #calmSince: number | undefined;
  #stallCheckedAt = 0;
  /** The moves that were known at each check since an outbox was last stalled, oldest first. */
  #samples: { readonly at: number; readonly moves: Moves }[] = [];
  #hasLostBroker = true;
  /** How many clients had moved here when a broker last went out of reach. */
  #knownToAbsent = 0;

  constructor(node: Node) {
    this.#node = node;
  }

  /** Called when the topology has changed, and now and then. */
  review(): void {
    const { atlas, clock, federation, id, topology } = this.#node;
    const connected = topology.connectedTo(id);
    const now = clock.monotonic();
    for (const advert of atlas.adverts.values()) {
      if (advert.brokerId === id || connected.has(advert.brokerId)) {
        advert.unreachableSince = undefined;
        atlas.setStanding(advert, "current");
        continue;
      }
      this.#hasLostBroker ||= advert.unreachableSince === undefined;
      advert.unreachableSince ??= now;
      const awayMs = now - advert.unreachableSince;
      if (awayMs >= WAIT_FOR_ABSENT_MS) federation.goAheadWithout(advert.brokerId);
      if (advert.standing !== "forgotten") this.#calmSince = undefined;
      if (advert.standing === "current" && awayMs >= DEMAND_KEPT_MS) this.#expire(advert);
      else if (advert.standing === "forgotten" && awayMs >= FORGOTTEN_KEPT_MS) this.#erase(advert);
    }
    this.#dropEdgesThatTheDiallerDropped(connected);
  }

  /** A subscription that has moved leaves a stub to pass on stragglers, until there can be none. */
  retireStubs(): void {
    const { announcer, atlas, clock, federation, id, moves, topology } = this.#node;
    const now = clock.monotonic();
    if (this.#hasLostBroker) this.#knownToAbsent = atlas.find("moves", id)[0]?.fact.count ?? 0;
    this.#hasLostBroker = false;
    if (now - this.#stallCheckedAt < STALL_CHECK_MS) return;
    this.#stallCheckedAt = now;
    const isReachable = (brokerId: string): boolean => brokerId === id || topology.connectedTo(id).has(brokerId);
    const isStalled = atlas.find("moves").length > 0 && federation.stalledOutboxes().some(isReachable);
    announcer.set("stalled", isStalled ? { kind: "stalled" } : undefined);
    if (atlas.find("stalled").some(({ brokerId }) => isReachable(brokerId))) {
      this.#calmSince = undefined;
      this.#samples = [];
    }
    this.#calmSince ??= now;
    this.#samples.push({ at: now, moves });
    const settled = this.#samples.findLastIndex(({ at }) => now - at >= CALM_BEFORE_RETIRING_MS);
    const isWhole = now - this.#calmSince >= CALM_BEFORE_RETIRING_MS;
    federation.retireDepartures(this.#samples[settled]?.moves ?? {}, isWhole ? undefined : this.#knownToAbsent);
    this.#samples.splice(0, Math.max(settled, 0));
  }

  forgetIfUnreachable(brokerId: string): void {
    const { atlas, edges, federation, id, log, topology } = this.#node;
    const advert = atlas.adverts.get(brokerId);
    if (advert === undefined || brokerId === id || topology.connectedTo(id).has(brokerId)) return;
    log.warn({ peer: atlas.nameOf(brokerId), peerId: brokerId }, "Forgetting a broker, and what was kept for it");
    atlas.setStanding(advert, "forgotten");
    for (const edge of edges.all().filter(({ to }) => to === brokerId)) {
      if (edge.url === undefined) edges.delete(edge.key);
      else edges.set({ ...edge, to: undefined });
    }
    this.#takeBackFrom(brokerId);
    federation.pruneOutbox(brokerId);
    this.#node.spreadChanges();
  }

  /** Until now it could still have come back, and asked which of its shipments had arrived. */
  #erase(advert: Advert): void {
    const { atlas, ledger } = this.#node;
    atlas.delete(advert);
    for (const linkId of ledger.closedLinksOf(advert.brokerId)) ledger.erase(linkId);
  }

  #takeBackFrom(brokerId: string): void {
    const { federation } = this.#node;
    for (const { linkId, peerId } of federation.inDoubt()) if (peerId === brokerId) federation.resolve(linkId, 0, true);
  }

  #expire(advert: Advert): void {
    const { atlas, federation } = this.#node;
    const { brokerId } = advert;
    if (atlas.find("broker", brokerId)[0]?.fact.isEphemeral) {
      this.forgetIfUnreachable(brokerId);
      return;
    }
    atlas.setStanding(advert, "stale");
    const isStillWanted = (message: Message): boolean =>
      !message.destination.isTemporary &&
      atlas.wanting("topic", message.destination).some((known) => known.brokerId === brokerId);
    federation.pruneOutbox(brokerId, isStillWanted);
  }

  /** The end that accepts a link learns that its connector is gone only from the dialler's advert. */
  #dropEdgesThatTheDiallerDropped(connected: ReadonlyMap<string, unknown>): void {
    const { atlas, edges, links } = this.#node;
    for (const { key, to, url } of edges.all()) {
      if (url !== undefined || to === undefined || !connected.has(to) || links.on(key) !== undefined) continue;
      if (!atlas.find("edge", to).some(({ fact }) => fact.key === key)) edges.delete(key);
    }
  }
}
