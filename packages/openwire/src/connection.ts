import {
  type AdapterContext,
  type Client,
  DISCONNECT_DEADLINE_MS,
  DISCONNECT_OVERDUE,
  type Ending,
  type Event,
  MAX_FRAME_BYTES_BEFORE_LOGIN,
  type Peer,
  type PipeHandler,
  type Refusal,
  type Timer,
} from "@ferrymq/commands";
import { brokerStateOf } from "./broker-state.ts";
import { CommandRouter } from "./command-router.ts";
import { watchForSilence } from "./inactivity.ts";
import { Login } from "./login.ts";
import { agree, preferredTerms, type Terms, wireFormatInfo } from "./negotiation.ts";
import type { OpenWireOptions } from "./options.ts";
import { type FramePipe, Scope } from "./scope.ts";
import { WireError } from "./wire/bytes.ts";
import { FrameDecoder } from "./wire/decoder.ts";
import type { Structure, Wire } from "./wire/structures.ts";

/** The Java client logs in only when its connection is first used, so it gets longer than other clients. */
export const LOGIN_DEADLINE_MS = 5 * 60_000;
/** A failover client reconnects as soon as it is cut off, so a refused one is kept waiting this long. */
export const REFUSAL_LINGER_MS = 1000;
/** In all frames together, since each may leave something in the cache. */
const MAX_BYTES_BEFORE_LOGIN = 2 * MAX_FRAME_BYTES_BEFORE_LOGIN;

/**
 * negotiating: waiting for the client's WireFormatInfo.
 * anonymous: waiting for its ConnectionInfo.
 * waiting: the core is deciding on a login or a logout, and input is left unread.
 * open: logged in.
 * logged-out: the client hangs up next, or it is an application server's pool and logs in again, however much later.
 * handed-over: the client is another broker, and a link has taken over.
 * refused: nothing that the client says matters any more.
 */
type State = "negotiating" | "anonymous" | "waiting" | "open" | "logged-out" | "handed-over" | "refused" | "closed";

const LOGGED_OUT: Refusal = { reason: "invalid-command", message: "The connection has been closed" };

/** One client's connection: which state it is in, when it is read, and how it ends. */
export class OpenWireConnection implements PipeHandler, Client {
  readonly protocol = "openwire";
  readonly peer: Peer;
  readonly #pipe: FramePipe;
  readonly #context: AdapterContext;
  readonly #options: OpenWireOptions;
  readonly #scope: Scope;
  readonly #decoder: FrameDecoder;
  #onDatagramLogin: (() => void) | undefined;
  #router: CommandRouter;
  #state: State;
  #login: Login | undefined;
  #terms: Terms | undefined;
  /** Has the pipe, once the client has turned out to be another broker. */
  #successor: PipeHandler | undefined;
  #deadline: Timer | undefined;
  #initialDelay: Timer | undefined;
  #throttled = false;
  #congested = false;
  #paused = false;
  #reading = false;

  /** `onDatagramLogin` is given over UDP, where nothing is negotiated and the datagram transport watches for silence. */
  constructor(pipe: FramePipe, context: AdapterContext, options: OpenWireOptions, onDatagramLogin?: () => void) {
    this.peer = pipe.peer;
    this.#pipe = pipe;
    this.#context = context;
    this.#options = options;
    this.#onDatagramLogin = onDatagramLogin;
    this.#scope = new Scope(pipe, context.clock, () => this.#close());
    this.#router = this.#newRouter();
    this.#decoder = new FrameDecoder(Math.min(MAX_FRAME_BYTES_BEFORE_LOGIN, context.listener.maxFrameBytes));
    this.#state = onDatagramLogin === undefined ? "negotiating" : "anonymous";
    if (options.greetsFirst) this.#greet();
  }

  onData(chunk: Buffer, now = 0): void {
    this.#successor?.onData(chunk, now);
    if (this.#state === "handed-over" || this.#state === "refused" || this.#state === "closed") return;
    this.#decoder.feed(chunk);
    this.#read();
  }

  onCongestion(congested: boolean): void {
    this.#congested = congested;
    this.#successor?.onCongestion(congested);
    if (this.#login?.isAdmitted) this.#scope.submit({ kind: "setCongested", congested });
  }

  onSilence(): void {
    this.#successor?.onSilence();
    const message = "The client has been silent for too long";
    this.#log(message);
    this.#close({ reason: "timed-out", message });
  }

  onIdle(): void {
    this.#scope.write({ kind: "keepAliveInfo" });
  }

  onClose(): void {
    this.#successor?.onClose();
    this.#close();
  }

  onEvent(event: Event): void {
    switch (event.kind) {
      case "confirmed":
      case "refused":
        this.#scope.onOutcome(event);
        break;
      case "throttle":
        this.#throttled = event.paused;
        this.#updatePause();
        break;
      case "closed":
        // A broker that stops is no error to a failover client: it just goes to the next one.
        if (event.refusal.reason === "unavailable") this.#scope.write({ kind: "shutdownInfo" });
        else this.#scope.report(event.refusal);
        this.#close();
        break;
      default:
        this.#router.onConsumerEvent(event);
    }
  }

  /** Ends the connection of a client that broke the protocol or a limit, and tells it why. */
  fail(message: string): void {
    this.#log(message);
    if (this.#state !== "negotiating") this.#scope.report({ reason: "invalid-command", message });
    this.#close({ reason: "protocol-error", message });
  }

  get #wantsInput(): boolean {
    const state = this.#state;
    if (state === "open") return !this.#throttled;
    return state === "negotiating" || state === "anonymous" || state === "logged-out";
  }

  #read(): void {
    if (this.#reading) return;
    this.#reading = true;
    try {
      while (this.#wantsInput) {
        const command = this.#decoder.next();
        if (command === undefined) break;
        this.#handle(command);
      }
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.fail(error.message);
    } finally {
      this.#reading = false;
    }
  }

  #enter(state: State): void {
    if (this.#state === "closed") return;
    this.#state = state;
    this.#updatePause();
  }

  #updatePause(): void {
    const paused = this.#state === "waiting" || (this.#state === "open" && this.#throttled);
    if (paused === this.#paused) return;
    this.#paused = paused;
    if (paused) {
      this.#pipe.pause();
      return;
    }
    // Within an event the core only queues commands, and so could not throttle what is waiting to be read.
    this.#context.clock.defer(() => {
      if (this.#paused) return;
      try {
        this.#read();
        if (!this.#paused) this.#pipe.resume();
      } catch (error) {
        // No pipe is there to catch this.
        this.#context.log.error({ err: error, address: this.peer.address }, "An OpenWire connection failed");
        this.#close();
      }
    });
  }

  #handle(command: Structure): void {
    if (this.#login === undefined && this.#decoder.bytesRead > MAX_BYTES_BEFORE_LOGIN) {
      throw new WireError(`A client may send at most ${MAX_BYTES_BEFORE_LOGIN} bytes before the login`);
    }
    if (this.#state === "negotiating") {
      if (command.kind !== "wireFormatInfo") throw new WireError("This is not OpenWire");
      this.#negotiate(command);
    } else if (command.kind === "keepAliveInfo") {
      if (command.responseRequired) this.#scope.write({ kind: "keepAliveInfo", commandId: command.commandId });
    } else if (command.kind === "connectionControl") {
      // A failover client opens with this when it reconnects, and repeats what it says in its ConnectionInfo.
      this.#scope.answer(command);
    } else if (command.kind === "shutdownInfo") {
      this.#close();
    } else if (command.kind === "brokerInfo") {
      this.#handOver(command);
    } else if (this.#state === "anonymous") {
      if (command.kind !== "connectionInfo") throw new WireError(`A ${command.kind} came before the login`);
      this.#logIn(command);
    } else if (this.#state === "logged-out") {
      if (command.kind === "connectionInfo") this.#logIn(command);
      // The client's other threads may not have heard of the logout yet.
      else if ("responseRequired" in command && command.responseRequired) this.#scope.answer(command, LOGGED_OUT);
    } else if (command.kind === "connectionInfo" && command.connectionId?.value === this.#login?.connectionId) {
      this.#scope.answer(command);
    } else if (command.kind === "removeInfo" && command.objectId?.kind === "connectionId") {
      this.#logOut(command);
    } else {
      this.#router.handle(command);
    }
  }

  #greet(): void {
    this.#scope.write(wireFormatInfo(preferredTerms(this.#context), this.#context.productVersion));
  }

  #negotiate(theirs: Wire<"wireFormatInfo">): void {
    if (!this.#options.greetsFirst) this.#greet();
    const terms = agree(preferredTerms(this.#context), theirs);
    this.#terms = terms;
    this.#decoder.format = terms;
    this.#scope.useFormat(terms, terms.maxFrameBytes);
    this.#scope.isJakarta = terms.isJakarta;
    this.#enter("anonymous");
    this.#introduceBroker();
    this.#initialDelay = watchForSilence(this.#pipe, this.#context.clock, terms, () => this.onIdle());
    this.#deadline = this.#context.clock.after(LOGIN_DEADLINE_MS, () => {
      this.fail(`The connection was not used within ${LOGIN_DEADLINE_MS / 1000} seconds of being opened`);
    });
  }

  #introduceBroker(): void {
    const { gateway, listener } = this.#context;
    this.#scope.write({
      kind: "brokerInfo",
      brokerId: { kind: "brokerId", value: gateway.brokerId },
      brokerUrl: listener.url,
      brokerName: gateway.brokerName,
      peers: [],
    });
  }

  #handOver(info: Wire<"brokerInfo">): void {
    const [{ acceptBridge }, terms] = [this.#options, this.#terms];
    if (this.#state !== "anonymous" || acceptBridge === undefined || terms === undefined) {
      throw new WireError("No network bridge from ActiveMQ can start here");
    }
    const { maxFrameBytes } = this.#context.listener;
    this.#deadline?.cancel();
    this.#enter("handed-over");
    this.#successor = acceptBridge({ info, pipe: this.#pipe, decoder: this.#decoder, terms, maxFrameBytes });
  }

  #logIn(info: Wire<"connectionInfo">): void {
    this.#login = new Login(this.#scope, this.#context, this.#options, {
      info,
      client: this,
      admitted: () => this.#open(info),
      refused: (refusal) => this.#refuse(info, refusal),
    });
    this.#scope.faultTolerant = info.faultTolerant;
    this.#enter("waiting");
    this.#login.start();
  }

  #open(info: Wire<"connectionInfo">): void {
    this.#deadline?.cancel();
    this.#decoder.maxFrameBytes = this.#context.listener.maxFrameBytes;
    if (this.#onDatagramLogin !== undefined) {
      this.#onDatagramLogin();
      this.#onDatagramLogin = undefined;
      this.#introduceBroker();
    }
    this.#scope.answer(info);
    if (this.#congested) this.onCongestion(true);
    this.#enter("open");
  }

  #refuse(info: Wire<"connectionInfo">, refusal: Refusal): void {
    this.#scope.answer(info, refusal);
    if (this.#state === "closed") return;
    this.#release();
    this.#enter("refused");
    this.#deadline = this.#context.clock.after(REFUSAL_LINGER_MS, () => this.#close());
  }

  #logOut(info: Wire<"removeInfo">): void {
    this.#enter("waiting");
    this.#router.closeMembers("connection", info.lastDeliveredSequence);
    const finish = (refusal: Refusal | undefined): void => {
      this.#scope.answer(info, refusal);
      this.#release();
      this.#router = this.#newRouter();
      this.#throttled = false;
      this.#enter("logged-out");
    };
    this.#deadline = this.#context.clock.after(DISCONNECT_DEADLINE_MS, () => finish(DISCONNECT_OVERDUE));
    this.#scope.submit({ kind: "disconnect", ref: this.#scope.expect(finish) });
  }

  #newRouter(): CommandRouter {
    return new CommandRouter(this.#scope, brokerStateOf(this.#context.gateway).globalTransactions);
  }

  #close(ending?: Ending): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#release(ending);
    this.#initialDelay?.cancel();
    this.#pipe.close();
  }

  #release(ending?: Ending): void {
    this.#deadline?.cancel();
    this.#login?.end();
    this.#scope.closeCore(ending);
    this.#router.end();
  }

  #log(reason: string): void {
    const { address, port } = this.peer;
    this.#context.log.info({ address, port, reason }, "Closing an OpenWire connection");
  }
}
