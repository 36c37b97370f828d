import { registerCodec } from "@ferrymq/commands";
import { FakeClock, FakePipe, SILENT_LOG } from "@ferrymq/commands/testing";
import { openwireCodec, openwireProtocol, openwireUdpProtocol } from "../src/index.ts";
import { FrameDecoder } from "../src/wire/decoder.ts";
import { plainEncoder } from "../src/wire/encoder.ts";
import { encodeMap } from "../src/wire/primitives.ts";

registerCodec(openwireCodec);

export const frame = (structure, encoder = plainEncoder) => Buffer.concat(encoder.encode(structure));
export const long = (value) => ({ type: "long", value: BigInt(value) });

export const CONNECTION_ID = { kind: "connectionId", value: "ID:client" };
export const PRODUCER_ID = { kind: "producerId", connectionId: "ID:client", sessionId: 1, value: 1 };
export const CONSUMER_ID = { kind: "consumerId", connectionId: "ID:client", sessionId: 1, value: 1 };
export const QUEUE = { kind: "queue", name: "orders" };
export const LOGIN = { kind: "connectionInfo", commandId: 1, responseRequired: true, connectionId: CONNECTION_ID };

export function textMessage(fields = {}) {
  const messageId = { kind: "messageId", producerId: PRODUCER_ID, producerSequence: 1 };
  const content = Buffer.from("\0\0\0\x02hi");
  return { kind: "textMessage", producerId: PRODUCER_ID, destination: QUEUE, messageId, content, ...fields };
}

/** An adapter between a fake pipe and a fake core, which confirms each command unless `refusals` names its kind. */
export class Bench {
  pipe = new FakePipe();
  clock = new FakeClock();
  commands = [];
  refusals = {};
  coreClosed = false;
  client;
  handler;
  #decoder = new FrameDecoder(Infinity);

  constructor({ protocol = openwireProtocol, uriOptions = {}, maxFrameBytes = 1_000_000 } = {}) {
    const open = (client) => {
      this.client = client;
      const close = () => {
        this.coreClosed = true;
      };
      return { id: "ID:core", submit: (command) => this.#submit(command), close };
    };
    this.handler = protocol.accept(this.pipe, {
      gateway: { brokerId: "ID:broker", brokerName: "test", open },
      clock: this.clock,
      log: SILENT_LOG,
      productVersion: "1.0.0",
      listener: {
        maxFrameBytes,
        allowLinkStealing: false,
        url: "tcp://test",
        uriOptions: new Map(Object.entries(uriOptions)),
      },
    });
  }

  /** Asks for neither the cache nor tight encoding, so that all frames stay in the plain format. */
  negotiate(options = {}, version = 12) {
    return this.say({ kind: "wireFormatInfo", version, options: encodeMap(new Map(Object.entries(options))) });
  }

  static loggedIn(login = {}, options = {}) {
    const bench = new Bench();
    bench.negotiate(options).say({ ...LOGIN, ...login });
    bench.heard();
    bench.commands = [];
    return bench;
  }

  static async loggedInOverUdp() {
    const bench = new Bench({ protocol: openwireUdpProtocol }).say(LOGIN);
    bench.say({ kind: "keepAliveInfo", commandId: bench.heard()[0].commandId }).heard();
    // Reading goes on once the core has finished with the login.
    await Promise.resolve();
    return bench;
  }

  say(...structures) {
    this.handler.onData(Buffer.concat(structures.map((structure) => frame(structure))), 0);
    return this;
  }

  /** What the adapter has written since the last call. */
  heard() {
    return this.pipe.frames.splice(0).map((bytes) => {
      this.#decoder.feed(bytes);
      return this.#decoder.next();
    });
  }

  submitted(kind) {
    return this.commands.filter((command) => command.kind === kind);
  }

  #submit(command) {
    this.commands.push(command);
    const reason = this.refusals[command.kind];
    if (reason === "later") return;
    if (reason !== undefined) {
      this.client.onEvent({ kind: "refused", ref: command.ref, refusal: { reason, message: "No" } });
    } else if (command.ref) {
      const result = command.kind === "subscribe" ? { kind: "subscribed", filters: [], prefetch: 7 } : undefined;
      this.client.onEvent({ kind: "confirmed", ref: command.ref, result });
    }
  }
}
