import { Fifo, MAX_FRAME_BYTES_BEFORE_LOGIN, type Peer, type Pipe, type PipeHandler } from "@ferrymq/commands";
import { FrameReader, FrameWriter } from "../wire/codec.ts";
import { type Frame, MAGIC } from "../wire/frames.ts";
import { LinkError } from "../wire/link-error.ts";

/** Above the largest message that a listener can be set to take, and the largest advert of a broker at its limits. */
const MAX_FRAME_BYTES = 2 ** 31 - 1;
/** Several times the shipments and receipts that a link can have on their way. */
export const MAX_HELD_FRAMES = 1_000_000;
const PING_AFTER_MS = 3000;
const SILENCE_LIMIT_MS = 15_000;

/** Whoever is in charge of a wire: first a handshake, then a link. */
export interface WireUser {
  onFrame(frame: Frame): void;
  onClosed(cause: string): void;
}

/** A pipe that carries frames. Anything that goes wrong with it ends it, with a cause, and nothing else. */
export class Wire implements PipeHandler {
  user: WireUser | undefined;
  isClosed = false;
  isCongested = false;
  readonly #pipe: Pipe;
  readonly #writer: FrameWriter;
  readonly #reader = new FrameReader(MAX_FRAME_BYTES_BEFORE_LOGIN);
  /**
   * What waits for congestion to end. A pipe stops reading once its output has grown far past that point, and if both
   * ends of a busy link did so, neither would ever go on.
   */
  readonly #held = new Fifo<Frame>();
  #expectsMagic: boolean;
  #isAdmitted = false;
  /** A frame has been dropped. The link is closed later, because `send` may be called in the middle of the core's work. */
  #isOverwhelmed = false;

  constructor(pipe: Pipe, ownId: string, side: "dialling" | "accepting") {
    this.#pipe = pipe;
    this.#writer = new FrameWriter(pipe, ownId);
    this.#expectsMagic = side === "accepting";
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

  send(frame: Frame): void {
    if (this.isClosed) return;
    if (!this.isCongested) this.#writer.write(frame);
    else if (this.#held.length < MAX_HELD_FRAMES) this.#held.push(frame);
    else this.#isOverwhelmed = true;
  }

  close(cause: string): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#pipe.close();
    this.user?.onClosed(cause);
  }

  onData(chunk: Buffer): void {
    this.#closeIfOverwhelmed();
    this.#reader.input.feed(chunk);
    try {
      if (this.#expectsMagic && !this.#readMagic()) return;
      while (!this.isClosed) {
        const frame = this.#reader.next();
        if (frame === undefined) return;
        if (frame.type !== "ping" || !this.#isAdmitted) this.user?.onFrame(frame);
      }
    } catch (error) {
      const hint = this.#isAdmitted ? "" : " (is the peer a FerryMQ tcp:// or ssl:// listener?)";
      this.close(`The peer broke the link protocol${hint}: ${(error as Error).message}`);
    }
  }

  onCongestion(congested: boolean): void {
    this.isCongested = congested;
    if (!congested) this.#closeIfOverwhelmed();
    while (this.#held.length > 0 && !this.isCongested && !this.isClosed) {
      this.#writer.write(this.#held.shift() as Frame);
    }
  }

  onSilence(): void {
    this.close(
      this.#isAdmitted
        ? `The peer was silent for ${SILENCE_LIMIT_MS} ms`
        : "The peer did not finish the handshake in time",
    );
  }

  onIdle(): void {
    this.send({ type: "ping" });
  }

  onClose(): void {
    this.close("The connection was closed");
  }

  #closeIfOverwhelmed(): void {
    if (this.#isOverwhelmed) this.close(`The peer has left over ${MAX_HELD_FRAMES} frames unread`);
  }

  #readMagic(): boolean {
    const { input } = this.#reader;
    if (input.available < MAGIC.length) return false;
    if (!MAGIC.equals(input.bytes.subarray(input.offset, input.offset + MAGIC.length))) {
      throw new LinkError("This is not a link");
    }
    input.offset += MAGIC.length;
    this.#expectsMagic = false;
    return true;
  }
}
