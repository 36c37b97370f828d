import {
  type AdapterContext,
  type Credentials,
  DISCONNECT_DEADLINE_MS,
  DISCONNECT_OVERDUE,
  type Ending,
  type Pipe,
  type PipeHandler,
  type Refusal,
  type Timer,
} from "@ferrymq/commands";
import frames from "rhea/lib/frames.js";
import { type ConnectionEvents, CoreClient } from "./core-client.ts";
import { AmqpError, errorFor, peerError } from "./errors.ts";
import { FRAME_BYTES_BEFORE_OPEN, limitsOf, MAX_CHANNEL, MIN_FRAME_BYTES, MIN_PEER_IDLE_TIMEOUT_MS } from "./limits.ts";
import { SaslServer } from "./sasl.ts";
import type { Scope } from "./scope.ts";
import { Session } from "./session.ts";
import { AMQP_HEADER, type Frame, FrameReader, FrameType, framingError, SASL_HEADER } from "./wire/frame-reader.ts";
import { FrameWriter } from "./wire/frame-writer.ts";
import { type Begin, type Open, type Performative, readPerformative } from "./wire/performatives.ts";

const CAPABILITIES = ["ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS", "sole-connection-for-container"];

const OLDER_PROTOCOL =
  "Refused a client that speaks AMQP 0-9-1 or earlier, as RabbitMQ's clients do. This port speaks AMQP 1.0, a different protocol";

/** AMQP 1.0 §2.4.6, with the SASL layer of §5.3 in front. */
type Phase =
  | "first-header"
  | "sasl"
  | "logging-in"
  | "second-header"
  | "expecting-open"
  | "connecting"
  | "open"
  | "closing"
  | "closed";

/** The next step is the core's, and the pipe is not read. */
const WAITING_PHASES: readonly Phase[] = ["logging-in", "connecting", "closing"];

export class AmqpConnection implements PipeHandler, ConnectionEvents {
  readonly #pipe: Pipe;
  readonly #context: AdapterContext;
  readonly #reader = new FrameReader();
  readonly #scope: Scope;
  readonly #sessions = new Map<number, Session>();
  #phase: Phase = "first-header";
  #sasl: SaslServer | undefined;
  #isThrottled = false;
  #hasPipeClosed = false;
  #closeDeadline: Timer | undefined;

  constructor(pipe: Pipe, context: AdapterContext) {
    this.#pipe = pipe;
    this.#context = context;
    this.#scope = {
      core: new CoreClient(context.gateway, pipe.peer, this),
      writer: new FrameWriter(pipe, (error) => this.#fail(error)),
      clock: context.clock,
      limits: limitsOf(context.listener),
      transactions: new Map(),
      linkCount: 0,
      unfinishedBytes: 0,
    };
  }

  onData(chunk: Buffer, now: number): void {
    if (this.#phase === "closing" || this.#phase === "closed") return;
    this.#reader.feed(chunk);
    this.#read(now);
  }

  onCongestion(congested: boolean): void {
    if (this.#phase === "open") this.#scope.core.submit({ kind: "setCongested", congested });
  }

  /** §2.4.5. */
  onSilence(): void {
    this.#fail(new AmqpError("amqp:resource-limit-exceeded", "The idle timeout expired"), "timed-out");
  }

  onIdle(): void {
    this.#scope.writer.heartBeat();
  }

  /** What was read before the client left still counts, throttled or not. */
  onClose(): void {
    this.#hasPipeClosed = true;
    if (this.#phase === "open") this.#readOn();
    this.#phase = "closed";
    this.#closeDeadline?.cancel();
    this.#scope.core.close();
  }

  onThrottle(paused: boolean): void {
    this.#isThrottled = paused;
    if (paused) this.#updatePause();
    else this.#resume(this.#phase);
  }

  onClosedByBroker(refusal: Refusal): void {
    this.#fail(errorFor(refusal));
  }

  #read(now: number): void {
    try {
      while (this.#readNext(now));
    } catch (caught) {
      this.#fail(peerError(caught));
    }
    this.#reader.release();
  }

  /** Returns whether there may be more to read. */
  #readNext(now: number): boolean {
    const phase = this.#phase;
    if (phase === "first-header" || phase === "second-header") return this.#readHeader();
    if (phase !== "open" && phase !== "sasl" && phase !== "expecting-open") return false;
    // A held send costs many times its frame, so the rest of the chunk waits as bytes.
    if (this.#isThrottled && !this.#hasPipeClosed) return false;
    const { frameBytes } = this.#scope.limits;
    const frame = this.#reader.nextFrame(phase === "open" ? frameBytes : FRAME_BYTES_BEFORE_OPEN);
    if (frame === undefined) return false;
    if (frame.type !== (phase === "sasl" ? FrameType.sasl : FrameType.amqp)) {
      throw framingError(`A frame of type ${frame.type} is not allowed here`);
    }
    if (phase === "sasl") this.#onSaslFrame(frame);
    else if (!frame.body.done) this.#onPerformative(frame.channel, readPerformative(frame.body), now);
    return true;
  }

  #readHeader(): boolean {
    const header = this.#reader.nextHeader();
    if (header === undefined) return false;
    const { writer } = this.#scope;
    const isFirst = this.#phase === "first-header";
    if (header === "amqp") {
      writer.header(AMQP_HEADER);
      this.#phase = "expecting-open";
    } else if (header === "sasl" && isFirst) {
      writer.header(SASL_HEADER);
      this.#sasl = new SaslServer(writer, this.#pipe.peer);
      this.#sasl.offerMechanisms();
      this.#phase = "sasl";
    } else {
      if (header === "older") this.#context.log.warn({ peer: this.#pipe.peer.address }, OLDER_PROTOCOL);
      // §2.2: answer with a header that is supported, and hang up.
      writer.header(isFirst ? SASL_HEADER : AMQP_HEADER);
      this.#fail(framingError("The protocol header is not that of AMQP 1.0"));
    }
    return true;
  }

  #onSaslFrame(frame: Frame): void {
    const credentials = this.#sasl?.read(frame.body) ?? "invalid";
    if (credentials === "challenged") return;
    if (credentials === "invalid") throw new AmqpError("amqp:unauthorized-access", "The SASL exchange is not valid");
    this.#waitForCore("logging-in");
    this.#logIn(credentials, () => {
      this.#sasl?.succeed();
      this.#resume("second-header");
    });
  }

  #logIn(credentials: Credentials, onLoggedIn: () => void): void {
    const { core } = this.#scope;
    const ref = core.expect({ confirmed: onLoggedIn, refused: (refusal) => this.#fail(errorFor(refusal)) });
    core.submit({ kind: "login", ref, credentials });
  }

  #waitForCore(phase: Phase): void {
    this.#phase = phase;
    this.#updatePause();
  }

  #updatePause(): void {
    if (this.#isThrottled || WAITING_PHASES.includes(this.#phase)) this.#pipe.pause();
    else this.#pipe.resume();
  }

  /** Frames are never read from within an event, where the core would put off the commands that they lead to. */
  #resume(phase: Phase): void {
    if (this.#phase === "closed") return;
    this.#phase = phase;
    this.#context.clock.defer(() => {
      this.#readOn();
      this.#updatePause();
    });
  }

  #readOn(): void {
    const { clock, log } = this.#context;
    try {
      this.#read(clock.now());
    } catch (error) {
      log.error({ err: error, peer: this.#pipe.peer.address }, "An AMQP connection failed");
      this.#fail(new AmqpError("amqp:internal-error", "The broker failed to handle a frame"));
    }
  }

  #onPerformative(channel: number, performative: Performative, now: number): void {
    // §2.4.1: open is the first frame, and comes once.
    if ((performative.kind === "open") !== (this.#phase === "expecting-open")) {
      throw new AmqpError("amqp:illegal-state", `A frame came out of turn: ${performative.kind}`);
    }
    switch (performative.kind) {
      case "open":
        this.#onOpen(performative);
        break;
      case "close":
        this.#onPeerClose();
        break;
      case "begin":
        this.#onBegin(channel, performative);
        break;
      case "end":
        this.#session(channel).end();
        this.#sessions.delete(channel);
        break;
      default:
        this.#session(channel).onFrame(performative, now);
    }
  }

  #onOpen(open: Open): void {
    const { core, writer, limits } = this.#scope;
    if (open.maxFrameSize < MIN_FRAME_BYTES) {
      throw new AmqpError("amqp:invalid-field", `max-frame-size must be at least ${MIN_FRAME_BYTES}`);
    }
    if (open.idleTimeoutMs !== 0 && open.idleTimeoutMs < MIN_PEER_IDLE_TIMEOUT_MS) {
      throw new AmqpError("amqp:invalid-field", `idle-time-out must be at least ${MIN_PEER_IDLE_TIMEOUT_MS} ms`);
    }
    const confirmed = (): void => {
      writer.maxFrameBytes = Math.min(open.maxFrameSize, limits.frameBytes);
      this.#writeOpen({});
      this.#pipe.setIdleLimits(limits.idleTimeoutMs, Math.floor(open.idleTimeoutMs / 2));
      this.#resume("open");
    };
    const connect = (): void => {
      const ref = core.expect({ confirmed, refused: (refusal) => this.#fail(errorFor(refusal)) });
      const takeOver = this.#context.listener.allowLinkStealing;
      core.submit({ kind: "connect", ref, clientId: open.containerId || undefined, takeOver });
    };
    this.#waitForCore("connecting");
    if (this.#sasl === undefined) this.#logIn({}, connect);
    else connect();
  }

  #writeOpen(moreProperties: Record<string, unknown>): void {
    const { gateway, productVersion } = this.#context;
    const { writer, limits } = this.#scope;
    const open = frames.open({
      container_id: gateway.brokerName,
      max_frame_size: limits.frameBytes,
      channel_max: MAX_CHANNEL,
      // §2.4.5: half of the real threshold.
      idle_time_out: Math.ceil(limits.idleTimeoutMs / 2) || undefined,
      offered_capabilities: CAPABILITIES,
      properties: {
        "queue-prefix": "queue://",
        "topic-prefix": "topic://",
        product: "FerryMQ",
        version: productVersion,
        platform: "Node.js",
        ...moreProperties,
      },
    });
    writer.frame(0, open);
  }

  #onBegin(channel: number, begin: Begin): void {
    if (channel > MAX_CHANNEL) throw framingError(`The highest channel is ${MAX_CHANNEL}`);
    if (this.#sessions.has(channel) || begin.remoteChannel !== undefined) {
      throw new AmqpError("amqp:illegal-state", `A session cannot begin on channel ${channel}`);
    }
    this.#sessions.set(channel, new Session(this.#scope, channel, begin));
  }

  #session(channel: number): Session {
    const session = this.#sessions.get(channel);
    if (session === undefined) throw new AmqpError("amqp:illegal-state", `Channel ${channel} has no session`);
    return session;
  }

  /** §2.4.3. The answer waits until everything that the peer sent is decided and durable. */
  #onPeerClose(): void {
    const { core, clock } = this.#scope;
    this.#waitForCore("closing");
    // A paused pipe does not report a hang-up, so a peer that gave up waiting would keep its container id.
    this.#closeDeadline = clock.after(DISCONNECT_DEADLINE_MS, () => this.#fail(errorFor(DISCONNECT_OVERDUE)));
    for (const session of this.#sessions.values()) session.output.closeWindow();
    for (const session of this.#sessions.values()) session.abandonLinks();
    core.afterRequests(() => {
      const ref = core.refFor((refusal) => this.#close(refusal && errorFor(refusal)));
      core.submit({ kind: "disconnect", ref });
    });
  }

  #fail(error: AmqpError, reason: Ending["reason"] = "protocol-error"): void {
    if (this.#phase === "closed") return;
    const fields = { peer: this.#pipe.peer.address, condition: error.condition, reason: error.message };
    this.#context.log.debug(fields, "Closing an AMQP connection");
    this.#close(error, { reason, message: error.message });
  }

  #close(error: AmqpError | undefined, ending?: Ending): void {
    const phase = this.#phase;
    const { core, writer } = this.#scope;
    this.#phase = "closed";
    if (phase === "sasl" || phase === "logging-in") this.#sasl?.fail(error);
    const isRefusal = phase === "expecting-open" || phase === "connecting";
    // §2.4.1: even a refusal starts with an open. This property tells Qpid JMS to wait for the close and its error.
    if (isRefusal) this.#writeOpen({ "amqp:connection-establishment-failed": true });
    if (isRefusal || phase === "open" || phase === "closing") {
      for (const session of this.#sessions.values()) session.output.flush();
      writer.frame(0, frames.close({}), error);
    }
    this.#pipe.close();
    core.close(ending);
  }
}
