import {
  type Clock,
  type Command,
  type Confirmed,
  type Connection,
  type Ending,
  NO_REF,
  type Pipe,
  type Ref,
  type Refusal,
  type Refused,
  ReplyTable,
  type Result,
} from "@ferrymq/commands";
import { forJakarta, jmsException } from "./exceptions.ts";
import { FrameEncoder, plainEncoder } from "./wire/encoder.ts";
import type { Draft, Throwable, WireFormat } from "./wire/schema.ts";
import type { Structure } from "./wire/structures.ts";

/** The part of a client's command that says whether, and under which number, it wants an answer. */
export interface Request {
  readonly commandId: number;
  readonly responseRequired: boolean;
}

/** As much of a pipe as a connection uses. */
export interface FramePipe extends Pick<Pipe, "peer" | "write" | "pause" | "resume" | "setIdleLimits" | "close"> {
  /** A transport with an encoding of its own is given commands in place of frames. */
  writeCommand?(command: Draft<Structure>): void;
}

export type OnOutcome = (refusal: Refusal | undefined, result?: Result) => void;

/** What the parts of one connection share: the way to the client, and the way to the core. */
export class Scope {
  /** The client reconnects by itself, and repeats what was not answered. */
  faultTolerant = false;
  isJakarta = false;
  readonly clock: Clock;
  readonly #pipe: FramePipe;
  readonly #hangUp: () => void;
  readonly #awaited = new ReplyTable<OnOutcome>();
  #core: Connection | undefined;
  #encoder = plainEncoder;
  #maxFrameBytes = Infinity;

  constructor(pipe: FramePipe, clock: Clock, hangUp: () => void) {
    this.clock = clock;
    this.#pipe = pipe;
    this.#hangUp = hangUp;
  }

  useFormat(format: WireFormat, maxFrameBytes: number): void {
    this.#encoder = new FrameEncoder(format);
    this.#maxFrameBytes = maxFrameBytes;
  }

  attachCore(core: Connection): void {
    this.#core = core;
  }

  closeCore(ending?: Ending): void {
    this.#core?.close(ending);
    this.#awaited.takeAll();
  }

  write(structure: Draft<Structure>): void {
    this.writeWithinLimit(structure, Infinity);
  }

  /** Throws a `WireError`, having written nothing, if the client would refuse to read it. */
  writeWithinLimit(structure: Draft<Structure>, maxFrameBytes = this.#maxFrameBytes): void {
    if (this.#pipe.writeCommand !== undefined) this.#pipe.writeCommand(structure);
    else this.#pipe.write(...this.#encoder.encode(structure, maxFrameBytes));
  }

  submit(command: Command): void {
    this.#core?.submit(command);
  }

  /** A ref for a command that is about to be submitted. */
  expect(onOutcome: OnOutcome): Ref {
    return this.#awaited.add(onOutcome);
  }

  /** A ref whose outcome is the answer to this request. */
  answering(request: Request): Ref {
    return this.expect((refusal) => this.answer(request, refusal));
  }

  onOutcome(event: Confirmed | Refused): void {
    if (event.ref === NO_REF) {
      // An acknowledgement of what was purged meanwhile needs no comment.
      if (event.kind === "refused" && event.refusal.reason !== "unknown-delivery") this.report(event.refusal);
      return;
    }
    const onOutcome = this.#awaited.take(event.ref);
    if (event.kind === "confirmed") onOutcome?.(undefined, event.result);
    else onOutcome?.(event.refusal);
  }

  /** A refusal reaches the client even if it asked for no answer. */
  answer(request: Request, refusal?: Refusal, toException = jmsException): void {
    if (refusal?.reason === "unavailable" && this.faultTolerant) {
      // Left unanswered, it is tried again on the next connection.
      this.#hangUp();
    } else if (!request.responseRequired) {
      if (refusal !== undefined) this.report(refusal);
    } else if (refusal === undefined) {
      this.write({ kind: "response", correlationId: request.commandId });
    } else {
      this.write({
        kind: "exceptionResponse",
        correlationId: request.commandId,
        exception: this.#spelt(toException(refusal)),
      });
    }
  }

  /** Tells the client's `ExceptionListener`. */
  report(refusal: Refusal): void {
    this.write({ kind: "connectionError", exception: this.#spelt(jmsException(refusal)) });
  }

  #spelt(exception: Throwable): Throwable {
    return this.isJakarta ? forJakarta(exception) : exception;
  }
}
