import type { Message } from "@ferrymq/commands";
import { type History, type Run, timeOf } from "./history.ts";
import type { Place } from "./trim-marks.ts";

const NO_MESSAGES: readonly Message[] = [];

/** Where a reader starts. One that asked for the first message has missed nothing, however much went before that. */
export interface Start extends Place {
  readonly isFirst?: true;
}

/**
 * One reader's place in one history, with the page that it is reading. It counts each message that it passes, from the
 * start of a run on, and so knows which are within the history's limits, and how many have been trimmed under it.
 */
export class Cursor {
  readonly history: History;
  /** No message that it still has to give has a lower sequence. */
  next = 0;
  /** Those that it has found trimmed. Its reader resets this. */
  missed = 0;
  /** It gives nothing after this sequence. */
  upTo = 0;
  /** What its page takes of the memory budget. */
  pageBytes = 0;
  readonly #start: Place;
  /** For a start at the first message: what lay before either of these had gone already, and so is not missed. */
  readonly #firstOrdinal: number = 0;
  readonly #firstBytes: number = 0;
  #hasStarted = false;
  #run: Run | undefined;
  #after = 0;
  #ordinal = 0;
  #endOrdinal = 0;
  #bytesBefore = 0;
  #page = NO_MESSAGES;
  #index = 0;
  #readAt = 0;

  constructor(history: History, start: Start, now: number) {
    this.history = history;
    this.#start = start;
    if (!start.isFirst) return;
    const { oldest, policy, total, totalBytes, trimmed } = history;
    this.#start = { after: trimmed.newest[0], notBefore: Math.max(now - policy.maxAgeMs, 0) };
    this.#firstOrdinal = Math.max(oldest?.ordinal ?? total, total - policy.maxMessages);
    this.#firstBytes = Math.max(totalBytes - policy.maxBytes, 0);
  }

  /** The sequence that it has got to. */
  get after(): number {
    return this.#after;
  }

  /** How many messages the history has had after that. */
  get countAhead(): number {
    return this.history.total - this.#ordinal;
  }

  get hasPage(): boolean {
    return this.#index < this.#page.length;
  }

  setEnd(upTo: number): void {
    if (upTo !== this.upTo) this.#endOrdinal = this.history.countUpTo(upTo);
    this.upTo = upTo;
  }

  /** For a cursor with no page. Returns the run to read next, unless it is at its end. */
  findRun(): Run | undefined {
    const run = this.#hasStarted ? this.#followOn() : this.#findStart();
    this.next = run === undefined ? Infinity : Math.max(this.next === Infinity ? 0 : this.next, this.#after + 1);
    return this.next > this.upTo ? undefined : run;
  }

  setPage(messages: readonly Message[], now: number): void {
    this.#page = messages;
    this.#index = 0;
    this.#readAt = now;
    this.pageBytes = messages.reduce((bytes, { size }) => bytes + size, 0);
    if (messages.length > 0) this.next = messages[0].sequence;
  }

  /** It reads the rest again when it needs it. */
  dropPage(): void {
    this.setPage(NO_MESSAGES, 0);
  }

  /** Passes the next message of its page, and returns it unless it is before the start or trimmed. */
  take(): Message | undefined {
    const message = this.#page[this.#index++];
    const { sequence, size } = message;
    const time = timeOf(message);
    const wasGoneAtStart = this.#ordinal < this.#firstOrdinal || this.#bytesBefore < this.#firstBytes;
    const isKept = this.history.keeps(this.#ordinal++, this.#bytesBefore, this.#readAt - time);
    this.#bytesBefore += size;
    this.#after = sequence;
    this.next = this.hasPage ? this.#page[this.#index].sequence : sequence + 1;
    if (!this.#hasStarted) {
      const { after, notBefore = 0 } = this.#start;
      if (sequence <= after || time < notBefore) return undefined;
      this.#hasStarted = true;
    }
    if (isKept) return message;
    if (!wasGoneAtStart) this.missed++;
    return undefined;
  }

  #findStart(): Run | undefined {
    const { history } = this;
    const place = { after: Math.max(this.#start.after, this.#after), notBefore: this.#start.notBefore };
    const trimmed = history.trimmed.countAfter(place);
    if (trimmed > 0) {
      this.#hasStarted = true;
      this.#after = place.after;
      this.#ordinal = history.trimmed.newest[2] - trimmed;
      return this.#followOn();
    }
    const run = history.runAfter(place);
    if (run === undefined) this.#goToEnd();
    else if (run !== this.#run) this.#enter(run);
    return run;
  }

  #goToEnd(): void {
    const { newest, total, totalBytes } = this.history;
    this.#hasStarted = true;
    this.#run = newest;
    this.#after = newest?.last ?? this.#start.after;
    this.#ordinal = total;
    this.#bytesBefore = totalBytes;
  }

  #followOn(): Run | undefined {
    const run = this.history.runAfter({ after: this.#after });
    if (run !== undefined && run === this.#run) return run;
    const isWithinEnd = run !== undefined && run.first <= this.upTo;
    const ordinal = isWithinEnd ? run.ordinal : Math.min(run?.ordinal ?? Infinity, this.#endOrdinal);
    this.missed += Math.max(ordinal - Math.max(this.#ordinal, this.#firstOrdinal), 0);
    this.#ordinal = Math.max(ordinal, this.#ordinal);
    if (!isWithinEnd) return undefined;
    this.#enter(run);
    return run;
  }

  #enter(run: Run): void {
    this.#run = run;
    this.#after = run.first - 1;
    this.#ordinal = run.ordinal;
    this.#bytesBefore = run.bytesBefore;
  }
}
