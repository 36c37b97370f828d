import { type Client, type Command, Destination, Message, NO_REF, Persistence } from "@ferrymq/commands";
import { FakeClock, FakePipe, SILENT_LOG } from "@ferrymq/commands/testing";
import mqttPacket, { type Packet } from "mqtt-packet";
import { mqttProtocol } from "../src/index.ts";

function parseFrame(frame: Buffer, protocolVersion: number): Packet {
  const packets: Packet[] = [];
  const parser = mqttPacket.parser({ protocolVersion }).on("packet", (packet) => packets.push(packet));
  if (parser.parse(frame) !== 0 || packets.length !== 1) throw new Error("A frame is not exactly one packet");
  return packets[0];
}

export function message(fields = {}, sequence = 1): Message {
  const defaults = { destination: Destination.fromPath("topic", "t"), timestamp: 0, body: Buffer.from("x") };
  const stamp = { sequence, origin: "here", originSequence: sequence };
  return Object.assign(new Message({ ...defaults, persistence: Persistence.requested, ...fields }), stamp);
}

/** One adapter between a fake pipe and a core that does only what the test tells it to. */
export class Harness {
  readonly pipe = new FakePipe();
  readonly clock = new FakeClock();
  readonly commands: Command[] = [];
  /** The session's records, as the commands so far leave them. */
  readonly records = new Map<string, string>();
  readonly handler;
  readonly version: number;
  core!: Client;
  coreIsClosed = false;
  #undecided: Command[] = [];
  #lastDeliveryId = 0;

  constructor(version = 5, uriOptions = {}) {
    this.version = version;
    const open = (client: Client) => {
      this.core = client;
      const close = () => {
        this.coreIsClosed = true;
      };
      return { id: "ID:test:1", submit: (command) => this.#note(command), close };
    };
    const options = new Map<string, string>(Object.entries(uriOptions));
    this.handler = mqttProtocol.accept(this.pipe, {
      gateway: { brokerId: "test", brokerName: "test", open },
      clock: this.clock,
      log: SILENT_LOG,
      listener: { maxFrameBytes: 1024 * 1024, allowLinkStealing: true, url: "mqtt://test", uriOptions: options },
      productVersion: "0",
    });
  }

  /** With `records`, a kept session that resumes with those. */
  static connected({ version = 5, records = undefined, uriOptions = {}, ...connect } = {}): Harness {
    const harness = new Harness(version, uriOptions);
    const properties = { sessionExpiryInterval: records ? 60 : 0, ...connect.properties };
    const protocol = { protocolVersion: version, protocolId: version === 3 ? "MQIsdp" : "MQTT" };
    harness.send({ cmd: "connect", clientId: "c", clean: !records, ...protocol, ...connect, properties });
    for (const [key, value] of records ?? []) harness.records.set(key, value);
    harness.confirm(harness.last("login"));
    const result = { kind: "connected", sessionResumed: records !== undefined, records: new Map(records) };
    harness.confirm(harness.last("connect"), result);
    harness.pipe.frames.shift();
    return harness;
  }

  encode(packet): Buffer {
    return Buffer.isBuffer(packet) ? packet : mqttPacket.generate(packet, { protocolVersion: this.version });
  }

  send(...packets): void {
    this.handler.onData(Buffer.concat(packets.map((packet) => this.encode(packet))), this.clock.now());
  }

  /** Subscribes, and returns the id of the consumer that serves the filter. */
  subscribe(topic: string, qos = 2): number {
    this.send({ cmd: "subscribe", messageId: 1, subscriptions: [{ topic, qos }] });
    this.confirmAll();
    this.output();
    return this.commands.findLast((command) => "consumerId" in command).consumerId;
  }

  /** The packets written since the last call. */
  output(): Packet[] {
    return this.pipe.frames.splice(0).map((frame) => parseFrame(frame, this.version));
  }

  all(kind: string) {
    return this.commands.filter((command) => command.kind === kind);
  }

  last(kind: string) {
    return this.all(kind).at(-1);
  }

  confirm(command, result?): void {
    this.#undecided = this.#undecided.filter((other) => other !== command);
    this.core.onEvent({ kind: "confirmed", ref: command.ref, result });
  }

  confirmAll(): void {
    while (this.#undecided.length > 0) this.confirm(this.#undecided[0]);
  }

  refuse(command, reason): void {
    this.#undecided = this.#undecided.filter((other) => other !== command);
    this.core.onEvent({ kind: "refused", ref: command.ref, refusal: { reason, message: "Refused by the test" } });
  }

  deliver(delivered: Message, more = {}): void {
    const { qos } = delivered;
    const flags = { presettled: qos === 0, redelivered: false, failures: 0, retained: false };
    const ids = { consumerId: 1, deliveryId: ++this.#lastDeliveryId };
    this.core.onEvent({ kind: "deliver", message: delivered, qos, ...ids, ...flags, ...more });
  }

  #note(command): void {
    this.commands.push(command);
    if ((command.ref ?? NO_REF) !== NO_REF) this.#undecided.push(command);
    for (const { key, value } of command.records ?? []) {
      if (value === undefined) this.records.delete(key);
      else this.records.set(key, value);
    }
  }
}
