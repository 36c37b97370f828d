import type net from "node:net";
import rhea from "rhea";
import frames from "rhea/lib/frames.js";
import terminus from "rhea/lib/terminus.js";
import { Inbox } from "./inbox.ts";
import { closeOf, openSocket } from "./socket.ts";

const { types } = rhea;

export const AMQP_HEADER = Buffer.from("AMQP\x00\x01\x00\x00", "latin1");
export const SASL_HEADER = Buffer.from("AMQP\x03\x01\x00\x00", "latin1");

const TRANSFER_STATE_FIELD = 7;
const WIDE_WINDOW = 1_000_000;

export const described = (descriptor, fields) => types.described(types.wrap_ulong(descriptor), types.wrap_list(fields));
export const accepted = () => rhea.message.accepted().described();
export const released = () => rhea.message.released().described();
export const rejected = (error?) => rhea.message.rejected({ error }).described();
export const modified = (fields) => rhea.message.modified(fields).described();
export const transactional = (id, outcome?) => described(0x34, [id, outcome]);
export const encode = (body, fields = {}) => rhea.message.encode({ body, ...fields });

/** The name of a delivery state, such as `accepted`. */
export function stateName(state) {
  const names = { 36: "accepted", 37: "rejected", 38: "released", 39: "modified", 51: "declared", 52: "transactional" };
  return names[state.descriptor.value];
}

/** The condition of a `rejected` state. */
export const conditionOf = (state) => types.unwrap(state.value[0]).condition;

/** The frame's bytes. `name` and `fields` are as rhea spells them. */
export function frame(name, { state, ...fields }: Record<string, unknown> = {}, payload?: Buffer, channel = 0): Buffer {
  const performative = frames[name](name === "disposition" ? { state, ...fields } : fields);
  // rhea's setter cannot encode the state of a transfer.
  if (name === "transfer" && state !== undefined) performative.value[TRANSFER_STATE_FIELD] = state;
  return frames.write_frame({ type: name.startsWith("sasl") ? 1 : 0, channel, performative, payload });
}

let containerCount = 0;

/** A peer that sends exactly the frames that a test gives it, and answers nothing by itself. */
export class RawAmqp {
  readonly socket: net.Socket;
  /** Protocol headers (named `header`) and frames, each with its `name` and its fields. */
  readonly frames = new Inbox("the raw AMQP socket");
  readonly heartBeats = new Inbox("the raw AMQP socket's heart-beats");
  readonly closed: Promise<void>;
  /** The broker's open and begin. */
  opened;
  begun;
  /** How many transfer frames have arrived, on any channel. */
  transfersReceived = 0;
  nextDeliveryId = 0;
  #nextHandle = 0;
  #unparsed = Buffer.alloc(0);

  /** Opens the socket and sends nothing. */
  static async open(port: number): Promise<RawAmqp> {
    return new RawAmqp(await openSocket(port));
  }

  /** Opens a connection without SASL, and a session on channel 0. */
  static async connect(port: number, { open = {}, begin = {} } = {}): Promise<RawAmqp> {
    const raw = await RawAmqp.open(port);
    raw.socket.write(AMQP_HEADER);
    raw.write("open", { container_id: `raw-${process.pid}-${++containerCount}`, ...open });
    raw.write("begin", { next_outgoing_id: 0, incoming_window: WIDE_WINDOW, outgoing_window: WIDE_WINDOW, ...begin });
    await raw.expect("header");
    raw.opened = await raw.expect("open");
    raw.begun = await raw.expect("begin");
    return raw;
  }

  constructor(socket: net.Socket) {
    this.socket = socket;
    socket.on("data", (chunk) => this.#parse(chunk));
    this.closed = closeOf(socket);
    socket.on("close", () => this.frames.fail(new Error("The socket has closed")));
  }

  write(name, fields = {}, payload?: Buffer, channel = 0): void {
    this.socket.write(frame(name, fields, payload, channel));
  }

  /** Whatever `action` writes leaves in one piece. */
  together(action: () => void): void {
    this.socket.cork();
    action();
    this.socket.uncork();
  }

  /** The next frame, which must be of this kind. */
  async expect(name: string) {
    const next = await this.frames.next();
    if (next.name !== name) throw new Error(`Expected ${name}, and got ${JSON.stringify({ ...next, payload: 0 })}`);
    return next;
  }

  /** The next frame of this kind, passing over others. */
  async skipTo(name: string) {
    for (;;) {
      const next = await this.frames.next();
      if (next.name === name) return next;
    }
  }

  /** The error with which the broker closes the connection. */
  async closeError() {
    const { error } = await this.skipTo("close");
    await this.closed;
    return error;
  }

  /** Writes an attach, and returns its handle. A terminus is an address, its fields, or already typed. */
  writeAttach(role: "sender" | "receiver", node, fields = {}): number {
    const handle = this.#nextHandle++;
    const typed = (kind, value) => {
      if (value === undefined || value.descriptor) return value;
      return terminus[kind](typeof value === "string" ? { address: value } : value).described();
    };
    const [source, target] = role === "sender" ? [{}, node] : [node, {}];
    const ends = { source: typed("source", source), target: typed("target", target) };
    const count = role === "sender" ? 0 : undefined;
    const link = { name: `link-${handle}`, handle, role: role === "receiver", initial_delivery_count: count };
    this.write("attach", { ...link, ...ends, ...fields });
    return handle;
  }

  /** Attaches, and waits for credit. */
  async sender(target, fields = {}): Promise<number> {
    const handle = this.writeAttach("sender", target, fields);
    await this.expect("attach");
    await this.expect("flow");
    return handle;
  }

  async receiver(source, credit = 0, fields = {}): Promise<number> {
    const handle = this.writeAttach("receiver", source, fields);
    await this.expect("attach");
    if (credit > 0) this.flow({ handle, delivery_count: 0, link_credit: credit });
    return handle;
  }

  flow(fields = {}): void {
    const windows = { incoming_window: WIDE_WINDOW, next_outgoing_id: 0, outgoing_window: WIDE_WINDOW };
    this.write("flow", { next_incoming_id: this.transfersReceived, ...windows, ...fields });
  }

  /** Writes the first frame of a delivery, and returns its id. */
  transfer(handle: number, payload: Buffer, fields = {}): number {
    const id = this.nextDeliveryId;
    this.nextDeliveryId = (id + 1) >>> 0;
    const delivery = { handle, delivery_id: id, delivery_tag: Buffer.from(String(id)), message_format: 0 };
    this.write("transfer", { ...delivery, ...fields }, payload);
    return id;
  }

  /** Sends a message, and returns the state with which the broker settles it. */
  async send(handle: number, payload: Buffer, fields = {}) {
    this.transfer(handle, payload, fields);
    return (await this.skipTo("disposition")).state;
  }

  settle(first: number, state, fields = {}): void {
    this.write("disposition", { role: true, first, settled: true, state, ...fields });
  }

  /** The next delivery, put together from its frames. */
  async receive() {
    const parts = [await this.expect("transfer")];
    while (parts.at(-1).more) parts.push(await this.expect("transfer"));
    const payload = Buffer.concat(parts.map((part) => part.payload));
    const { delivery_id: id, settled, handle } = parts[0];
    return { id, settled, handle, parts, payload, message: rhea.message.decode(payload) };
  }

  async receiveAll(count: number) {
    const deliveries = [];
    while (deliveries.length < count) deliveries.push(await this.receive());
    return deliveries;
  }

  /** The frames that the broker sends before it answers an echo. */
  async sync(fields = {}) {
    this.flow({ echo: true, ...fields });
    return this.frames.takeUntil((next) => next.name === "flow" && next.handle === undefined);
  }

  #parse(chunk: Buffer): void {
    let bytes = Buffer.concat([this.#unparsed, chunk]);
    while (bytes.length >= 8) {
      const isHeader = bytes.toString("latin1", 0, 4) === "AMQP";
      const size = isHeader ? 8 : bytes.readUInt32BE(0);
      if (bytes.length < size) break;
      if (isHeader) this.frames.push({ name: "header", bytes: bytes.subarray(0, size) });
      else this.#onFrame(frames.read_frame(bytes.subarray(0, size)));
      bytes = bytes.subarray(size);
    }
    this.#unparsed = bytes;
  }

  #onFrame({ performative, payload, size, channel }): void {
    if (performative === undefined) {
      this.heartBeats.push(size);
      return;
    }
    const fields = {};
    for (const field in performative) {
      if (typeof performative[field] !== "function" && field !== "value") {
        fields[field] = performative[field] ?? undefined;
      }
    }
    const [name] = performative.constructor.toString().split("#");
    if (name === "attach") {
      const { source, target, name: linkName } = performative;
      const isCoordinator = target?.descriptor?.value === 0x30;
      const ends = { source: terminus.unwrap(source), target: isCoordinator ? target : terminus.unwrap(target) };
      Object.assign(fields, ends, { linkName });
    }
    if (name === "transfer") this.transfersReceived++;
    this.frames.push({ ...fields, name, payload, size, channel });
  }
}
