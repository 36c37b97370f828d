import { type Command, Destination, Message, Persistence } from "@ferrymq/commands";
import mqttPacket, { type Packet } from "mqtt-packet";
import { AdapterHarness, wantsOutcome } from "../../commands/test/adapter-harness.ts";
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

/** Its core does only what the test tells it to. */
export class Harness extends AdapterHarness {
  /** The session's records, as the commands so far leave them. */
  readonly records = new Map<string, string>();
  readonly version: number;
  #undecided: Command[] = [];

  constructor(version = 5, uriOptions = {}, clock = undefined) {
    super(mqttProtocol, { maxFrameBytes: 2 ** 20, allowLinkStealing: true, uriOptions, clock });
    this.version = version;
  }

  /** With `records`, a kept session that resumes with those. */
  static connected({ version = 5, records = undefined, uriOptions = {}, clock = undefined, ...connect } = {}): Harness {
    const harness = new Harness(version, uriOptions, clock);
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

  last(kind: string) {
    return this.submitted(kind).at(-1);
  }

  override emit(event): void {
    this.#undecided = this.#undecided.filter(({ ref }) => ref !== event.ref);
    super.emit(event);
  }

  confirmAll(): void {
    while (this.#undecided.length > 0) this.confirm(this.#undecided[0]);
  }

  deliver(delivered: Message, more = {}): void {
    const { qos } = delivered;
    this.emitDelivery({ message: delivered, qos, presettled: qos === 0, ...more });
  }

  protected override submit(command): void {
    super.submit(command);
    if (wantsOutcome(command)) this.#undecided.push(command);
    for (const { key, value } of command.records ?? []) {
      if (value === undefined) this.records.delete(key);
      else this.records.set(key, value);
    }
  }
}
