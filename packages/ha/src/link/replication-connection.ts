import { LinkError } from "@ferrymq/broker-wire";
import { type Clock, Fifo, type Pipe, type PipeHandler } from "@ferrymq/commands";
import { Condition } from "../condition.ts";
import { controlFrame, dataFrame, FrameDecoder, HEART_BEAT, PREAMBLE } from "./frames.ts";
import type { ControlMessage, LinkMessage, MessageOf } from "./messages.ts";

/** Past this much input that has not been handled, the socket is not read. */
const MAX_UNREAD_BYTES = 8 * 1024 * 1024;
/** What a message counts for beside its data, so that many small ones are bounded too. */
const MESSAGE_COST_BYTES = 16 * 1024;
const HEART_BEATS_PER_TIMEOUT = 4;

/** One link between two brokers, as messages that a task can wait for. */
export class ReplicationConnection implements PipeHandler {
  readonly pipe: Pipe;
  isCongested = false;
  /** Heart-beats included. */
  receivedBytes = 0;
  /** Set once it has closed. */
  end: LinkError | undefined;
  /** Called when there is room for output again. */
  onRelief: () => void = () => {};
  /** Says what to send in place of a bare heart-beat. */
  heartBeat: (() => ControlMessage | undefined) | undefined;
  readonly #changes: Condition;
  readonly #decoder = new FrameDecoder();
  readonly #unread = new Fifo<LinkMessage>();
  #unreadBytes = 0;

  constructor(pipe: Pipe, clock: Clock) {
    this.pipe = pipe;
    this.#changes = new Condition(clock);
    pipe.write(PREAMBLE);
  }

  /** After the login: from now on, this much silence ends the link. */
  keepAlive(timeoutMs: number): void {
    this.pipe.setIdleLimits(timeoutMs, timeoutMs / HEART_BEATS_PER_TIMEOUT);
  }

  allowData(): void {
    this.#decoder.allowsData = true;
  }

  send(message: ControlMessage): void {
    this.pipe.write(...controlFrame(message));
  }

  /** The bytes must stay as they are. */
  sendData(bytes: Buffer): void {
    this.pipe.write(...dataFrame(bytes));
  }

  /** Once it has closed, this gives what had arrived, and then rejects with a `LinkError`. */
  async next(): Promise<LinkMessage> {
    await this.#changes.until(() => this.#unreadBytes > 0 || this.end !== undefined);
    const message = this.#unread.shift();
    if (message === undefined) throw this.end;
    this.#noteTaken(message);
    if (message.kind !== "refused") return message;
    this.close("it refused");
    throw new LinkError(`it refused: ${message.reason}`);
  }

  /** The data that has already arrived and is next in line, as far as it fits in this many bytes. */
  takeData(maxBytes: number): Buffer[] {
    const taken: Buffer[] = [];
    let room = maxBytes;
    for (let next = this.#unread.at(0); next?.kind === "data" && next.bytes.length <= room; next = this.#unread.at(0)) {
      this.#unread.shift();
      this.#noteTaken(next);
      taken.push(next.bytes);
      room -= next.bytes.length;
    }
    return taken;
  }

  async expect<Kind extends LinkMessage["kind"]>(...kinds: Kind[]): Promise<MessageOf<Kind>> {
    const message = await this.next();
    if (kinds.includes(message.kind as Kind)) return message as MessageOf<Kind>;
    throw this.close(`it sent "${message.kind}" out of turn`);
  }

  /** Waits until output no longer piles up. */
  async relieved(timeoutMs: number): Promise<void> {
    const isInTime = await this.#changes.until(() => !this.isCongested || this.end !== undefined, timeoutMs);
    if (!isInTime) this.close(`it took nothing for ${timeoutMs} ms`);
    if (this.end !== undefined) throw this.end;
  }

  async closed(timeoutMs: number): Promise<void> {
    await this.#changes.until(() => this.end !== undefined, timeoutMs);
  }

  /** Tells the peer why, and closes. */
  refuse(reason: string): LinkError {
    this.send({ kind: "refused", reason });
    return this.close(reason);
  }

  /** Returns why it ended, which is the first reason given. */
  close(reason: string): LinkError {
    this.end ??= new LinkError(reason);
    this.pipe.close();
    this.#changes.notify();
    return this.end;
  }

  onData(chunk: Buffer): void {
    this.receivedBytes += chunk.length;
    try {
      for (const message of this.#decoder.feed(chunk)) {
        this.#unread.push(message);
        this.#unreadBytes += costOf(message);
      }
    } catch (error) {
      if (!(error instanceof LinkError)) throw error;
      this.close(error.message);
    }
    if (this.#unreadBytes > MAX_UNREAD_BYTES) this.pipe.pause();
    this.#changes.notify();
  }

  onCongestion(congested: boolean): void {
    this.isCongested = congested;
    if (congested) return;
    this.#changes.notify();
    this.onRelief();
  }

  onSilence(): void {
    this.close("it fell silent");
  }

  onIdle(): void {
    const message = this.heartBeat?.();
    if (message === undefined) this.pipe.write(HEART_BEAT);
    else this.send(message);
  }

  onClose(): void {
    this.close("the connection closed");
  }

  #noteTaken(message: LinkMessage): void {
    this.#unreadBytes -= costOf(message);
    if (this.#unreadBytes <= MAX_UNREAD_BYTES / 2) this.pipe.resume();
  }
}

function costOf(message: LinkMessage): number {
  return MESSAGE_COST_BYTES + (message.kind === "data" ? message.bytes.length : 0);
}
