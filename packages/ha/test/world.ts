import { Destination, Message, Persistence } from "@ferrymq/commands";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { FencedError } from "@ferrymq/store";
import { SeededRandom, SimulatedDisk } from "@ferrymq/store/testing";
import { nextTurn } from "../../../test-support/waiting.ts";
import { EtcdCandidate, PairCandidate } from "../src/index.ts";
import { SimulatedEtcd } from "./simulated-etcd.ts";
import { SimulatedNetwork } from "./simulated-network.ts";

const TICK_MS = 20;
const QUEUE = Destination.named("queue", "numbers");
/** The backlog keeps about this many messages, so that journals also compact and delete. */
const KEPT = 12;

/** A machine: its disk, and a process that does with a candidate what the application does. */
class Host {
  readonly name: string;
  readonly disk: SimulatedDisk;
  options = {};
  /** As master, it commits nothing. */
  hasNoClients = false;
  candidate;
  /** Of the process that runs now. */
  term;
  logged: string[] = [];
  readonly #world: World;
  #life;

  constructor(world: World, name: string) {
    this.#world = world;
    this.name = name;
    this.disk = new SimulatedDisk(world.random.below(2 ** 31));
  }

  get isRunning(): boolean {
    return this.#life !== undefined;
  }

  get role() {
    return this.isRunning ? this.candidate.role : { kind: "stopped" };
  }

  get isServing(): boolean {
    return this.term !== undefined && this.role.kind === "master";
  }

  get isInStep(): boolean {
    return this.role.kind === "slave" && this.role.state === "in-step";
  }

  start(): void {
    const world = this.#world;
    const life = { isStopping: false };
    const isAlive = () => this.#life === life;
    this.#life = life;
    const clock = this.#clockOf(isAlive);
    const note = (_fields, message) => this.logged.push(message);
    const log = { ...SILENT_LOG, info: note, warn: note };
    const options = {
      name: this.name,
      copy: {
        directory: "/j",
        disk: this.disk.mount(),
        clock,
        log,
        segmentBytes: 4096,
        recentBytes: world.recentBytes,
      },
      network: world.network.attach(this.name, clock, isAlive),
      ...{ secret: "secret", timeoutMs: 1000, waitForSlave: false, shutdownOnMasterFailure: false, clock, log },
    };
    const isFirst = this === world.hosts[0];
    const asPair = isFirst ? { initialRole: "master" } : { initialRole: "slave", peer: "tcp://a:62626" };
    this.candidate =
      world.mode === "pair"
        ? new PairCandidate({ ...options, ...asPair, isDisposable: () => true, ...this.options })
        : new EtcdCandidate({
            ...options,
            coordinator: world.etcd.attach(this.name, clock),
            leaseMs: 2000,
            ...this.options,
          });
    this.#run(this.candidate, life, clock).then(
      () => isAlive() && this.kill(),
      (error) => isAlive() && world.failures.push(error),
    );
  }

  kill(): void {
    this.disk.kill();
    this.#end(true);
  }

  cutPower(): void {
    this.disk.cutPower();
    this.#end(false);
  }

  /** Begins a clean stop. */
  stop(): void {
    const life = this.#life;
    life.isStopping = true;
    if (this.term === undefined) {
      this.candidate.close().catch((error) => this.#life === life && this.#world.failures.push(error));
    }
  }

  /** The machine fails during one of its next disk operations. */
  cutPowerWithin(steps: number): void {
    let left = steps;
    this.disk.faultAt = () => {
      if (left-- === 0) this.cutPower();
    };
  }

  #end(tellsPeers: boolean): void {
    this.#life = undefined;
    this.term = undefined;
    this.disk.faultAt = () => undefined;
    this.#world.network.drop(this.name, tellsPeers);
    this.#world.network.frozen.delete(this.name);
  }

  /** Its timers wait while the process is paused, and never fire once it has ended. */
  #clockOf(isAlive: () => boolean) {
    const { clock, network } = this.#world;
    const after = (delayMs, action) => {
      const fire = () => {
        if (!isAlive()) return;
        if (network.isFrozen(this.name)) timer = clock.after(5 * TICK_MS, fire);
        else action();
      };
      let timer = clock.after(delayMs, fire);
      return { cancel: () => timer.cancel() };
    };
    return { now: () => clock.now(), monotonic: () => clock.monotonic(), after, defer: queueMicrotask };
  }

  async #run(candidate, life, clock): Promise<void> {
    while (!life.isStopping) {
      const term = await candidate.win();
      if (term === undefined || this.#life !== life) break;
      this.term = term;
      await this.#serve(term, life, clock).catch((error) => {
        if (!(error instanceof FencedError)) throw error;
      });
      await term.close();
      if (this.#life === life) this.term = undefined;
    }
    await candidate.close();
  }

  /** Each commit adds one message and removes the oldest. */
  async #serve(term, life, clock): Promise<void> {
    const world = this.#world;
    const { id } = await term.open();
    const { entries } = await term.read({ backlog: 1, after: 0, maxCount: 1000, maxBytes: 1e9 });
    const held = entries.map(({ message }) => message.sequence);
    const epoch = this.candidate.role.epoch;
    if (this.#life !== life || epoch === undefined) return;
    world.began(this, id, epoch, held);
    while (this.hasNoClients && !term.isDeposed) await new Promise((resolve) => clock.after(TICK_MS, resolve));
    while (!life.isStopping) {
      const sequence = ++world.lastSequence;
      const body = Buffer.alloc(world.random.below(1500));
      const message = new Message({ destination: QUEUE, persistence: Persistence.requested, timestamp: 0, body });
      Object.assign(message, { sequence, origin: id, originSequence: sequence });
      const removed = held.splice(0, held.length - KEPT);
      for (const old of removed) world.removalsTried.add(old);
      await term.commit([
        { kind: "add", message, placements: [{ backlog: 1, state: 0 }] },
        ...removed.map((old) => ({ kind: "remove", backlog: 1, sequence: old })),
      ]);
      held.push(sequence);
      world.confirmed({ epoch, added: sequence, removed });
      do await new Promise((resolve) => clock.after(world.random.below(200), resolve));
      while (world.isIdle && !term.isDeposed);
    }
  }
}

/** Brokers on simulated disks, links and time. It checks every confirmation against every later epoch. */
export class World {
  readonly mode: "pair" | "etcd";
  readonly recentBytes: number;
  readonly random: SeededRandom;
  readonly clock = new FakeClock();
  readonly network: SimulatedNetwork;
  readonly etcd: SimulatedEtcd;
  readonly hosts: Host[];
  readonly failures: Error[] = [];
  readonly terms = [];
  readonly confirmations = [];
  readonly removalsTried = new Set<number>();
  lastSequence = 0;
  /** No master commits anything. */
  isIdle = false;

  constructor(mode, size: number, seed = 1, recentBytes = 8192) {
    this.recentBytes = recentBytes;
    this.mode = mode;
    this.random = new SeededRandom(seed);
    this.network = new SimulatedNetwork(this.clock, this.random);
    this.etcd = new SimulatedEtcd(this.network);
    this.hosts = [..."abcdefghij".slice(0, size)].map((name) => new Host(this, name));
  }

  get master(): Host | undefined {
    return this.hosts.find((host) => host.isServing);
  }

  get isSettled(): boolean {
    return this.hosts.every((host) => host.isInStep || host === this.master);
  }

  began(host: Host, storeId: string, epoch: number, held: number[]): void {
    const term = { host: host.name, storeId, epoch, held: new Set(held), mayLack: new Set(this.removalsTried) };
    if (this.terms.some((other) => other.epoch === epoch)) this.#fail(`Epoch ${epoch} has two terms`);
    if (storeId !== (this.terms[0] ?? term).storeId) this.#fail("The store's id has changed");
    this.terms.push(term);
    for (const confirmation of this.confirmations) this.#check(confirmation, term);
  }

  confirmed(confirmation): void {
    this.confirmations.push(confirmation);
    for (const term of this.terms) this.#check(confirmation, term);
    const newest = Math.max(...this.terms.map(({ epoch }) => epoch));
    const isOutOfTurn = this.confirmations.filter(({ epoch, isLate }) => isLate && epoch === confirmation.epoch).length;
    confirmation.isLate = confirmation.epoch < newest;
    // An answer that was already on its way may still confirm one batch, which the successor holds.
    if (confirmation.isLate && isOutOfTurn > 0) this.#fail(`Epochs ${confirmation.epoch} and ${newest} both confirm`);
  }

  isolate(host: Host): void {
    for (const other of [...this.hosts.map(({ name }) => name), "etcd"]) {
      this.network.cuts.add(`${host.name}>${other}`).add(`${other}>${host.name}`);
    }
  }

  async run(durationMs: number): Promise<void> {
    for (let elapsed = 0; elapsed < durationMs; elapsed += TICK_MS) {
      this.clock.advance(TICK_MS);
      for (let turn = 0; turn < 3; turn++) await nextTurn();
      if (this.failures.length > 0) throw this.failures[0];
    }
  }

  async until(isSo: () => boolean): Promise<void> {
    for (let elapsed = 0; !isSo(); elapsed += TICK_MS) {
      if (elapsed > 120_000) {
        throw new Error(`It never came to that: ${JSON.stringify(this.hosts.map(({ role }) => role))}`);
      }
      await this.run(TICK_MS);
    }
  }

  async untilConfirmed(count: number): Promise<void> {
    const wanted = this.confirmations.length + count;
    await this.until(() => this.confirmations.length >= wanted);
  }

  /** Lets time pass until the promise has settled. */
  async during(promise) {
    let isSettled = false;
    void Promise.allSettled([promise]).then(() => {
      isSettled = true;
    });
    await this.until(() => isSettled);
    return promise;
  }

  /** The first host becomes master. */
  async start(): Promise<Host[]> {
    const [first, ...others] = this.hosts;
    first.start();
    await this.untilConfirmed(1);
    for (const host of others) host.start();
    await this.until(() => this.isSettled);
    return this.hosts;
  }

  #check({ epoch, added, removed }, term): void {
    if (epoch >= term.epoch) return;
    const where = `confirmed in epoch ${epoch}, and ${term.host} began epoch ${term.epoch}`;
    if (!term.held.has(added) && !term.mayLack.has(added)) this.#fail(`Message ${added} was ${where} without it`);
    if (removed.some((old) => term.held.has(old))) this.#fail(`A removal was ${where} with that message`);
  }

  #fail(message: string): void {
    this.failures.push(new Error(message));
  }
}
