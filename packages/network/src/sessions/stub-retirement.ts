import type { Clock, Federation, Moves } from "@ferrymq/commands";
import type { Advertiser } from "../link-state/advertiser.ts";
import type { NetworkState } from "../link-state/network-state.ts";

/** After this long with every outbox moving, no message from before is taken to be on its way. */
const CALM_MS = 10 * 60_000;
const STALL_CHECK_MS = 10_000;

/** A subscription that has moved leaves a stub to pass on late messages. This tells the core when there can be none. */
export class StubRetirement {
  readonly #federation: Federation;
  readonly #state: NetworkState;
  readonly #advertiser: Advertiser;
  readonly #clock: Clock;
  /** Since when every broker has been reachable, with every outbox moving. */
  #wholeSince: number | undefined;
  #checkedAt = Number.NEGATIVE_INFINITY;
  /** The moves that were known at each check since an outbox was last stalled, oldest first. */
  #samples: { readonly at: number; readonly moves: Moves }[] = [];
  #hasLostBroker = true;
  /** How many clients had moved here when a broker last went out of reach. */
  #knownToAbsent = Infinity;

  constructor(federation: Federation, state: NetworkState, advertiser: Advertiser, clock: Clock) {
    this.#federation = federation;
    this.#state = state;
    this.#advertiser = advertiser;
    this.#clock = clock;
  }

  /** Called again and again while a broker is out of reach. */
  onAbsence(isNew: boolean): void {
    this.#wholeSince = undefined;
    this.#hasLostBroker ||= isNew;
  }

  tick(): void {
    const { moves, ownId, table } = this.#state;
    const now = this.#clock.monotonic();
    // After a start, the table has this broker's own count only once its advertisement has been published.
    if (table.advertisementOf(ownId).version === 0) return;
    if (this.#hasLostBroker) this.#knownToAbsent = table.find("moves", ownId)[0]?.value.count ?? 0;
    this.#hasLostBroker = false;
    if (now - this.#checkedAt < STALL_CHECK_MS) return;
    this.#checkedAt = now;
    if (this.#isAnyOutboxStalled()) {
      this.#wholeSince = undefined;
      this.#samples = [];
    }
    this.#wholeSince ??= now;
    this.#samples.push({ at: now, moves });
    const settled = this.#samples.findLastIndex(({ at }) => now - at >= CALM_MS);
    const isWhole = now - this.#wholeSince >= CALM_MS;
    this.#federation.retireDepartures(this.#samples[settled]?.moves ?? {}, isWhole ? undefined : this.#knownToAbsent);
    this.#samples.splice(0, Math.max(settled, 0));
  }

  /** Among the brokers that can be reached. Each says so of its own outboxes. */
  #isAnyOutboxStalled(): boolean {
    const { table } = this.#state;
    const isReachable = (brokerId: string): boolean => this.#state.isReachable(brokerId);
    const isStalledHere = table.find("moves").length > 0 && this.#federation.stalledOutboxes().some(isReachable);
    this.#advertiser.set("stalled", isStalledHere ? { kind: "stalled" } : undefined);
    return isStalledHere || table.find("stalled").some(({ brokerId }) => isReachable(brokerId));
  }
}
