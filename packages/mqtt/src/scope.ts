import {
  type AdapterContext,
  type Command,
  type Confirmed,
  type Connection,
  type LogFields,
  type Pipe,
  type Ref,
  type Refused,
  ReplyTable,
} from "@ferrymq/commands";
import type { Packet } from "mqtt-packet";
import { initialTerms, type Terms } from "./terms.ts";
import { writeAck } from "./wire/acks.ts";
import { blankDisallowed } from "./wire/code-points.ts";
import { type AckType, Reason } from "./wire/constants.ts";
import { encodeControl } from "./wire/control-packets.ts";
import type { Problem } from "./wire/protocol-error.ts";

export type Reply = Confirmed | Refused;

const BEFORE_CONNECT = initialTerms(4);
/** Why a connection should get no deliveries. Several may hold at once. */
const CONGESTION_BITS = { pipe: 1, outbound: 2, disconnecting: 4 } as const;
const MAX_REASON_STRING_LENGTH = 1000;

/** Requests take the even refs. The odd ones are for the client's PUBLISH packets, which need no callback each. */
export function isRequestRef(ref: Ref): boolean {
  return ref % 2 === 0;
}

/** What the parts of one connection share: the way to the client, and the way to the core. */
export class Scope {
  readonly pipe: Pipe;
  readonly core: Connection;
  readonly context: AdapterContext;
  /** Tells the client why, where its version can, and ends the connection. */
  readonly fail: (problem: Problem) => void;
  terms: Terms = BEFORE_CONNECT;
  clientId: string | undefined;

  #congestion = 0;
  readonly #requests = new ReplyTable<(reply: Reply) => void>(2);

  constructor(pipe: Pipe, core: Connection, context: AdapterContext, fail: (problem: Problem) => void) {
    this.pipe = pipe;
    this.core = core;
    this.context = context;
    this.fail = fail;
  }

  get logFields(): LogFields {
    return { protocol: "mqtt", clientId: this.clientId, remoteAddress: this.pipe.peer.address };
  }

  submit(command: Command): void {
    this.core.submit(command);
  }

  setCongested(cause: keyof typeof CONGESTION_BITS, applies: boolean): void {
    const wasCongested = this.#congestion !== 0;
    const bit = CONGESTION_BITS[cause];
    this.#congestion = applies ? this.#congestion | bit : this.#congestion & ~bit;
    const congested = this.#congestion !== 0;
    if (congested !== wasCongested) this.submit({ kind: "setCongested", congested });
  }

  /** A ref for one command, whose outcome goes to the callback. */
  expect(onReply: (reply: Reply) => void): Ref {
    return this.#requests.add(onReply);
  }

  /** Like `expect`, for a command without which the connection cannot go on. */
  require(onConfirmed?: () => void): Ref {
    return this.expect((reply) => {
      if (reply.kind === "confirmed") onConfirmed?.();
      else this.fail({ reason: Reason.implementationSpecificError, message: reply.refusal.message });
    });
  }

  onReply(reply: Reply): void {
    this.#requests.take(reply.ref)?.(reply);
  }

  sendAck(type: AckType, packetId: number, reason: Reason): void {
    writeAck(this.pipe, type, packetId, this.terms.version === 5 ? reason : Reason.success);
  }

  /**
   * Sends a control packet; an explanation becomes its Reason String. Returns false if the packet is over the client's
   * Maximum Packet Size, and so cannot be sent (MQTT 5 [MQTT-3.1.2-24]).
   */
  send(packet: Packet, explanation?: string): boolean {
    const { version, wantsReasonStrings, maxPacketBytesToClient } = this.terms;
    // MQTT 5 [MQTT-3.1.2-29].
    const mayExplain = version === 5 && (wantsReasonStrings || packet.cmd === "connack" || packet.cmd === "disconnect");
    if (explanation !== undefined && mayExplain) {
      // It may quote a name that came by another protocol.
      const reasonString = blankDisallowed(explanation.slice(0, MAX_REASON_STRING_LENGTH));
      // MQTT 5 [MQTT-3.4.2-2]: it is left out if it makes the packet too large.
      if (this.send({ ...packet, properties: { reasonString } } as Packet)) return true;
    }
    const bytes = encodeControl(packet, version);
    if (bytes.length > maxPacketBytesToClient) return false;
    this.pipe.write(bytes);
    return true;
  }
}
