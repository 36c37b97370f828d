import {
  type AdapterContext,
  type Client,
  type Connection,
  DISCONNECT_DEADLINE_MS,
  DISCONNECT_OVERDUE,
  type Event,
  NO_REF,
  type Peer,
  type Pipe,
  type PipeHandler,
  type Ref,
  RefusalError,
  type Timer,
  unreachable,
} from "@ferrymq/commands";
import { FrameDecoder, limitsAfterLogin, limitsBeforeLogin } from "./decoder.ts";
import { type Dialect, dialectOf } from "./dialect.ts";
import { errorFrame, type Failure } from "./error-frame.ts";
import type { Frame } from "./frame.ts";
import { connectedFrame, type Handshake, idleLimitMs, readHandshake, silenceLimitMs } from "./handshake.ts";
import { Header } from "./headers.ts";
import { Receipts } from "./receipts.ts";
import { Session } from "./session.ts";
import { LF, ProtocolError } from "./syntax.ts";

type State =
  | { readonly name: "new" }
  | { readonly name: "opening"; readonly handshake: Handshake }
  | { readonly name: "open"; readonly session: Session }
  /** Earlier frames are being decided. Then `finish` writes the last frame. */
  | { readonly name: "closing"; readonly finish: () => void; readonly deadlines: readonly Timer[] }
  | { readonly name: "closed" };

const LOGIN_REF = 1;
const CONNECT_REF = 2;
const DISCONNECT_REF = 3;
const HEART_BEAT = Buffer.of(LF);

/** How long an ERROR waits for the receipts of the good frames before it. */
const RECEIPTS_BEFORE_ERROR_MS = 5000;
/** Consumers are detached only after this long, so that a quick DISCONNECT returns all messages in order. */
const HOLD_WHILE_DISCONNECTING_MS = 1000;

/** The life of one STOMP connection, from CONNECT to its last frame. */
export class StompConnection implements PipeHandler, Client {
  readonly protocol = "stomp";
  readonly peer: Peer;
  readonly #pipe: Pipe;
  readonly #context: AdapterContext;
  readonly #connection: Connection;
  readonly #dialect: Dialect;
  readonly #decoder: FrameDecoder;
  readonly #receipts: Receipts;
  #state: State = { name: "new" };
  #isReading = false;
  #isThrottled = false;
  #hasPipeClosed = false;

  constructor(pipe: Pipe, context: AdapterContext) {
    this.peer = pipe.peer;
    this.#pipe = pipe;
    this.#context = context;
    this.#decoder = new FrameDecoder(limitsBeforeLogin(context.listener.maxFrameBytes));
    this.#dialect = dialectOf(context.listener);
    this.#receipts = new Receipts(pipe, this.#dialect);
    this.#connection = context.gateway.open(this);
  }

  onData(chunk: Buffer, now: number): void {
    if (this.#state.name === "closing" || this.#state.name === "closed") return;
    this.#decoder.feed(chunk);
    this.#readFrames(now);
    // What follows CONNECT waits for the login, even if the client has already hung up.
    if (this.#state.name === "opening") this.#pipe.pause();
  }

  onCongestion(congested: boolean): void {
    if (this.#state.name === "open") this.#connection.submit({ kind: "setCongested", congested });
  }

  onSilence(): void {
    const message = this.#state.name === "new" ? "No CONNECT frame came in time" : "The client's heart-beats stopped";
    this.#fail({ reason: "timed-out", message });
  }

  onIdle(): void {
    this.#pipe.write(HEART_BEAT);
  }

  /** What was read before the client left still counts, throttled or not. */
  onClose(): void {
    this.#hasPipeClosed = true;
    if (this.#state.name === "open") this.#readOn();
    this.#close();
  }

  onEvent(event: Event): void {
    switch (event.kind) {
      case "deliver":
        if (this.#state.name === "open") this.#state.session.consumers.get(event.consumerId)?.deliver(event);
        break;
      case "confirmed":
        this.#onConfirmed(event.ref);
        break;
      case "refused":
        // A repeated ACK that nothing waits on settles nothing, and does no harm.
        if (event.ref === NO_REF && event.refusal.reason === "unknown-delivery") break;
        this.#fail(event.refusal, this.#receipts.idOf(event.ref));
        break;
      case "endOfBrowse":
        if (this.#state.name === "open") this.#state.session.consumers.get(event.consumerId)?.endBrowse();
        break;
      case "throttle":
        this.#isThrottled = event.paused;
        if (event.paused) this.#pipe.pause();
        else this.#readSoon();
        break;
      // STOMP can tell a client that it has lost a subscription only by ERROR.
      case "consumerClosed":
      case "closed":
        this.#fail(event.refusal);
        break;
      case "drained":
        break;
      default:
        unreachable(event);
    }
  }

  #readFrames(now: number): void {
    this.#isReading = true;
    try {
      for (let state = this.#state; state.name === "open" || state.name === "new"; state = this.#state) {
        // A held send costs many times its frame, so the rest of the chunk waits as bytes.
        if (this.#isThrottled && !this.#hasPipeClosed) break;
        const frame = this.#decoder.next();
        if (frame === undefined) break;
        if (state.name === "new") this.#logIn(frame);
        else if (frame.command === "DISCONNECT") this.#disconnect(frame, state.session);
        else state.session.handle(frame, now);
      }
    } catch (error) {
      if (error instanceof ProtocolError) this.#rejectFrame({ reason: "protocol-error", message: error.message });
      else if (error instanceof RefusalError) this.#rejectFrame(error);
      else throw error;
    } finally {
      this.#isReading = false;
    }
  }

  #logIn(frame: Frame): void {
    if (frame.command !== "CONNECT" && frame.command !== "STOMP") {
      throw new ProtocolError(`The first frame must be CONNECT, not ${frame.command}`);
    }
    const handshake = readHandshake(frame, this.#context.listener);
    this.#state = { name: "opening", handshake };
    const { credentials, clientId } = handshake;
    this.#connection.submit({ kind: "login", ref: LOGIN_REF, credentials, clientId });
  }

  #onConfirmed(ref: Ref): void {
    const state = this.#state;
    if (state.name === "opening" && ref === LOGIN_REF) {
      const { clientId } = state.handshake;
      const takeOver = this.#context.listener.allowLinkStealing;
      this.#connection.submit({ kind: "connect", ref: CONNECT_REF, clientId, takeOver, orderedOutcomes: true });
    } else if (state.name === "opening") {
      this.#open(state.handshake);
    } else if (state.name === "closing" && ref === DISCONNECT_REF) {
      state.finish();
    } else {
      this.#receipts.confirmOldest();
    }
  }

  #open(handshake: Handshake): void {
    const { listener } = this.#context;
    const pipe = this.#pipe;
    const connection = this.#connection;
    const session = new Session({ connection, pipe, handshake, dialect: this.#dialect, receipts: this.#receipts });
    this.#state = { name: "open", session };
    this.#decoder.frame.version = handshake.version;
    this.#decoder.limits = limitsAfterLogin(listener.maxFrameBytes);
    this.#write(connectedFrame(handshake, connection.id, this.#context));
    pipe.setIdleLimits(silenceLimitMs(handshake, listener), idleLimitMs(handshake));
    if (!this.#isReading) this.#readSoon();
  }

  /** Not from within an event, where the core would queue the commands and a refusal could not stop the rest. */
  #readSoon(): void {
    this.#context.clock.defer(() => {
      this.#readOn();
      if (this.#state.name === "open" && !this.#isThrottled) this.#pipe.resume();
    });
  }

  #readOn(): void {
    const { clock, log } = this.#context;
    try {
      this.#readFrames(clock.now());
    } catch (error) {
      // No pipe is there to catch this.
      log.error({ err: error, address: this.peer.address }, "A STOMP connection failed");
      this.#fail({ reason: "internal-error", message: "The broker failed to handle a frame" });
    }
  }

  #disconnect(frame: Frame, { consumers }: Session): void {
    const receiptId = rawReceiptId(frame);
    const finish = (): void => {
      if (receiptId !== undefined) this.#receipts.write(receiptId);
      this.#close();
    };
    const { clock } = this.#context;
    this.#closeAfterEarlierFrames(finish, [
      // A held send may be waiting for the very room that this client's unacknowledged messages take.
      clock.after(HOLD_WHILE_DISCONNECTING_MS, () => consumers.detachAll()),
      clock.after(DISCONNECT_DEADLINE_MS, () => this.#fail(DISCONNECT_OVERDUE, receiptId)),
    ]);
  }

  #rejectFrame(failure: Failure): void {
    const receiptId = rawReceiptId(this.#decoder.frame);
    const finish = (): void => this.#fail(failure, receiptId);
    if (this.#state.name !== "open" || this.#receipts.pendingCount === 0) finish();
    else this.#closeAfterEarlierFrames(finish, [this.#context.clock.after(RECEIPTS_BEFORE_ERROR_MS, finish)]);
  }

  #closeAfterEarlierFrames(finish: () => void, deadlines: readonly Timer[]): void {
    this.#enter({ name: "closing", finish, deadlines });
    // A client that has shut its side of the socket still gets its last receipts.
    this.#pipe.pause();
    // A delivery from now on would never be written, and yet count as a failed one.
    this.#connection.submit({ kind: "setCongested", congested: true });
    this.#connection.submit({ kind: "disconnect", ref: DISCONNECT_REF });
  }

  /** STOMP 1.2, "ERROR": the server must close the connection after it. */
  #fail(failure: Failure, receiptId?: string): void {
    if (this.#state.name === "closed") return;
    const fields = { connectionId: this.#connection.id, address: this.peer.address, reason: failure.reason };
    const level = failure.reason === "unavailable" || this.#state.name === "new" ? "debug" : "info";
    this.#context.log[level]({ ...fields, cause: failure.message }, "Closing a STOMP connection with ERROR");
    // stompit's failover gives up for good on a server that answers CONNECT with ERROR, and this one will be back.
    const isAway = failure.reason === "unavailable" && ["new", "opening"].includes(this.#state.name);
    if (!isAway || failure.loginSource !== undefined)
      this.#write(errorFrame(failure, receiptId, this.#decoder.frame.version));
    this.#close(failure);
  }

  #write(unendedFrame: Buffer): void {
    this.#pipe.write(unendedFrame, Buffer.from(this.#dialect.frameEnd));
  }

  #close(failure?: Failure): void {
    if (this.#state.name === "closed") return;
    this.#enter({ name: "closed" });
    this.#connection.close(failure);
    this.#pipe.close();
  }

  #enter(next: State): void {
    const state = this.#state;
    this.#state = next;
    if (state.name === "open") state.session.consumers.closeAll();
    if (state.name === "closing") for (const deadline of state.deadlines) deadline.cancel();
  }
}

function rawReceiptId(frame: Frame): string | undefined {
  return frame.has(Header.receipt) ? frame.raw(Header.receipt) : undefined;
}
