import {
  type AdapterContext,
  MAX_FRAME_BYTES_BEFORE_LOGIN,
  type Peer,
  type Pipe,
  type PipeHandler,
  type Timer,
} from "@ferrymq/commands";
import { OpenWireConnection } from "./connection.ts";
import { DatagramSender } from "./datagram-sender.ts";
import { preferredTerms } from "./negotiation.ts";
import type { FramePipe } from "./scope.ts";
import { WireError } from "./wire/bytes.ts";
import { decodePlainFrame, SIZE_BYTES } from "./wire/decoder.ts";
import type { Structure } from "./wire/structures.ts";

/** Input that waits behind a gap, or for a full destination. A UDP client cannot be told to stop. */
const MAX_WAITING_BYTES = {
  unproved: 16 * 1024,
  reachable: MAX_FRAME_BYTES_BEFORE_LOGIN,
  "logged-in": 16 * 1024 * 1024,
};
/** What a datagram costs beside its bytes, so that tiny ones count too. */
const DATAGRAM_OVERHEAD_BYTES = 256;
/** The client's threads number their datagrams before they send them, so a small gap may close by itself. */
const TOLERATED_DISORDER = 5;
const GAP_PATIENCE_MS = 250;
/** The client keeps no more than this for replay. */
const MAX_REPLAY_COUNT = 50;
const DEFAULT_SILENCE_MS = 30_000;
const PINGS_PER_SILENCE = 6;

interface Datagram {
  readonly bytes: Buffer;
  readonly structure: Structure;
}

/**
 * The Java client's `udp://` transport, between a pipe of datagrams and a connection. Each datagram is one command in
 * the plain format, or a fragment of one, and its command id numbers it from 1.
 */
export class DatagramTransport implements PipeHandler, FramePipe {
  readonly peer: Peer;
  readonly #pipe: Pipe;
  readonly #context: AdapterContext;
  readonly #sender: DatagramSender;
  readonly #connection: OpenWireConnection;
  readonly #early = new Map<number, Datagram>();
  #earlyBytes = 0;
  #fragments: Buffer[] = [];
  #fragmentBytes = 0;
  #expected = 1;
  #askedFor = 0;
  /** Nothing is acted on until the peer has echoed a ping, since a datagram's source may be forged. */
  #trust: "unproved" | "reachable" | "logged-in" = "unproved";
  #paused = false;
  #closed = false;
  #gapTimer: Timer | undefined;
  #pingTimer: Timer | undefined;

  constructor(pipe: Pipe, context: AdapterContext) {
    this.peer = pipe.peer;
    this.#pipe = pipe;
    this.#context = context;
    this.#sender = new DatagramSender(pipe, context.clock, (congested) => this.#connection.onCongestion(congested));
    this.#connection = new OpenWireConnection(this, context, {}, () => this.#onLogin());
  }

  onData(bytes: Buffer): void {
    const structure = readDatagram(bytes);
    if (structure === undefined || !("commandId" in structure)) return;
    this.#sender.allow(bytes.length);

    if (structure.kind === "keepAliveInfo") {
      if (this.#sender.onKeepAlive(structure.commandId) && this.#trust === "unproved") this.#trust = "reachable";
    } else if (this.#trust === "unproved" && !opensConnection(structure)) {
      // It is talking on a connection that is gone. Asking it to start again would repeat its messages.
      this.close();
    } else {
      if (this.#trust === "unproved") this.#sender.ping();
      if (structure.kind === "replayRequest") this.#sender.replay(structure.first, structure.last);
      this.#keep(structure.commandId, { bytes, structure });
    }
    this.#passOn();
  }

  onCongestion(): void {}

  onIdle(): void {}

  onSilence(): void {
    this.#connection.onSilence();
  }

  onClose(): void {
    this.#connection.onClose();
  }

  write(...parts: Uint8Array[]): void {
    if (!this.#closed) this.#sender.send(Buffer.concat(parts));
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#passOn();
  }

  setIdleLimits(silenceMs: number, idleMs: number): void {
    this.#pipe.setIdleLimits(silenceMs, idleMs);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#gapTimer?.cancel();
    this.#pingTimer?.cancel();
    this.#sender.close();
    this.#pipe.close();
  }

  #onLogin(): void {
    this.#trust = "logged-in";
    this.#sender.allow(Infinity);
    // Silence is the only sign that a UDP client has gone, so watching for it cannot be turned off.
    const silenceMs = preferredTerms(this.#context).inactivityMs || DEFAULT_SILENCE_MS;
    this.setIdleLimits(silenceMs, 0);
    this.#pingEvery(silenceMs / PINGS_PER_SILENCE);
  }

  #pingEvery(periodMs: number): void {
    this.#pingTimer = this.#context.clock.after(periodMs, () => {
      this.#sender.ping();
      this.#sender.probe();
      this.#pingEvery(periodMs);
    });
  }

  #keep(number: number, datagram: Datagram): void {
    if (number < this.#expected || this.#early.has(number)) return;
    this.#early.set(number, datagram);
    this.#earlyBytes += datagram.bytes.length + DATAGRAM_OVERHEAD_BYTES;
    if (this.#earlyBytes > MAX_WAITING_BYTES[this.#trust]) {
      this.#connection.fail("Too many datagrams are waiting for a lost one, or for room in a destination");
    }
  }

  #passOn(): void {
    // A client that does not read its answers gets no new ones.
    while (this.#trust !== "unproved" && !this.#paused && !this.#closed && !this.#sender.isOverrun) {
      const datagram = this.#early.get(this.#expected);
      if (datagram === undefined) {
        if (this.#early.size > 0) this.#onGap();
        return;
      }
      this.#early.delete(this.#expected++);
      this.#earlyBytes -= datagram.bytes.length + DATAGRAM_OVERHEAD_BYTES;
      const { structure, bytes } = datagram;
      if (structure.kind === "fragment" || structure.kind === "lastFragment") {
        this.#join(structure.data, structure.kind === "lastFragment");
      } else if (structure.kind !== "replayRequest") {
        this.#passFrame(bytes);
      }
    }
  }

  #join(data: Buffer | null, isLast: boolean): void {
    if (data !== null) this.#fragments.push(data);
    this.#fragmentBytes += Math.max(DATAGRAM_OVERHEAD_BYTES, data?.length ?? 0);
    const limit = this.#trust === "logged-in" ? this.#context.listener.maxFrameBytes : MAX_FRAME_BYTES_BEFORE_LOGIN;
    if (this.#fragmentBytes > limit) {
      this.#connection.fail(`A frame is over the limit of ${limit} bytes`);
    } else if (isLast) {
      const frame = Buffer.concat(this.#fragments);
      this.#fragments = [];
      this.#fragmentBytes = 0;
      this.#passFrame(frame);
    }
  }

  #passFrame(frame: Buffer): void {
    const isWhole = frame.length > SIZE_BYTES && frame.readUInt32BE(0) === frame.length - SIZE_BYTES;
    if (isWhole) this.#connection.onData(frame);
    else this.#connection.fail("A datagram does not hold one whole frame");
  }

  #onGap(): void {
    if (this.#early.size > TOLERATED_DISORDER && this.#askedFor !== this.#expected) this.#askForMissing();
    const missing = this.#expected;
    this.#gapTimer ??= this.#context.clock.after(GAP_PATIENCE_MS, () => {
      this.#gapTimer = undefined;
      if (this.#early.size === 0 || this.#early.has(this.#expected)) return;
      if (this.#expected === missing) this.#askForMissing();
      this.#onGap();
    });
  }

  #askForMissing(): void {
    const first = this.#expected;
    let last = first;
    while (last - first + 1 < MAX_REPLAY_COUNT && !this.#early.has(last + 1)) last++;
    this.#askedFor = first;
    this.#sender.requestReplay(first, last);
  }
}

function readDatagram(bytes: Buffer): Structure | undefined {
  try {
    return decodePlainFrame(bytes);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}

/** The first datagram, or what the client sends when that has had no answer. */
function opensConnection(structure: Structure): boolean {
  if (structure.kind === "replayRequest") return structure.first === 1;
  return "commandId" in structure && structure.commandId === 1;
}
