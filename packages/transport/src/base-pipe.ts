import type { AdapterContext, Log, Peer, Pipe, PipeHandler, Protocol } from "@ferrymq/commands";
import { Fifo } from "@ferrymq/commands";
import { Output, type Sink } from "./output.ts";
import { turn } from "./turn.ts";
import { excused, type Watched, watchdog } from "./watchdog.ts";

/** How long a closing connection has to take its last bytes and hang up. */
const CLOSE_TIMEOUT_MS = 5000;
/** After this much input in one turn, the other connections get theirs. */
const READ_BYTES_PER_TURN = 256 * 1024;
/** Heart-beats leave early, since some clients allow no grace at all. */
const IDLE_SHARE = 0.8;
const PROBES_PER_SILENCE = 3;
/** Proxies commonly drop a WebSocket after a minute without traffic. */
const LONGEST_PROBE_GAP_MS = 30_000;

export interface PipeSettings {
  readonly log: Log;
  /** The silence allowed when the adapter sets no limit; 0 is none. */
  readonly maxInactivityMs: number;
}

/**
 * open: both directions work.
 * ended: the peer has sent all that it will; the adapter may still be working through it.
 * broken: the same, but the socket is gone.
 * closing: the last output is on its way, and input is thrown away.
 * closed: the adapter has been told. The socket may linger until the peer hangs up.
 */
type State = "open" | "ended" | "broken" | "closing" | "closed";

const NO_HANDLER: PipeHandler = { onData() {}, onCongestion() {}, onSilence() {}, onIdle() {}, onClose() {} };

/** A pipe's life, whatever carries its bytes: pausing, fairness, idle limits and closing. */
export abstract class BasePipe implements Pipe, Sink, Watched {
  readonly peer: Peer;
  protected readonly output: Output = new Output(this);
  readonly #settings: PipeSettings;
  #handler = NO_HANDLER;
  #state: State = "open";
  #paused = false;
  #pausedAt = 0;
  #reading = true;
  #socketIsGone = false;
  /** Input that arrived in spite of a pause. */
  #held: Fifo<Buffer> | undefined;
  #readTurn = -1;
  #bytesReadInTurn = 0;
  #loggedIn = false;
  /** When the present wait began: for a login, for the next sign of life, or for the end of a close. */
  #waitingSince = performance.now();
  #silenceMs = 0;
  #idleMs = 0;
  #probedAt = 0;

  constructor(peer: Peer, settings: PipeSettings) {
    this.peer = peer;
    this.#settings = settings;
  }

  abstract transmit(bytes: Uint8Array): void;
  abstract unsentBytes(): number;
  /** Drops the socket at once. */
  abstract destroy(): void;
  protected abstract setReading(reading: boolean): void;
  /** Tells the peer, behind all that was transmitted, that no more is coming. */
  protected abstract endOutput(): void;

  start(protocol: Protocol, context: AdapterContext, loginTimeoutMs: number): void {
    this.startWith((pipe) => protocol.accept(pipe, context), loginTimeoutMs);
  }

  startWith(handle: (pipe: Pipe) => PipeHandler, loginTimeoutMs: number): void {
    this.#silenceMs = loginTimeoutMs;
    watchdog.watch(this, this.#waitingSince + loginTimeoutMs);
    this.guard(() => {
      this.#handler = handle(this);
    });
  }

  get offset(): number {
    return this.output.offset;
  }

  reserve(byteCount: number): Buffer {
    return this.output.reserve(byteCount);
  }

  commit(endOffset: number): void {
    this.output.commit(endOffset);
  }

  write(...parts: Uint8Array[]): void {
    this.output.write(parts);
  }

  afterFlush(action: () => void): void {
    this.output.afterFlush(action);
  }

  pause(): void {
    if (!this.#paused && !this.#loggedIn) this.#pausedAt = performance.now();
    this.#paused = true;
    this.#updateReading();
  }

  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    if (this.isClosing) return;
    const now = performance.now();
    const awaitsLogin = this.#state === "open" && !this.#loggedIn;
    this.#waitingSince = awaitsLogin ? excused(this.#waitingSince, now - this.#pausedAt, now) : now;
    if (this.#state === "open" && this.#held === undefined) this.#updateReading();
    else turn.atEnd(() => this.#catchUp());
  }

  setIdleLimits(silenceMs: number, idleMs: number): void {
    if (this.isClosing) return;
    this.#loggedIn = true;
    this.#silenceMs = silenceMs > 0 ? silenceMs : this.#settings.maxInactivityMs;
    this.#idleMs = idleMs * IDLE_SHARE;
    this.#waitingSince = performance.now();
    this.output.lastWriteAt = this.#waitingSince;
    watchdog.watch(
      this,
      this.#waitingSince + Math.min(this.#probeMs, this.#silenceMs || Infinity, this.#idleMs || Infinity),
    );
  }

  close(): void {
    if (this.isClosing) return;
    this.#enter("closing");
    this.#held = undefined;
    if (this.#socketIsGone) {
      this.output.finish();
      turn.atEnd(() => this.#tellClosed());
      return;
    }
    this.output.afterFlush(() => this.#tellClosed());
    this.output.finish();
    // Closing a socket with unread input resets it, and a reset discards the error frame that we just wrote.
    this.#updateReading();
    this.output.afterWholeFrames(() => this.endOutput());
  }

  guard(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#fail(error);
    }
  }

  onCongestion(congested: boolean): void {
    if (this.#state !== "open") return;
    this.guard(() => this.#handler.onCongestion(congested));
    this.#updateReading();
  }

  check(now: number): number {
    if (this.#state === "ended" && this.#paused) return now + CLOSE_TIMEOUT_MS;
    if (this.#state === "open") return Math.min(this.#checkSilence(now), this.#checkIdle(now), this.#checkProbe(now));
    if (now < this.#waitingSince + CLOSE_TIMEOUT_MS) return this.#waitingSince + CLOSE_TIMEOUT_MS;
    watchdog.forget(this);
    this.#tellClosed();
    if (!this.#socketIsGone) this.destroy();
    return Infinity;
  }

  excuse(lostMs: number, now: number): void {
    this.#waitingSince = excused(this.#waitingSince, lostMs, now);
  }

  protected get isLoggedIn(): boolean {
    return this.#loggedIn;
  }

  protected get isPaused(): boolean {
    return this.#paused;
  }

  /** More input would only pile up, or make output pile up. */
  protected get isBackedUp(): boolean {
    return this.#paused || this.#held !== undefined || this.output.isOverrun;
  }

  protected get isClosing(): boolean {
    return this.#state === "closing" || this.#state === "closed";
  }

  /** Whether the transport can ping a quiet peer by itself, as WebSocket can. */
  protected get canProbe(): boolean {
    return false;
  }

  protected probe(): void {}

  /** Whether all that the peer had sent by this time has been read. Only a socket in another process can lag. */
  protected hasReadUpTo(_time: number): boolean {
    return true;
  }

  /** Goes before the `receive` calls of one read. Any bytes at all are a sign of life. */
  protected beginRead(): void {
    turn.beginRead();
    if (this.#loggedIn && this.#state === "open") this.#waitingSince = turn.monotonic;
  }

  protected receive(chunk: Buffer): void {
    if (this.isClosing) return;
    if (this.#paused || this.#held !== undefined) {
      this.#held ??= new Fifo();
      this.#held.push(chunk);
    } else {
      this.#pass(chunk);
    }
  }

  /** After a read that was slow to handle, the other connections get their turn however small it was. */
  protected endRead(byteCount: number, wasSlow = false): void {
    turn.endRead();
    this.output.noteInput(byteCount);
    const chargedBytes = wasSlow ? READ_BYTES_PER_TURN : byteCount;
    this.#bytesReadInTurn = chargedBytes + (this.#readTurn === turn.number ? this.#bytesReadInTurn : 0);
    this.#readTurn = turn.number;
    if (this.#hasHadItsShare) this.#readOnLater(wasSlow);
    this.#updateReading();
  }

  /** The peer has closed its side. What it sent before is still processed. */
  protected onInputEnd(): void {
    if (this.#state !== "open") return;
    this.#enter("ended");
    this.#windDown();
  }

  protected onSocketGone(): void {
    if (this.#socketIsGone) return;
    this.#socketIsGone = true;
    this.output.finish();
    if (this.#state === "closed") {
      watchdog.forget(this);
    } else if (this.#state === "closing") {
      turn.atEnd(() => this.#tellClosed());
    } else {
      const wasOpen = this.#state === "open";
      this.#enter("broken");
      if (wasOpen) this.#windDown();
      else turn.atEnd(() => this.#catchUp());
    }
  }

  get #hasHadItsShare(): boolean {
    return this.#readTurn === turn.number && this.#bytesReadInTurn >= READ_BYTES_PER_TURN;
  }

  get #probeMs(): number {
    if (!this.canProbe || !this.#loggedIn) return Infinity;
    return Math.min(LONGEST_PROBE_GAP_MS, this.#silenceMs / PROBES_PER_SILENCE || Infinity);
  }

  #enter(state: State): void {
    this.#state = state;
    this.#waitingSince = performance.now();
    watchdog.watch(this, this.#waitingSince + CLOSE_TIMEOUT_MS);
  }

  #pass(chunk: Buffer): void {
    try {
      this.#handler.onData(chunk, turn.now);
    } catch (error) {
      this.#fail(error);
    }
  }

  #windDown(): void {
    // The peer has most likely gone for good, so it should be sent no more messages.
    this.guard(() => this.#handler.onCongestion(true));
    turn.atEnd(() => this.#catchUp());
  }

  /** Passes on what arrived during a pause: input first, then its end. */
  #catchUp(): void {
    turn.beginRead();
    while (this.#held !== undefined && !this.#paused) {
      const chunk = this.#held.shift();
      if (chunk === undefined) this.#held = undefined;
      else this.#pass(chunk);
    }
    turn.endRead();
    if (this.#state === "open") this.#updateReading();
    else if (!this.#paused) this.close();
  }

  /** The rest of a slow read is at hand, and would follow before the event loop had looked at any other socket. */
  #readOnLater(wasSlow: boolean): void {
    const readOn = (): void => this.#updateReading();
    turn.atEnd(wasSlow ? () => turn.atEnd(readOn) : readOn);
  }

  #updateReading(): void {
    const reading = (!this.isBackedUp || this.isClosing) && !this.#hasHadItsShare;
    if (reading === this.#reading || this.#socketIsGone) return;
    this.#reading = reading;
    this.setReading(reading);
  }

  #checkSilence(now: number): number {
    if (this.#silenceMs === 0) return Infinity;
    if (this.#paused) return now + Math.min(this.#silenceMs, CLOSE_TIMEOUT_MS);
    if (now >= this.#waitingSince + this.#silenceMs) {
      if (!this.hasReadUpTo(this.#waitingSince + this.#silenceMs)) return now;
      this.#waitingSince = now;
      this.guard(() => this.#handler.onSilence());
      if (!this.#loggedIn) this.close();
    }
    return this.#waitingSince + this.#silenceMs;
  }

  #checkIdle(now: number): number {
    if (this.#idleMs === 0 || this.#state !== "open") return Infinity;
    if (now >= this.output.lastWriteAt + this.#idleMs) {
      this.output.lastWriteAt = now;
      // A heart-beat cannot overtake output that is stuck, and would only add to it.
      if (!this.output.isBlocked) this.guard(() => this.#handler.onIdle());
    }
    return this.output.lastWriteAt + this.#idleMs;
  }

  #checkProbe(now: number): number {
    const gapMs = this.#probeMs;
    if (gapMs === Infinity || this.#state !== "open") return Infinity;
    const dueAt = Math.max(this.#probedAt, this.#waitingSince) + gapMs;
    if (now < dueAt) return dueAt;
    this.#probedAt = now;
    if (!this.output.isBlocked) this.probe();
    return now + gapMs;
  }

  #tellClosed(): void {
    if (this.#socketIsGone) watchdog.forget(this);
    if (this.#state === "closed") return;
    this.#state = "closed";
    const handler = this.#handler;
    this.#handler = NO_HANDLER;
    this.guard(() => handler.onClose());
  }

  #fail(error: unknown): void {
    const { address, port } = this.peer;
    this.#settings.log.error({ err: error, address, port }, "Closing a connection after an internal error");
    this.close();
  }
}
