import type { Clock, Log, Timer } from "./interfaces/clock.ts";
import type { Pipe } from "./interfaces/pipe.ts";
import type { Peer } from "./model/security.ts";

interface Alarm {
  readonly dueAt: number;
  readonly action: () => void;
}

/** A clock for tests: time moves only through `advance`. */
export class FakeClock implements Clock {
  #now: number;
  #wallClockStep = 0;
  readonly #startedAt: number;
  readonly #alarms = new Set<Alarm>();

  constructor(now = Date.UTC(2030, 0, 1)) {
    this.#now = now;
    this.#startedAt = now;
  }

  now(): number {
    return this.#now + this.#wallClockStep;
  }

  monotonic(): number {
    return this.#now - this.#startedAt;
  }

  /** As NTP or an operator may: the date changes, and no time passes. */
  stepWallClock(byMs: number): void {
    this.#wallClockStep += byMs;
  }

  after(delayMs: number, action: () => void): Timer {
    const alarm = { dueAt: this.#now + Math.max(0, delayMs), action };
    this.#alarms.add(alarm);
    return { cancel: () => this.#alarms.delete(alarm) };
  }

  defer(action: () => void): void {
    queueMicrotask(action);
  }

  /** Fires each alarm that falls due on the way, at its own time. */
  advance(durationMs: number): void {
    const end = this.#now + durationMs;
    for (let alarm = this.#earliest(); alarm !== undefined && alarm.dueAt <= end; alarm = this.#earliest()) {
      this.#alarms.delete(alarm);
      this.#now = alarm.dueAt;
      alarm.action();
    }
    this.#now = end;
  }

  #earliest(): Alarm | undefined {
    let earliest: Alarm | undefined;
    for (const alarm of this.#alarms) {
      if (earliest === undefined || alarm.dueAt < earliest.dueAt) earliest = alarm;
    }
    return earliest;
  }
}

export const SILENT_LOG: Log = { debug() {}, info() {}, warn() {}, error() {} };

/** A pipe for tests, which keeps each frame that an adapter writes. */
export class FakePipe implements Pipe {
  peer: Peer = { address: "127.0.0.1", port: 50_000 };
  /** Not 0, so that an encoder which ignores it is caught. */
  readonly offset = 3;
  frames: Buffer[] = [];
  paused = false;
  closed = false;
  idleLimits: { silenceMs: number; idleMs: number } | undefined;
  #reserved = Buffer.alloc(0);
  #afterFlush: (() => void)[] = [];

  reserve(byteCount: number): Buffer {
    this.#reserved = Buffer.alloc(this.offset + byteCount, 0xee);
    return this.#reserved;
  }

  commit(endOffset: number): void {
    if (endOffset > this.#reserved.length) throw new RangeError("The frame is longer than what was reserved");
    this.write(this.#reserved.subarray(this.offset, endOffset));
  }

  write(...parts: Uint8Array[]): void {
    if (!this.closed) this.frames.push(Buffer.concat(parts));
  }

  afterFlush(action: () => void): void {
    this.#afterFlush.push(action);
  }

  /** The kernel takes what was written. */
  flush(): void {
    for (const action of this.#afterFlush.splice(0)) action();
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
  }

  setIdleLimits(silenceMs: number, idleMs: number): void {
    this.idleLimits = { silenceMs, idleMs };
  }

  close(): void {
    this.closed = true;
  }
}
