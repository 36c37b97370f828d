import {
  Fifo,
  MAX_FRAME_BYTES_BEFORE_LOGIN,
  NO_BYTES,
  type Peer,
  type Pipe,
  type PipeHandler,
} from "@ferrymq/commands";
import type { Scheduler } from "../jobs.ts";
import { FrameReader, FrameWriter } from "../wire/codec.ts";
import { type EncodedFrame, type Frame, MAGIC } from "../wire/frames.ts";

/** Above the largest message that a listener can be set to take, and the largest advertisement, which a peer may send whole. */
const MAX_FRAME_BYTES = 2 ** 31 - 1;
/** Several times the batches and receipts that a link can have on their way. */
export const MAX_HELD_FRAMES = 1_000_000;
const FIRST_BYTES_KEPT = 16;
const PING_AFTER_MS = 3000;
const SILENCE_LIMIT_MS = 15_000;

/** Whoever is in charge of a connection: first a handshake, then a link. */
export interface FrameHandler {
  onFrame(frame: Frame): void;
  onClosed(cause: string): void;
}

/** Makes frames a step at a time. A step that has no frame yet gives undefined. */
export type FrameSource = Iterator<Frame | EncodedFrame | undefined>;

/** A pipe that carries frames. Anything that goes wrong with it ends it, with a cause, and nothing else. */
export class FramedConnection implements PipeHandler {
  handler: FrameHandler | undefined;
  isClosed = false;
  isCongested = false;
  /** The first that the peer sent, which may tell what it is if it is no FerryMQ. */
  firstBytes: Buffer = NO_BYTES;
  readonly #pipe: Pipe;
  readonly #writer: FrameWriter;
  readonly #reader: FrameReader;
  readonly #scheduler: Scheduler;
  /**
   * What waits for congestion to end. A pipe stops reading once its output has grown far past that point, and if both
   * ends of a busy link did so, neither would ever go on.
   */
  readonly #held = new Fifo<Frame | FrameSource>();
  #isWriteDue = false;
  #isPaused = false;
  #isAdmitted = false;
  /** A frame has been dropped. The link is closed later, because `send` may be called in the middle of the core's work. */
  #isOverwhelmed = false;

  constructor(pipe: Pipe, ownId: string, side: "dialling" | "accepting", scheduler: Scheduler) {
    this.#pipe = pipe;
    this.#writer = new FrameWriter(pipe, ownId);
    this.#reader = new FrameReader(side === "accepting" ? MAGIC : NO_BYTES, MAX_FRAME_BYTES_BEFORE_LOGIN);
    this.#scheduler = scheduler;
    if (side === "accepting") return;
    pipe.setIdleLimits(SILENCE_LIMIT_MS, 0);
    pipe.write(MAGIC);
  }

  get peer(): Peer {
    return this.#pipe.peer;
  }

  admit(peerId: string): void {
    this.#isAdmitted = true;
    this.#reader.admit(peerId, MAX_FRAME_BYTES);
    this.#pipe.setIdleLimits(SILENCE_LIMIT_MS, PING_AFTER_MS);
  }

  /** Frames leave in the order in which they are given. A source takes one step in each slice of time. */
  send(output: Frame | FrameSource): void {
    if (this.isClosed) return;
    if (this.#held.length < MAX_HELD_FRAMES) this.#held.push(output);
    else this.#isOverwhelmed = true;
    this.#writeHeld();
  }

  /** Passes on no more frames until `resume`. */
  pause(): void {
    this.#isPaused = true;
    this.#pipe.pause();
  }

  resume(): void {
    this.#isPaused = false;
    this.#readFrames();
    if (!this.#isPaused) this.#pipe.resume();
  }

  close(cause: string): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#pipe.close();
    this.handler?.onClosed(cause);
  }

  onData(chunk: Buffer): void {
    if (this.firstBytes.length < FIRST_BYTES_KEPT) {
      this.firstBytes = Buffer.concat([this.firstBytes, chunk.subarray(0, FIRST_BYTES_KEPT)]);
    }
    this.#closeIfOverwhelmed();
    this.#reader.feed(chunk);
    this.#readFrames();
  }

  /** For a fault that was found in what the peer sent. */
  fail({ message }: Error): void {
    const hint = this.#isAdmitted ? "" : " (is the peer a tcp:// or ssl:// listener of FerryMQ or ActiveMQ?)";
    this.close(`The peer broke the link protocol${hint}: ${message}`);
  }

  onCongestion(congested: boolean): void {
    this.isCongested = congested;
    if (congested) return;
    this.#closeIfOverwhelmed();
    this.#writeHeld();
  }

  onSilence(): void {
    this.close(
      this.#isAdmitted
        ? `The peer was silent for ${SILENCE_LIMIT_MS} ms`
        : "The peer did not finish the handshake in time",
    );
  }

  onIdle(): void {
    if (!this.isCongested) this.#writer.write({ type: "ping" });
  }

  onClose(): void {
    this.close("The connection was closed");
  }

  #closeIfOverwhelmed(): void {
    if (this.#isOverwhelmed) this.close(`The peer has left over ${MAX_HELD_FRAMES} frames unread`);
  }

  #readFrames(): void {
    try {
      while (!this.isClosed && !this.#isPaused) {
        const frame = this.#reader.next();
        if (frame === undefined) return;
        if (frame.type !== "ping" || !this.#isAdmitted) this.handler?.onFrame(frame);
      }
    } catch (error) {
      this.fail(error as Error);
    }
  }

  #writeHeld(): void {
    while (!this.isCongested && !this.isClosed && !this.#isWriteDue) {
      const output = this.#held.at(0);
      if (output === undefined) return;
      if ("type" in output) this.#writer.write(this.#held.shift() as Frame);
      else this.#takeStep(output);
    }
  }

  #takeStep(source: FrameSource): void {
    const { done, value } = source.next();
    if (done) {
      this.#held.shift();
      return;
    }
    this.#isWriteDue = true;
    if (value !== undefined) this.#writer.write(value);
    this.#scheduler.spend(this.#scheduler.stepsPerSlice / 2);
    this.#scheduler.later(() => {
      this.#isWriteDue = false;
      this.#writeHeld();
    });
  }
}
