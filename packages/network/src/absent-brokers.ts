import type { Clock, Federation, Log, Message } from "@ferrymq/commands";
import type { ReceivedBatches } from "./link/received-batches.ts";
import type { Advertisement, Status } from "./link-state/advertisement.ts";
import type { NetworkState } from "./link-state/network-state.ts";
import type { OwnEdges } from "./link-state/own-edges.ts";
import type { TableWriter } from "./link-state/table-writer.ts";

/** For this long after a broker goes out of reach, messages are kept even for its subscribers that are not durable. */
export const DEMAND_KEPT_MS = 5 * 60_000;
/** By then every broker has stopped passing on the advertisement of one that was forgotten. */
const FORGOTTEN_KEPT_MS = 24 * 3_600_000;

export interface AbsenceParts {
  readonly federation: Federation;
  readonly state: NetworkState;
  readonly writer: TableWriter;
  readonly edges: OwnEdges;
  readonly receivedBatches: ReceivedBatches;
  readonly clock: Clock;
  readonly log: Log;
  /** Called at each review, for each broker that is out of reach and not forgotten. */
  onAbsent(brokerId: string, awayMs: number, isNew: boolean): void;
}

/** What becomes of brokers that are out of reach, and of what is kept for them. */
export class AbsentBrokers {
  readonly #parts: AbsenceParts;
  readonly #awaySince = new WeakMap<Advertisement, number>();
  /** Those whose status is being changed, which takes time if they are large. */
  readonly #changing = new Set<Advertisement>();

  constructor(parts: AbsenceParts) {
    this.#parts = parts;
  }

  /** Called when the topology has changed, and now and then. */
  review(): void {
    const { clock, onAbsent, state } = this.#parts;
    const now = clock.monotonic();
    for (const advertisement of state.table.advertisements.values()) {
      const { brokerId, status } = advertisement;
      if (state.isReachable(brokerId)) {
        this.#awaySince.delete(advertisement);
        if (status !== "current" && !this.#changing.has(advertisement)) this.#setStatus(advertisement, "current");
        continue;
      }
      const since = this.#awaySince.get(advertisement);
      const awayMs = now - (since ?? now);
      this.#awaySince.set(advertisement, since ?? now);
      if (status !== "forgotten") onAbsent(brokerId, awayMs, since === undefined);
      if (this.#changing.has(advertisement)) continue;
      if (status === "current" && awayMs >= DEMAND_KEPT_MS) this.#expire(advertisement);
      else if (status === "forgotten" && awayMs >= FORGOTTEN_KEPT_MS) this.#erase(advertisement);
    }
  }

  forgetIfUnreachable(brokerId: string): void {
    const { edges, federation, log, state } = this.#parts;
    const advertisement = state.table.advertisements.get(brokerId);
    if (advertisement === undefined || state.isReachable(brokerId)) return;
    log.warn({ peer: state.table.nameOf(brokerId), peerId: brokerId }, "Forgetting a broker, and what was kept for it");
    this.#setStatus(advertisement, "forgotten", () => {
      for (const edge of edges.all().filter(({ to }) => to === brokerId)) {
        if (edge.url === undefined) edges.delete(edge.key);
        else edges.set({ ...edge, to: undefined });
      }
      for (const { linkId, peerId } of federation.inDoubt())
        if (peerId === brokerId) federation.resolve(linkId, 0, true);
      federation.pruneOutbox(brokerId);
    });
  }

  #setStatus(advertisement: Advertisement, status: Status, ifStillAway?: () => void): void {
    const { state, writer } = this.#parts;
    this.#changing.add(advertisement);
    writer.setStatus(advertisement, status, () => {
      this.#changing.delete(advertisement);
      if (!state.isReachable(advertisement.brokerId)) ifStillAway?.();
    });
  }

  #expire(advertisement: Advertisement): void {
    const { federation, state } = this.#parts;
    const { brokerId } = advertisement;
    if (state.table.find("broker", brokerId)[0]?.value.isEphemeral) {
      this.forgetIfUnreachable(brokerId);
      return;
    }
    const isStillWanted = ({ destination }: Message): boolean =>
      !destination.isTemporary && state.table.wanting("topic", destination).some((each) => each.brokerId === brokerId);
    this.#setStatus(advertisement, "stale", () => federation.pruneOutbox(brokerId, isStillWanted));
  }

  /** Until now it could still have come back, and asked which of its batches had arrived. */
  #erase(advertisement: Advertisement): void {
    const { receivedBatches, writer } = this.#parts;
    writer.erase(advertisement);
    for (const linkId of receivedBatches.closedLinksOf(advertisement.brokerId)) receivedBatches.erase(linkId);
  }
}
