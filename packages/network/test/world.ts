import { hash } from "node:crypto";
import { SILENT_LOG } from "@ferrymq/commands/testing";
import { SeededRandom } from "@ferrymq/store/testing";
import { microtasks, nextTurn } from "../../../test-support/waiting.ts";
import { TestBroker } from "../../core/test/harness.ts";
import { DEFAULT_LINK_SETTINGS, Network } from "../src/index.ts";

const CONGESTED_PIECES = 6;

/** One end of a connection whose bytes arrive late and in random pieces, or, once it is cut, never. It is often congested. */
class SimulatedPipe {
  peer = { address: "127.0.0.1", port: 1 };
  offset = 0;
  isCut = false;
  isClosed = false;
  written = [];
  #buffer;
  #piecesInFlight = 0;
  #flight = Promise.resolve();

  constructor(random) {
    this.random = random;
  }

  reserve(byteCount) {
    this.#buffer = Buffer.alloc(byteCount);
    return this.#buffer;
  }

  commit(end) {
    this.write(this.#buffer.subarray(0, end));
  }

  write(...parts) {
    if (this.isClosed) return;
    const bytes = Buffer.concat(parts);
    const split = this.random.below(bytes.length);
    this.written.push(bytes);
    for (const piece of [bytes.subarray(0, split), bytes.subarray(split)]) {
      this.#travel(() => this.#arrive(piece));
    }
    this.#piecesInFlight += 2;
    if (this.#piecesInFlight > CONGESTED_PIECES) this.handler.onCongestion(true);
  }

  setIdleLimits() {}

  pause() {}

  resume() {}

  close() {
    if (this.isClosed) return;
    this.#travel(() => this.other.end());
    this.end();
  }

  end() {
    if (this.isClosed) return;
    this.isClosed = true;
    queueMicrotask(() => this.handler.onClose());
  }

  #arrive(piece) {
    if (piece.length > 0 && !this.other.isClosed) this.other.handler.onData(piece, 0);
    if (--this.#piecesInFlight === 0 && !this.isClosed) this.handler.onCongestion(false);
  }

  #travel(arrive) {
    this.#flight = this.#flight.then(() => microtasks(this.random.below(6))).then(() => this.isCut || arrive());
  }
}

class Connector {
  isBlocked = false;
  pipes = [];

  constructor(world, from, to, { credentials, secret, name, ...settings }) {
    Object.assign(this, { world, from, to, credentials, secret });
    this.name = name ?? `${from.name}-${to.name}`;
    this.settings = { ...DEFAULT_LINK_SETTINGS, ...settings };
  }

  register() {
    const { name, settings, credentials, secret } = this;
    this.isDialling = false;
    this.dial = this.from.network.addDial({
      name,
      url: `tcp://${this.to.name}`,
      settings,
      credentials,
      secret,
      onUp: () => {},
      onDown: ({ message }) => {
        this.isDialling = false;
        this.lastError = message;
      },
    });
  }

  connect() {
    if (this.isDialling || this.isBlocked || this.from.isDown || this.to.isDown) return;
    const [near, far] = [new SimulatedPipe(this.world.random), new SimulatedPipe(this.world.random)];
    Object.assign(near, { other: far, broker: this.from });
    Object.assign(far, { other: near, broker: this.to });
    this.isDialling = true;
    this.pipes = [...this.pipes.filter(({ isClosed }) => !isClosed), near, far];
    far.handler = this.to.network.protocol.accept(far);
    near.handler = this.dial.connect(near, `tcp://${this.to.name}`);
  }

  /** What is in flight is lost. An end that does not notice at once does so at the next `World.timeOut`. */
  cut(notices = () => true) {
    this.isBlocked = true;
    for (const pipe of this.pipes) {
      pipe.isCut = true;
      if (notices(pipe)) pipe.end();
    }
  }

  async heal() {
    this.isBlocked = false;
    await this.world.untilQuiet();
  }
}

/** Real cores and real network code, on simulated disks, links and time. */
export class World {
  brokers = [];
  connectors = [];

  constructor(seed = 1, stepsPerSlice = undefined) {
    this.stepsPerSlice = stepsPerSlice;
    this.seed = seed;
    this.random = new SeededRandom(seed);
  }

  async addBroker(name, { guard, isEphemeral = false, ...options } = {}) {
    const broker = await TestBroker.start({ brokerName: name, ...options });
    // Ids break ties, so with a random one the same seed would not repeat a run.
    const namesakes = this.brokers.filter((other) => other.name === name).length;
    broker.disk.id = hash("sha256", `${this.seed} ${name} ${namesakes}`).slice(0, 16);
    await broker.restart();
    Object.assign(broker, { name, isEphemeral, guard: { secretFor: () => undefined, admit: () => {}, ...guard } });
    broker.disk.delay = () => microtasks(this.random.below(8));
    return this.adopt(broker);
  }

  /** Takes in a broker that is running already. */
  adopt(broker) {
    this.brokers.push(broker);
    this.#network(broker);
    return broker;
  }

  async addBrokers(names, options) {
    for (const name of names) await this.addBroker(name, options);
    return this.brokers;
  }

  async link(from, to, settings = {}) {
    const connector = new Connector(this, from, to, settings);
    this.connectors.push(connector);
    connector.register();
    await this.untilQuiet();
    return connector;
  }

  redial() {
    for (const connector of this.connectors) connector.connect();
  }

  /** Ends the connections that were cut without anyone noticing. */
  timeOut() {
    for (const pipe of this.connectors.flatMap(({ pipes }) => pipes)) if (pipe.isCut) pipe.end();
  }

  async untilQuiet() {
    await nextTurn();
    this.redial();
    await nextTurn();
  }

  async advance(durationMs) {
    for (let left = durationMs; left > 0; left -= 5000) {
      for (const broker of this.brokers) if (!broker.isDown) broker.clock.advance(Math.min(left, 5000));
      await this.untilQuiet();
    }
  }

  /** As kill -9 does. Its peers may not notice. */
  kill(broker, peersNotice = () => true) {
    broker.isDown = true;
    broker.disk.crash();
    for (const pipe of this.connectors.flatMap(({ pipes }) => pipes)) {
      if (pipe.broker !== broker) continue;
      Object.assign(pipe, { isCut: true, isClosed: true });
      pipe.other.isCut = true;
      if (peersNotice()) pipe.other.end();
    }
  }

  async revive(broker) {
    await broker.crash();
    broker.isDown = false;
    this.#network(broker);
  }

  #network(broker) {
    const own = this.connectors.filter(({ from }) => from === broker);
    const { clock, core, guard, isEphemeral } = broker;
    const connectorNames = own.map(({ name }) => name);
    broker.network = new Network({
      federation: core.federation,
      clock,
      log: { ...SILENT_LOG, error: ({ err }) => broker.faults.push(err) },
      stepsPerSlice: this.stepsPerSlice,
      guard,
      isEphemeral,
      connectorNames,
    });
    for (const connector of own) connector.register();
  }
}
