import { Destination, Message, Persistence, registerCodec } from "@ferrymq/commands";
import fc from "fast-check";
import rhea from "rhea";
import frames from "rhea/lib/frames.js";
import terminus from "rhea/lib/terminus.js";
import { AdapterHarness, wantsOutcome } from "../../commands/test/adapter-harness.ts";
import { amqpCodec, amqpProtocol } from "../src/index.ts";

registerCodec(amqpCodec);

export const AMQP_HEADER = Buffer.from("AMQP\x00\x01\x00\x00", "latin1");
export const SASL_HEADER = Buffer.from("AMQP\x03\x01\x00\x00", "latin1");
export const QUEUE = Destination.parse("q");
export const WINDOWS = { incoming_window: 100_000, next_outgoing_id: 0, outgoing_window: 100_000 };

export const encode = (body, fields = {}) => rhea.message.encode({ body, ...fields });

const constructors = fc.constantFrom(
  0x00,
  0x40,
  0x41,
  0x45,
  0x53,
  0x80,
  0xa1,
  0xb0,
  0xc0,
  0xd0,
  0xd1,
  0xe0,
  0xf0,
  0xff,
);
export const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.oneof(constructors, fc.nat(255))), {
  minLength: 1,
  maxLength: 3,
});

export function frame(name, fields = {}, payload?, channel = 0) {
  const type = name.startsWith("sasl") ? 1 : 0;
  return frames.write_frame({ type, channel, performative: frames[name](fields), payload });
}

export function attachSender(handle, address = "q") {
  const target = terminus.target({ address }).described();
  return frame("attach", { name: `s${handle}`, handle, role: false, initial_delivery_count: 0, target });
}

export function attachReceiver(handle, source = {}, fields = {}) {
  const typed = terminus.source({ address: "q", ...source }).described();
  return frame("attach", { name: `r${handle}`, handle, role: true, source: typed, ...fields });
}

export function transfer(handle, id, payload, fields = {}) {
  return frame("transfer", { handle, delivery_id: id, delivery_tag: Buffer.of(id), ...fields }, payload);
}

export function textMessage(text: string) {
  const fields = { destination: QUEUE, persistence: Persistence.none, timestamp: 1 };
  return new Message({ ...fields, bodyKind: "text", body: Buffer.from(text) });
}

/** Its core confirms every command at once, except those of the kinds `held`. */
export class Harness extends AdapterHarness {
  held: string[] = [];
  onCommand = (_command) => {};

  constructor(listener = {}) {
    super(amqpProtocol, { maxFrameBytes: 2 ** 20, ...listener });
  }

  /** With an open connection and a session, and nothing left to read. */
  static async open(open = {}, begin = {}) {
    const harness = new Harness();
    await harness.feed(
      AMQP_HEADER,
      frame("open", { container_id: "c", ...open }),
      frame("begin", { ...WINDOWS, ...begin }),
    );
    harness.take();
    return harness;
  }

  /** Each chunk is one read. What the adapter defers has run when this returns. */
  async feed(...chunks: Buffer[]) {
    for (const chunk of chunks) {
      if (!this.pipe.closed) this.handler.onData(chunk, this.clock.now());
      await this.turn();
    }
  }

  async turn() {
    for (let step = 0; step < 3; step++) await undefined;
  }

  /** The frames written since the last call, as rhea reads them. */
  take() {
    const written = this.pipe.frames.splice(0).filter((bytes) => bytes.toString("latin1", 0, 4) !== "AMQP");
    return written.map((bytes) => {
      const { performative, payload, size } = frames.read_frame(bytes);
      return Object.assign(performative, { kind: performative.constructor.toString().split("#")[0], payload, size });
    });
  }

  deliver(consumerId, message, fields = {}) {
    this.emitDelivery({ consumerId, message, qos: 0, ...fields });
  }

  protected override submit(command) {
    if (this.isCoreClosed) return;
    super.submit(command);
    this.onCommand(command);
    if (wantsOutcome(command) && !this.held.includes(command.kind)) this.confirm(command);
  }
}
