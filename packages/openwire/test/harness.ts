import { registerCodec } from "@ferrymq/commands";
import { AdapterHarness, wantsOutcome } from "../../commands/test/adapter-harness.ts";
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

/** Its core confirms each command unless `refusals` names its kind. */
export class Harness extends AdapterHarness {
  refusals = {};
  #decoder = new FrameDecoder(Infinity);

  constructor({ protocol = openwireProtocol, ...listener } = {}) {
    super(protocol, { maxFrameBytes: 1_000_000, url: "tcp://test", ...listener });
  }

  /** Asks for neither the cache nor tight encoding, so that all frames stay in the plain format. */
  negotiate(options = {}, version = 12) {
    return this.say({ kind: "wireFormatInfo", version, options: encodeMap(new Map(Object.entries(options))) });
  }

  static loggedIn(login = {}, options = {}) {
    const harness = new Harness();
    harness.negotiate(options).say({ ...LOGIN, ...login });
    harness.heard();
    harness.commands = [];
    return harness;
  }

  static async loggedInOverUdp() {
    const harness = new Harness({ protocol: openwireUdpProtocol }).say(LOGIN);
    harness.say({ kind: "keepAliveInfo", commandId: harness.heard()[0].commandId }).heard();
    // Reading goes on once the core has finished with the login.
    await Promise.resolve();
    return harness;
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

  protected override submit(command) {
    super.submit(command);
    const reason = this.refusals[command.kind];
    if (reason === "later") return;
    if (reason !== undefined) {
      this.refuse(command, reason, "No");
    } else if (wantsOutcome(command)) {
      const subscribed = { kind: "subscribed", filters: [], prefetch: 7 };
      this.confirm(command, command.kind === "subscribe" ? subscribed : undefined);
    }
  }
}
