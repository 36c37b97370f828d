import type { Advertiser } from "../link-state/advertiser.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { Records } from "../records.ts";

/** With a client id: its state may be leaving this broker. It is for the time after a start, before the table says so. */
const LEAVING_PREFIX = "leaving/";

/** Which brokers have the state of a client id. */
export class SessionOwners {
  readonly #state: NetworkState;
  readonly #advertiser: Advertiser;
  readonly #records: Records;
  /** By client id: how many of its hand-overs from this broker may be missing from the table. */
  readonly #unpublished = new Map<string, number>();

  constructor(state: NetworkState, advertiser: Advertiser, records: Records) {
    this.#state = state;
    this.#advertiser = advertiser;
    this.#records = records;
    for (const [clientId] of records.under(LEAVING_PREFIX)) this.onHandedOver(clientId);
  }

  /**
   * The other brokers within reach that own the client id, and any that its state is on its way to. This broker is
   * among them if the state is on its way here, or if the table cannot tell yet: either way, its client must wait.
   */
  of(clientId: string): string[] {
    const { ownId, table } = this.#state;
    const holders = table.find("client", clientId).flatMap(({ brokerId }) => (brokerId === ownId ? [] : brokerId));
    const heirs = table
      .find("leaving", clientId)
      .flatMap(({ value }) => (table.find("arrived", value.handover).length > 0 ? [] : value.to));
    if (table.isLoadingClients || this.#unpublished.has(clientId)) heirs.push(ownId);
    return [...new Set([...holders, ...heirs])].filter((owner) => owner === ownId || this.#isLinked(owner, false));
  }

  namesOf(clientId: string): string[] {
    return this.of(clientId).map((owner) => this.#state.table.nameOf(owner));
  }

  /** Whether this broker and another both own it. */
  isContested(clientId: string): boolean {
    const owners = this.#state.table.find("client", clientId);
    return owners.length > 1 && owners.some(({ brokerId }) => brokerId === this.#state.ownId);
  }

  canAsk(brokerId: string): boolean {
    return this.#isLinked(brokerId, true);
  }

  /** Until the table shows the departure, a client that came back at once would be given a new session. */
  onHandedOver(clientId: string): void {
    this.#records.set(LEAVING_PREFIX + clientId, "");
    this.#unpublished.set(clientId, (this.#unpublished.get(clientId) ?? 0) + 1);
    this.#advertiser.afterPublished(() => {
      const left = (this.#unpublished.get(clientId) as number) - 1;
      if (left > 0) this.#unpublished.set(clientId, left);
      else this.#unpublished.delete(clientId);
      this.onLeavingChanged(clientId);
    });
  }

  onLeavingChanged(clientId: string): void {
    const { ownId, table } = this.#state;
    const isLeaving = table.find("leaving", clientId).some(({ brokerId }) => brokerId === ownId);
    if (!isLeaving && !this.#unpublished.has(clientId)) this.#records.set(LEAVING_PREFIX + clientId, undefined);
  }

  /** In both directions. */
  #isLinked(other: string, live: boolean): boolean {
    const { ownId, topology } = this.#state;
    return topology.reach({ from: ownId, live }).has(other) && topology.reach({ from: other, live }).has(ownId);
  }
}
