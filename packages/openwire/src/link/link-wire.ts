import { type Clock, type Peer, type PipeHandler, type Refusal, RefusalError } from "@ferrymq/commands";
import { forJakarta, jmsException } from "../exceptions.ts";
import type { Terms } from "../negotiation.ts";
import type { FramePipe } from "../scope.ts";
import { WireError } from "../wire/bytes.ts";
import type { FrameDecoder } from "../wire/decoder.ts";
import { FrameEncoder, plainEncoder } from "../wire/encoder.ts";
import type { Draft, Throwable } from "../wire/schema.ts";
import type { Structure } from "../wire/structures.ts";

/** Command ids are Java ints. */
const COMMAND_IDS = 2 ** 31;

export type Command = Draft<Extract<Structure, { readonly responseRequired: boolean }>>;
export type OnAnswer = (exception: Throwable | undefined) => void;

export function describe({ className, message }: Throwable): string {
  return message || className || "no reason was given";
}

/** One OpenWire connection with an ActiveMQ, over which both ends send requests. Any fault ends it, with a cause. */
export class LinkWire implements PipeHandler {
  isClosed = false;
  onCommand: (command: Structure) => void = () => {};
  onCongested: (congested: boolean) => void = () => {};
  readonly decoder: FrameDecoder;
  readonly #pipe: FramePipe;
  readonly #clock: Clock;
  readonly #awaited = new Map<number, OnAnswer>();
  readonly #closeListeners = new Set<(cause: string) => void>();
  #encoder: FrameEncoder = plainEncoder;
  #maxFrameBytes = Infinity;
  #lastCommandId = 0;
  #isJakarta = false;
  #isPaused = false;

  constructor(pipe: FramePipe, clock: Clock, decoder: FrameDecoder) {
    this.#pipe = pipe;
    this.#clock = clock;
    this.decoder = decoder;
  }

  get peer(): Peer {
    return this.#pipe.peer;
  }

  useTerms(terms: Terms): void {
    this.decoder.format = terms;
    this.#encoder = new FrameEncoder(terms);
    this.#maxFrameBytes = terms.maxFrameBytes;
    this.#isJakarta = terms.isJakarta;
  }

  /** What ActiveMQ would refuse to read ends the connection. Many callers are timers and events, which cannot catch. */
  send(structure: Draft<Structure>): void {
    try {
      this.#write(structure);
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.#clock.defer(() => this.close(`A ${structure.kind} cannot be sent: ${error.message}`));
    }
  }

  /** As the peer's release of Java spells it. */
  exceptionFor(refusal: Refusal): Throwable {
    return this.#isJakarta ? forJakarta(jmsException(refusal)) : jmsException(refusal);
  }

  /** There is no answer if the connection ends first. Throws a `WireError` if ActiveMQ would refuse to read it. */
  request(command: Command, onAnswer: OnAnswer): void {
    this.#lastCommandId = (this.#lastCommandId + 1) % COMMAND_IDS;
    this.#write({ ...command, commandId: this.#lastCommandId, responseRequired: true });
    this.#awaited.set(this.#lastCommandId, onAnswer);
  }

  ask(command: Command): Promise<void> {
    const answer = new Promise<void>((resolve, reject) => {
      this.request(command, (exception) => (exception === undefined ? resolve() : reject(refusalBy(exception))));
    });
    return this.whileOpen(answer);
  }

  /** Rejects if the connection ends before the work does. */
  whileOpen<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const fail = (cause: string): void => reject(new RefusalError("unavailable", cause));
      if (this.isClosed) fail("The connection with ActiveMQ has ended");
      this.#closeListeners.add(fail);
      work.then(resolve, reject).finally(() => this.#closeListeners.delete(fail));
    });
  }

  /** The listener that was added last is called first. */
  whenClosed(listener: (cause: string) => void): void {
    this.#closeListeners.add(listener);
  }

  setPaused(paused: boolean): void {
    this.#isPaused = paused;
    if (paused) {
      this.#pipe.pause();
      return;
    }
    this.#clock.defer(() => {
      this.#read();
      if (!this.#isPaused) this.#pipe.resume();
    });
  }

  close(cause: string): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#pipe.close();
    for (const listener of [...this.#closeListeners].reverse()) listener(cause);
  }

  onData(chunk: Buffer): void {
    this.decoder.feed(chunk);
    this.#read();
  }

  onCongestion(congested: boolean): void {
    this.onCongested(congested);
  }

  onSilence(): void {
    this.close("ActiveMQ has been silent for too long");
  }

  onIdle(): void {
    this.send({ kind: "keepAliveInfo" });
  }

  onClose(): void {
    this.close("The connection was closed");
  }

  #write(structure: Draft<Structure>): void {
    this.#pipe.write(...this.#encoder.encode(structure, this.#maxFrameBytes));
  }

  #read(): void {
    try {
      while (!this.isClosed && !this.#isPaused) {
        const command = this.decoder.next();
        if (command === undefined) return;
        this.#handle(command);
      }
    } catch (error) {
      const { message } = error as Error;
      this.close(error instanceof WireError ? `The peer broke the OpenWire protocol: ${message}` : message);
    }
  }

  #handle(command: Structure): void {
    switch (command.kind) {
      case "response":
      case "exceptionResponse": {
        const onAnswer = this.#awaited.get(command.correlationId);
        this.#awaited.delete(command.correlationId);
        onAnswer?.(command.kind === "response" ? undefined : (command.exception ?? NO_REASON));
        break;
      }
      case "keepAliveInfo":
        if (command.responseRequired) this.onIdle();
        break;
      case "shutdownInfo":
        this.close("ActiveMQ has closed the link");
        break;
      case "connectionError":
        this.close(`ActiveMQ reported an error: ${describe(command.exception ?? NO_REASON)}`);
        break;
      default:
        this.onCommand(command);
    }
  }
}

const NO_REASON: Throwable = { className: null, message: null };

function refusalBy(exception: Throwable): RefusalError {
  const isInUse = exception.className?.endsWith("InvalidClientIDException");
  return new RefusalError(isInUse ? "client-id-in-use" : "unavailable", `ActiveMQ refused: ${describe(exception)}`);
}
