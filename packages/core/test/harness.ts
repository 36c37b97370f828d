import { Destination, encodeContent, Message, Persistence } from "@ferrymq/commands";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { MemoryStore } from "@ferrymq/store";
import { nextTurn } from "../../../test-support/waiting.ts";
import { Core, DEFAULT_LIMITS, DEFAULT_SETTINGS } from "../src/index.ts";

export const queue = (name) => Destination.named("queue", name);
export const topic = (name) => Destination.named("topic", name);

/** Whoever gives a name is that user. */
export const TRUSTING = {
  authenticate: ({ userName }) => ({ name: userName ?? "anonymous", groups: [], anonymous: userName === undefined }),
  refresh: (principal) => principal,
};

/** A store whose commits a test can hold back or fail, and which a crash leaves with just what was committed. */
export class TestDisk {
  /** Every batch that became durable. */
  batches = [];
  readCount = 0;
  /** Of the messages that reads have had to bring into memory. */
  bytesRead = 0;
  isFull = false;
  failure;
  #memory = new MemoryStore();
  id;
  #gate = Promise.resolve();
  #life = 0;
  /** Called before each commit and read, to shuffle their timing. */
  delay = async () => {};

  get usedBytes() {
    return this.#memory.usedBytes;
  }

  async open() {
    this.#life++;
    this.#gate = Promise.resolve();
    const replay = new MemoryStore();
    const { id } = await replay.open();
    this.id ??= id;
    this.#memory = replay;
    const records = new Map();
    const lanes = new Set();
    for (const batch of this.batches) {
      await replay.commit(batch);
      for (const operation of batch) {
        if (operation.kind === "add") for (const { backlog } of operation.placements) lanes.add(backlog);
        if (operation.kind === "record" && operation.value === undefined) records.delete(operation.key);
        else if (operation.kind === "record") records.set(operation.key, operation.value);
      }
    }
    const backlogs = new Map();
    for (const backlog of lanes) {
      const { entries } = await replay.read({ backlog, after: 0, maxCount: Infinity, maxBytes: Infinity });
      if (entries.length === 0) continue;
      const bytes = entries.reduce((sum, { message }) => sum + message.size, 0);
      backlogs.set(backlog, { count: entries.length, bytes, lastSequence: entries.at(-1).message.sequence });
    }
    return { id: this.id, records, backlogs };
  }

  /** Returns the function that lets commits finish again. */
  hold() {
    let release = () => {};
    this.#gate = new Promise((resolve) => {
      release = resolve;
    });
    return release;
  }

  /** No commit that has not finished ever will. */
  crash() {
    this.#life++;
    this.hold();
  }

  async commit(operations) {
    const life = this.#life;
    await this.#gate;
    await this.delay();
    if (this.failure) throw this.failure;
    if (life !== this.#life) return new Promise(() => {});
    this.batches.push(operations);
    await this.#memory.commit(operations);
  }

  async read(request) {
    this.readCount++;
    const { entries, more } = await this.#memory.read(request);
    const loaded = entries.map(({ message, state }) => ({
      message: request.known?.(message.sequence) ?? this.#load(message),
      state,
    }));
    await this.delay();
    return { entries: loaded, more };
  }

  /** Like a real disk, it makes the message anew. */
  #load(message) {
    this.bytesRead += message.size;
    return message.with({});
  }

  async close() {}
}

class TestClient {
  events = [];
  deliveries = [];
  closed;
  #nextRef = 0;
  #nextConsumer = 0;
  #outcomes = new Map();

  constructor(broker, open = (client) => broker.core.open(client)) {
    this.broker = broker;
    this.connection = open({
      protocol: "test",
      peer: { address: "127.0.0.1", port: 1 },
      onEvent: (event) => this.#onEvent(event),
    });
  }

  #onEvent(event) {
    this.events.push(event);
    if (event.kind === "deliver") this.deliveries.push(event);
    if (event.kind === "closed") this.closed = event.refusal;
    if (event.kind === "confirmed") this.#outcomes.get(event.ref).resolve(event.result);
    if (event.kind === "refused") this.#outcomes.get(event.ref)?.reject(Object.assign(new Error(), event.refusal));
    this.onEvent?.(event);
  }

  ask(command) {
    const ref = ++this.#nextRef;
    return new Promise((resolve, reject) => {
      this.#outcomes.set(ref, { resolve, reject });
      this.connection.submit({ ...command, ref });
    });
  }

  tell(command) {
    this.connection.submit({ ref: 0, ...command });
  }

  message(destination, text, fields = {}) {
    const timestamp = this.broker.clock.now();
    return new Message({
      destination,
      body: Buffer.from(text),
      persistence: Persistence.requested,
      timestamp,
      ...fields,
    });
  }

  send(destination, text, fields = {}, command = {}) {
    return this.ask({ kind: "send", message: this.message(destination, text, fields), ...command });
  }

  sendAll(destination, texts, fields = {}) {
    return Promise.all(texts.map((text) => this.send(destination, text, fields)));
  }

  /** `filter` is a destination or a whole filter. */
  async subscribe(filter, request = {}) {
    const consumerId = ++this.#nextConsumer;
    const filters = filter && [filter instanceof Destination ? { destination: filter } : filter];
    await this.ask({ kind: "subscribe", consumerId, filters, creditMode: "window", ...request });
    return consumerId;
  }

  settle({ consumerId, deliveryId }, outcome = "accept", more = {}) {
    return this.ask({ kind: "settle", consumerId, deliveryId, outcome, ...more });
  }

  /** What has been delivered since the last call, once the broker has nothing left to do. */
  async take() {
    await nextTurn();
    return this.deliveries.splice(0);
  }

  async texts() {
    return (await this.take()).map(textOf);
  }

  /** Accepts deliveries until no more come. */
  async drain() {
    const texts = [];
    for (let batch = await this.take(); batch.length > 0; batch = await this.take()) {
      for (const { consumerId, deliveryId, presettled } of batch) {
        if (!presettled) this.tell({ kind: "settle", consumerId, deliveryId, outcome: "accept" });
      }
      texts.push(...batch.map(textOf));
    }
    return texts;
  }

  vanish() {
    this.connection.close();
  }
}

export const coloured = (text, colour) =>
  encodeContent({ properties: new Map([["colour", colour]]) }, { kind: "text", bytes: Buffer.from(text) });
export const textOf = ({ message }) => message.body.toString();

export function retainedMessages({ core: { operator } }, pattern) {
  const views = [...operator.retained(pattern)].filter((view) => view !== undefined);
  return Promise.all(views.map(({ destination }) => operator.retainedMessage(Destination.parse(destination))));
}

export class TestBroker {
  disk = new TestDisk();
  clock = new FakeClock();
  faults = [];
  logged = [];

  /** `policy` applies to every queue and topic. */
  static async start({ policy, limits, authenticator = TRUSTING, ...others } = {}) {
    const isSetting = ([name]) => name in DEFAULT_SETTINGS;
    const settings = Object.fromEntries(Object.entries(others).filter(isSetting));
    const options = Object.fromEntries(Object.entries(others).filter((entry) => !isSetting(entry)));
    const broker = new TestBroker();
    const policies = policy ? [queue(">"), topic(">")].map((pattern) => ({ pattern, policy })) : [];
    broker.configuration = {
      settings: { ...DEFAULT_SETTINGS, policies, ...settings, limits: { ...DEFAULT_LIMITS, ...limits } },
      authenticator,
      ...options,
    };
    await broker.#boot();
    return broker;
  }

  async #boot() {
    const log = {
      ...SILENT_LOG,
      warn: (fields, message) => this.logged.push({ ...fields, message }),
      error: ({ err }) => this.faults.push(err),
    };
    this.spill = new TestDisk();
    this.spill.delay = this.disk.delay;
    this.core = await Core.start({
      ...this.configuration,
      store: this.disk,
      spill: this.spill,
      clock: this.clock,
      log,
      audit: SILENT_LOG,
      onFatal: (error) => this.faults.push(error),
    });
  }

  open() {
    return new TestClient(this);
  }

  openInternal(login) {
    return new TestClient(this, (client) => this.core.federation.connect(client, login));
  }

  async connect({ userName, ...request } = {}) {
    const client = this.open();
    await client.ask({ kind: "login", credentials: { userName } });
    client.connected = await client.ask({ kind: "connect", ...request });
    return client;
  }

  async advance(durationMs) {
    this.clock.advance(durationMs);
    await nextTurn();
  }

  async restart() {
    await this.core.stop();
    await this.#boot();
  }

  async crash() {
    this.disk.crash();
    // The old core is left with a disk that never answers and a clock that never moves.
    const disk = Object.assign(new TestDisk(), {
      id: this.disk.id,
      batches: [...this.disk.batches],
      delay: this.disk.delay,
    });
    this.disk = disk;
    this.clock = new FakeClock(this.clock.now());
    await this.#boot();
  }

  /** From now on, notes the most that `count()` grows without the event loop coming round. */
  watchSlices(count) {
    let most = 0;
    const { clock } = this;
    const defer = clock.defer.bind(clock);
    let before = count();
    clock.defer = (action) =>
      defer(() => {
        most = Math.max(most, count() - before);
        before = count();
        action();
      });
    return () => Math.max(most, count() - before);
  }

  /** From now on, notes the most memory that is in use at any read or commit. */
  watchMemory() {
    let mostBytes = 0;
    const { delay } = this.disk;
    this.disk.delay = () => {
      mostBytes = Math.max(mostBytes, this.core.statistics().memoryBytes);
      return delay();
    };
    this.spill.delay = this.disk.delay;
    return () => mostBytes;
  }

  backlog(label) {
    return this.core.backlogs().find((backlog) => backlog.label.includes(String(label)));
  }
}
