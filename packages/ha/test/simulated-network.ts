import { LinkError } from "@ferrymq/broker-wire";

const CHECK_MS = 100;

/** One end of a connection. Bytes arrive in order, in chunks of any size, after any delay. */
class SimulatedPipe {
  readonly peer;
  other: SimulatedPipe;
  handler;
  isOpen = true;
  readonly #network: SimulatedNetwork;
  readonly host: string;
  /** `undefined` is the end of the stream. */
  readonly #outgoing: (Buffer | undefined)[] = [];
  #isSending = false;
  #isPaused = false;
  #isCongested = false;
  #limits = { silenceMs: 3000, idleMs: Infinity };
  #heardAt: number;
  #wroteAt: number;

  constructor(network: SimulatedNetwork, host: string, peerHost: string) {
    this.#network = network;
    this.host = host;
    this.peer = { address: peerHost, port: 1 };
    this.#heardAt = network.clock.monotonic();
    this.#wroteAt = this.#heardAt;
    this.#check();
  }

  write(...parts): void {
    if (!this.isOpen) return;
    this.#wroteAt = this.#network.clock.monotonic();
    const bytes = Buffer.concat(parts);
    const cut = this.#network.random.oneIn(4) ? this.#network.random.below(bytes.length) : 0;
    this.#send(...[bytes.subarray(0, cut), bytes.subarray(cut)].filter(({ length }) => length > 0));
    if (this.#outgoing.length > 8) this.#setCongested(true);
  }

  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
  }

  setIdleLimits(silenceMs, idleMs): void {
    this.#limits = { silenceMs, idleMs };
  }

  close(): void {
    if (!this.isOpen) return;
    this.vanish(true);
    queueMicrotask(() => this.handler.onClose());
  }

  /** Its process has ended. After a power cut, the peer is not told. */
  vanish(tellsPeer: boolean): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#network.pipes.delete(this);
    if (tellsPeer) this.#send(undefined);
    else this.#outgoing.length = 0;
  }

  #setCongested(isCongested: boolean): void {
    if (isCongested === this.#isCongested || !this.isOpen) return;
    this.#isCongested = isCongested;
    this.handler?.onCongestion(isCongested);
  }

  #send(...chunks): void {
    this.#outgoing.push(...chunks);
    if (this.#isSending) return;
    this.#isSending = true;
    this.#network.clock.after(this.#network.delayMs(), () => this.#deliver());
  }

  #deliver(): void {
    const { other } = this;
    this.#isSending = false;
    while (this.#outgoing.length > 0 && other.isOpen) {
      if (!this.#network.connects(this.host, other.host) || other.#isPaused || this.#network.isFrozen(other.host)) {
        this.#isSending = true;
        this.#network.clock.after(CHECK_MS, () => this.#deliver());
        return;
      }
      const chunk = this.#outgoing.shift();
      other.#heardAt = this.#network.clock.monotonic();
      if (chunk === undefined) other.close();
      else other.handler.onData(chunk);
    }
    this.#setCongested(false);
  }

  #check(): void {
    this.#network.clock.after(CHECK_MS, () => {
      if (!this.isOpen) return;
      const now = this.#network.clock.monotonic();
      if (this.#network.isFrozen(this.host)) this.#heardAt = now;
      else if (now - this.#heardAt >= this.#limits.silenceMs) this.handler.onSilence();
      else if (now - this.#wroteAt >= this.#limits.idleMs) this.handler.onIdle();
      this.#check();
    });
  }
}

/** Hosts that can be cut off from each other. What was sent meanwhile arrives late, as over TCP. */
export class SimulatedNetwork {
  readonly clock;
  readonly random;
  readonly pipes = new Set<SimulatedPipe>();
  /** Each is `from>to`. */
  readonly cuts = new Set<string>();
  readonly frozen = new Set<string>();
  /** Now and then, something takes longer than a link's timeout. */
  hasHiccups = false;
  readonly #listeners = new Map();

  constructor(clock, random) {
    this.clock = clock;
    this.random = random;
  }

  connects(from: string, to: string): boolean {
    return !this.cuts.has(`${from}>${to}`);
  }

  isFrozen(host: string): boolean {
    return this.frozen.has(host);
  }

  delayMs(): number {
    return this.hasHiccups && this.random.oneIn(100) ? this.random.below(1500) : this.random.below(20);
  }

  drop(host: string, tellsPeers: boolean): void {
    this.#listeners.delete(host);
    for (const pipe of this.pipes) if (pipe.host === host) pipe.vanish(tellsPeers);
  }

  /** The network as one process sees it. Its clock stops when it ends. */
  attach(host: string, clock, isAlive: () => boolean) {
    return {
      listen: async (accept) => {
        if (isAlive()) this.#listeners.set(host, accept);
        return `tcp://${host}:62626`;
      },
      dial: async (address, accept) => {
        const target = new URL(address).hostname;
        await new Promise((resolve) => clock.after(this.delayMs(), resolve));
        const answer = this.#listeners.get(target);
        const isReached = this.connects(host, target) && this.connects(target, host) && !this.isFrozen(target);
        if (answer === undefined || !isReached) throw new LinkError("no answer");
        const [near, far] = [new SimulatedPipe(this, host, target), new SimulatedPipe(this, target, host)];
        [near.other, far.other] = [far, near];
        this.pipes.add(near).add(far);
        near.handler = accept(near);
        far.handler = answer(far);
      },
      close: async () => {
        if (isAlive()) this.drop(host, true);
      },
    };
  }
}
