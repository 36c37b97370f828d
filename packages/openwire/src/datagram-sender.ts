import { randomInt } from "node:crypto";
import { type Clock, Fifo, type Pipe, type Timer } from "@ferrymq/commands";
import { joinParts } from "./wire/bytes.ts";
import { plainEncoder } from "./wire/encoder.ts";
import type { Draft } from "./wire/schema.ts";
import type { Structure } from "./wire/structures.ts";

/** The size of the Java client's receive buffer. */
const DATAGRAM_BYTES = 4096;
/** A fragment's size, type, number, flag and length. */
const FRAGMENT_OVERHEAD_BYTES = 14;
/** Every command starts with its size and its type. Then comes its id, which here numbers the datagram. */
const NUMBER_OFFSET = 5;
/** How many datagrams may be on their way: few enough to fit in the client's socket buffer. */
const WINDOW = 16;
const KEPT_FOR_REPLAY = 512;
const CONGESTED_DATAGRAMS = 64;
const OVERRUN_DATAGRAMS = 4096;
const RETRY_MS = 250;
/** The client answers a number this stale by asking for the one that it expects next. */
const STALE_NUMBER = -1000;
/** The client has no notion of a connection's end, but gives up when it reads a type that does not exist. */
const RESET = Buffer.of(0, 0, 0, 1, 0xff);

/**
 * Numbers, splits, paces and repeats what goes to one UDP client. The client acknowledges nothing, but it echoes a
 * keep-alive: so a ping with a random number proves that it is at its address, and that it has read what came before.
 */
export class DatagramSender {
  readonly #pipe: Pipe;
  readonly #clock: Clock;
  readonly #onCongestion: (congested: boolean) => void;
  readonly #waiting = new Fifo<Buffer>();
  /** The latest that were sent, ending with number `#lastSent`. */
  readonly #kept = new Fifo<Buffer>();
  #lastSent = 0;
  #lastRead = 0;
  #ping: { readonly number: number; readonly covers: number } | undefined;
  /** Only two are ever used: each number that the client echoes takes a place in its replay buffer for good. */
  #pingNumber = -randomInt(2, 2 ** 31);
  #lastReplay = { first: 0, at: -Infinity };
  #retry: Timer | undefined;
  #congested = false;
  /** Until its login, a peer is sent no more bytes than it has sent. */
  #allowance = 0;

  constructor(pipe: Pipe, clock: Clock, onCongestion: (congested: boolean) => void) {
    this.#pipe = pipe;
    this.#clock = clock;
    this.#onCongestion = onCongestion;
  }

  get isOverrun(): boolean {
    return this.#waiting.length > OVERRUN_DATAGRAMS;
  }

  allow(byteCount: number): void {
    this.#allowance += byteCount;
    this.#pump();
  }

  /** Takes one whole frame, and may change its bytes. */
  send(frame: Buffer): void {
    if (frame.length <= DATAGRAM_BYTES) {
      this.#waiting.push(frame);
    } else {
      const step = DATAGRAM_BYTES - FRAGMENT_OVERHEAD_BYTES;
      for (let start = 0; start < frame.length; start += step) {
        const kind = start + step < frame.length ? "fragment" : "lastFragment";
        this.#waiting.push(encode({ kind, data: frame.subarray(start, start + step) }));
      }
    }
    this.#pump();
  }

  ping(): void {
    this.#ping ??= { number: this.#pingNumber, covers: this.#lastSent };
    this.#transmit(encode({ kind: "keepAliveInfo", commandId: this.#ping.number, responseRequired: true }));
  }

  /** Whether this is the echo of our ping. */
  onKeepAlive(number: number): boolean {
    if (this.#ping?.number !== number) return false;
    this.#lastRead = this.#ping.covers;
    this.#ping = undefined;
    this.#pingNumber ^= 1;
    this.#pump();
    return true;
  }

  /** The client notices a gap only when more follows it, so the loss of the last datagrams has to be asked about. */
  probe(): void {
    if (this.#lastSent > 0) this.#transmit(encode({ kind: "flushCommand", commandId: STALE_NUMBER }));
  }

  requestReplay(first: number, last: number): void {
    this.#transmit(encode({ kind: "replayRequest", first, last }));
  }

  replay(first: number, last: number): void {
    const now = this.#clock.monotonic();
    // The client repeats its request for each datagram that it reads beyond a gap.
    if (first === this.#lastReplay.first && now - this.#lastReplay.at < RETRY_MS / 2) return;
    const start = first - (this.#lastSent - this.#kept.length + 1);
    if (start < 0 || first > this.#lastSent) return;
    this.#lastReplay = { first, at: now };
    for (let index = start; index <= start + Math.min(last - first, WINDOW - 1); index++) {
      const datagram = this.#kept.at(index);
      if (datagram !== undefined) this.#transmit(datagram);
    }
    this.#retryLater();
  }

  /** Sends what little may still fit, such as the reason for closing. */
  close(): void {
    this.#retry?.cancel();
    this.#sendUpTo(this.#lastSent + WINDOW);
    this.#waiting.drain();
    this.#transmit(RESET);
  }

  #pump(): void {
    if (this.#sendUpTo(this.#lastRead + WINDOW)) this.#retryLater();
    if (this.#ping === undefined && this.#lastSent - this.#lastRead >= WINDOW / 2) {
      this.ping();
      this.#retryLater();
    }
    const congested = this.#waiting.length > CONGESTED_DATAGRAMS;
    if (congested === this.#congested) return;
    this.#congested = congested;
    this.#onCongestion(congested);
  }

  /** Whether anything was sent. */
  #sendUpTo(lastNumber: number): boolean {
    const sentBefore = this.#lastSent;
    while (this.#lastSent < lastNumber) {
      const datagram = this.#waiting.at(0);
      if (datagram === undefined) break;
      datagram.writeInt32BE(this.#lastSent + 1, NUMBER_OFFSET);
      if (!this.#transmit(datagram)) break;
      this.#lastSent++;
      this.#waiting.shift();
      this.#kept.push(datagram);
      if (this.#kept.length > KEPT_FOR_REPLAY) this.#kept.shift();
    }
    return this.#lastSent > sentBefore;
  }

  #retryLater(): void {
    this.#retry ??= this.#clock.after(RETRY_MS, () => {
      this.#retry = undefined;
      this.probe();
      if (this.#ping === undefined) return;
      this.ping();
      this.#retryLater();
    });
  }

  #transmit(datagram: Buffer): boolean {
    if (datagram.length > this.#allowance) return false;
    this.#allowance -= datagram.length;
    this.#pipe.write(datagram);
    return true;
  }
}

function encode(structure: Draft<Structure>): Buffer {
  return joinParts(plainEncoder.encode(structure));
}
