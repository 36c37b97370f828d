import { CoordinatorError } from "../src/etcd/coordinator.ts";

/** One record and its leases. A request may be lost, lose its answer, or take effect after it was given up. */
export class SimulatedEtcd {
  group;
  readonly #network;
  readonly #leases = new Map<string, { durationMs: number; endsAt: number }>();
  #leader;
  #leaderLease = "";
  #revision = 0;

  constructor(network) {
    this.#network = network;
  }

  erase(): void {
    this.group = undefined;
    this.#leases.clear();
    this.#revision++;
  }

  attach(host: string, clock) {
    const network = this.#network;
    const call = async (act) => {
      await new Promise((resolve) => clock.after(network.delayMs(), resolve));
      const isLate = network.hasHiccups && network.random.oneIn(50);
      if (isLate) network.clock.after(network.random.below(8000), () => this.#tryLate(act));
      if (isLate || !network.connects(host, "etcd")) throw new CoordinatorError("no answer");
      const answer = act();
      await new Promise((resolve) => clock.after(network.delayMs(), resolve));
      if (!network.connects("etcd", host)) throw new CoordinatorError("no answer");
      return answer;
    };
    return {
      read: () => call(() => this.#view()),
      write: (revision, group, leader, lease) => call(() => this.#write(revision, group, leader, lease)),
      grantLease: (durationMs) => call(() => this.#grant(durationMs)),
      renewLease: (lease) => call(() => this.#renew(lease)),
      revokeLease: (lease) => call(() => void this.#leases.delete(lease)),
      close() {},
    };
  }

  /** As in etcd, a key that does not exist has revision 0. */
  get #shownRevision(): string {
    return this.group === undefined ? "0" : String(this.#revision);
  }

  #tryLate(act): void {
    try {
      act();
    } catch (error) {
      if (!(error instanceof CoordinatorError)) throw error;
    }
  }

  #isAlive(lease: string): boolean {
    return (this.#leases.get(lease)?.endsAt ?? 0) > this.#network.clock.monotonic();
  }

  #view() {
    const leader = this.#isAlive(this.#leaderLease) ? this.#leader : undefined;
    return { group: this.group, revision: this.#shownRevision, leader };
  }

  #write(revision, group, leader, lease): boolean {
    if (revision !== this.#shownRevision) return false;
    if (!this.#isAlive(lease)) throw new CoordinatorError("no such lease");
    this.#revision++;
    [this.group, this.#leader, this.#leaderLease] = [group, leader, lease];
    return true;
  }

  #grant(durationMs: number): string {
    const lease = `${this.#network.clock.monotonic()}-${this.#network.random.below(1e9)}`;
    this.#leases.set(lease, { durationMs, endsAt: this.#network.clock.monotonic() + durationMs });
    return lease;
  }

  #renew(id: string): boolean {
    const lease = this.#leases.get(id);
    if (!this.#isAlive(id)) return false;
    lease.endsAt = this.#network.clock.monotonic() + lease.durationMs;
    return true;
  }
}
