import {
  type AdapterContext,
  type Client,
  type Connected,
  type Deliver,
  DISCONNECT_DEADLINE_MS,
  type Ending,
  type Event,
  MAX_FRAME_BYTES_BEFORE_LOGIN,
  NO_REF,
  type Peer,
  type Pipe,
  type PipeHandler,
  type Refusal,
  type Timer,
  unreachable,
} from "@ferrymq/commands";
import { FilterBudget } from "./filter-budget.ts";
import { handleConnect, refuseConnect } from "./handshake.ts";
import { InboundPublishes } from "./inbound-publishes.ts";
import { OutboundPublishes } from "./outbound-publishes.ts";
import { readRecords } from "./records.ts";
import { problemIn } from "./refusals.ts";
import { isRequestRef, type Reply, Scope } from "./scope.ts";
import { type Job, Subscriptions } from "./subscriptions.ts";
import { sessionExpiryMs } from "./terms.ts";
import { readAckReason } from "./wire/acks.ts";
import { PacketType, Reason } from "./wire/constants.ts";
import { checkFlags, readDisconnect } from "./wire/control-packets.ts";
import { readFilterList } from "./wire/filter-list.ts";
import { PacketReader } from "./wire/packet-reader.ts";
import { type Problem, ProtocolError, violation } from "./wire/protocol-error.ts";

type State = "awaiting-connect" | "connecting" | "open" | "disconnecting" | "closed";

const PINGRESP = Buffer.of(0xd0, 0);
/** After this many topic filters, the other connections get their turn. */
const FILTERS_PER_SLICE = 256;

/** One client's connection: its life cycle, and which part handles each packet and each event. */
export class MqttConnection implements PipeHandler, Client {
  readonly protocol = "mqtt";
  readonly peer: Peer;
  readonly #scope: Scope;
  readonly #packet = new PacketReader();
  #state: State = "awaiting-connect";
  #reading = false;
  /** The filters that are being worked through. Later packets wait for them. */
  #job: Job | undefined;
  #isNextSliceDue = false;
  #throttled = false;
  #hasPipeClosed = false;
  #paused = false;
  #hasLoggedDrop = false;
  #disconnectDeadline: Timer | undefined;

  // Made on first use: most of a fleet is idle, or only ever sends.
  #inbound: InboundPublishes | undefined;
  #outbound: OutboundPublishes | undefined;
  #subscriptions: Subscriptions | undefined;

  constructor(pipe: Pipe, context: AdapterContext) {
    this.peer = pipe.peer;
    this.#scope = new Scope(pipe, context.gateway.open(this), context, (problem) => this.#fail(problem));
  }

  onData(chunk: Buffer, now: number): void {
    this.#packet.feed(chunk);
    this.#read(now);
  }

  onCongestion(congested: boolean): void {
    this.#scope.setCongested("pipe", congested);
  }

  onSilence(): void {
    const message = this.#state === "open" ? "Nothing arrived within the keep-alive time" : "No CONNECT came in time";
    this.#fail(
      { reason: this.#state === "open" ? Reason.keepAliveTimeout : Reason.unspecifiedError, message },
      "timed-out",
    );
  }

  /** An MQTT server never pings. */
  onIdle(): void {}

  /** What was read before the client left still counts, throttled or not. */
  onClose(): void {
    this.#hasPipeClosed = true;
    if (this.#packet.hasInput) this.#readOn();
    this.#close();
  }

  onEvent(event: Event): void {
    switch (event.kind) {
      case "deliver":
        this.#deliver(event);
        break;
      case "confirmed":
      case "refused":
        this.#onReply(event);
        break;
      case "throttle":
        this.#throttled = event.paused;
        // Within an event the core only queues commands, and so could not throttle what is waiting to be read.
        if (!event.paused && this.#packet.hasInput) this.#scope.context.clock.defer(() => this.#readOn());
        else this.#updatePause();
        break;
      // MQTT has no way to tell a client that it has lost one subscription.
      case "consumerClosed":
      case "closed":
        this.#fail(problemIn(this.#state === "open" ? "disconnect" : "connack", event.refusal));
        break;
      case "drained":
      case "endOfBrowse":
        break;
      default:
        unreachable(event);
    }
  }

  #read(now: number): void {
    if (this.#reading || this.#isNextSliceDue) return;
    this.#reading = true;
    try {
      if (this.#state === "awaiting-connect") this.#readConnect(now);
      this.#readPackets(now);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.#fail(error);
    } finally {
      this.#reading = false;
    }
    this.#packet.release();
    this.#updatePause();
  }

  #readPackets(now: number): void {
    const packet = this.#packet;
    const { maxFrameBytes } = this.#scope.context.listener;
    let filtersLeft = FILTERS_PER_SLICE;
    while (this.#state === "open") {
      if (this.#job === undefined) {
        // A held send costs many times its packet, so the rest of the chunk waits as bytes.
        if ((this.#throttled && !this.#hasPipeClosed) || !packet.next(maxFrameBytes)) return;
        if (packet.type === PacketType.publish) this.#useInbound().onPublish(packet, now);
        else this.#handleControl(packet);
      } else if (this.#job.next().done) {
        this.#job = undefined;
      } else if (!FilterBudget.of(this.#scope.context.clock).use() || --filtersLeft === 0) {
        this.#deferNextSlice();
        return;
      }
    }
  }

  #deferNextSlice(): void {
    this.#isNextSliceDue = true;
    FilterBudget.of(this.#scope.context.clock).wait(() => {
      this.#isNextSliceDue = false;
      this.#readOn();
    });
  }

  #readOn(): void {
    const { clock, log } = this.#scope.context;
    try {
      this.#read(clock.now());
    } catch (error) {
      // No pipe is there to catch this.
      log.error({ ...this.#scope.logFields, err: error }, "An MQTT connection failed");
      this.#close();
    }
  }

  /** A paused pipe does not report a hang-up either, so the packets that came before one are not lost. */
  #updatePause(): void {
    const state = this.#state;
    const waitsForCore = state === "disconnecting" || (state === "connecting" && this.#packet.hasInput);
    const paused = this.#throttled || this.#isNextSliceDue || waitsForCore;
    if (paused === this.#paused || state === "closed") return;
    this.#paused = paused;
    if (paused) this.#scope.pipe.pause();
    else this.#scope.pipe.resume();
  }

  #readConnect(now: number): void {
    const packet = this.#packet;
    // MQTT 5 [MQTT-3.1.0-1].
    if (packet.hasInput && packet.nextType !== PacketType.connect) throw violation("The first packet is not CONNECT");
    if (!packet.next(Math.min(this.#scope.context.listener.maxFrameBytes, MAX_FRAME_BYTES_BEFORE_LOGIN))) return;
    this.#state = "connecting";
    handleConnect(this.#scope, packet, now, (connected) => this.#open(connected));
  }

  #open({ sessionResumed, records }: Connected): void {
    this.#state = "open";
    if (sessionResumed) {
      const { incoming, outgoing, subscriptions } = readRecords(records);
      if (incoming.length > 0) this.#useInbound().restore(incoming);
      if (outgoing.size > 0) this.#useOutbound().restore(outgoing);
      this.#job = this.#useSubscriptions().restore(subscriptions);
    }
    // MQTT 5 §3.1.4: a client need not wait for CONNACK.
    if (sessionResumed || this.#packet.hasInput) this.#read(this.#scope.context.clock.now());
  }

  #handleControl(packet: PacketReader): void {
    const { version } = this.#scope.terms;
    checkFlags(packet, version);
    switch (packet.type) {
      case PacketType.puback:
        this.#useOutbound().onPuback(packet.packetId(), readAckReason(packet, version));
        break;
      case PacketType.pubrec:
        this.#useOutbound().onPubrec(packet.packetId(), readAckReason(packet, version));
        break;
      case PacketType.pubrel:
        this.#useInbound().onPubrel(this.#readPacketIdOnly(packet));
        break;
      case PacketType.pubcomp:
        this.#useOutbound().onPubcomp(this.#readPacketIdOnly(packet));
        break;
      case PacketType.subscribe:
        this.#job = this.#useSubscriptions().onSubscribe(readFilterList(packet, version));
        break;
      case PacketType.unsubscribe:
        this.#job = this.#useSubscriptions().onUnsubscribe(readFilterList(packet, version));
        break;
      case PacketType.pingreq:
        packet.expectEnd();
        this.#scope.pipe.write(PINGRESP);
        break;
      case PacketType.disconnect:
        this.#disconnect(packet);
        break;
      default:
        // Mosquitto lets a client answer a ping that nobody sent.
        if (packet.type === PacketType.pingresp && packet.isLenient) break;
        // MQTT 5 [MQTT-3.1.0-2] for a second CONNECT, and [MQTT-4.12.0-7] for AUTH.
        throw violation(`A client cannot send a packet of type ${packet.type} now`);
    }
  }

  #readPacketIdOnly(packet: PacketReader): number {
    const packetId = packet.packetId();
    readAckReason(packet, this.#scope.terms.version);
    return packetId;
  }

  #disconnect(packet: PacketReader): void {
    const scope = this.#scope;
    const { reasonCode = Reason.success, properties } = readDisconnect(packet, scope.terms.version);
    const expirySeconds = properties?.sessionExpiryInterval;
    // MQTT 5 §3.14.2.2.2.
    if (expirySeconds && !scope.terms.keepsSession) {
      throw violation("A session whose expiry interval was 0 in CONNECT cannot be given one in DISCONNECT");
    }
    this.#state = "disconnecting";
    this.#disconnectDeadline = scope.context.clock.after(DISCONNECT_DEADLINE_MS, () => this.#close());
    scope.setCongested("disconnecting", true);
    scope.submit({
      kind: "disconnect",
      ref: scope.expect(() => this.#close()),
      // MQTT 5 [MQTT-3.14.4-3].
      discardWill: reasonCode === Reason.success,
      keepSessionForMs: expirySeconds === undefined ? undefined : sessionExpiryMs(expirySeconds),
    });
  }

  #deliver(delivery: Deliver): void {
    const subscriptions = this.#useSubscriptions();
    const consumer = subscriptions.consumer(delivery.consumerId);
    // If the consumer is gone, its detach is on the way to the core and will take this delivery back.
    if (consumer !== undefined) this.#useOutbound().deliver(delivery, consumer, subscriptions.owesSuback);
  }

  #onReply(reply: Reply): void {
    if (this.#state === "closed") return;
    if (reply.ref === NO_REF) {
      if (reply.kind === "refused") this.#logDrop(reply.refusal);
    } else if (isRequestRef(reply.ref)) {
      this.#scope.onReply(reply);
    } else {
      this.#useInbound().onReply(reply);
    }
  }

  /** A PUBLISH at QoS 0 has no answer that could refuse it. */
  #logDrop({ message }: Refusal): void {
    const fields = { ...this.#scope.logFields, cause: message };
    this.#scope.context.log[this.#hasLoggedDrop ? "debug" : "warn"](fields, "An MQTT packet was dropped");
    this.#hasLoggedDrop = true;
  }

  #fail(problem: Problem, reason: Ending["reason"] = problem.refusal ?? "protocol-error"): void {
    const scope = this.#scope;
    if (this.#state === "closed") return;
    if (this.#state === "connecting") {
      refuseConnect(scope, problem);
    } else if (this.#state === "open" && scope.terms.version === 5) {
      // MQTT 5 §4.13. Earlier versions can only close.
      scope.send({ cmd: "disconnect", reasonCode: problem.reason }, problem.message);
    }
    const level = problem.reason === Reason.serverShuttingDown ? "debug" : "info";
    scope.context.log[level]({ ...scope.logFields, cause: problem.message }, "Closed an MQTT connection");
    this.#close({ reason, message: problem.message });
  }

  #close(ending?: Ending): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#disconnectDeadline?.cancel();
    this.#scope.core.close(ending);
    this.#scope.pipe.close();
  }

  #useInbound(): InboundPublishes {
    this.#inbound ??= new InboundPublishes(this.#scope);
    return this.#inbound;
  }

  #useOutbound(): OutboundPublishes {
    this.#outbound ??= new OutboundPublishes(this.#scope);
    return this.#outbound;
  }

  #useSubscriptions(): Subscriptions {
    this.#subscriptions ??= this.#createSubscriptions();
    return this.#subscriptions;
  }

  #createSubscriptions(): Subscriptions {
    return new Subscriptions(this.#scope, () => this.#outbound?.onSubacksSent());
  }
}
