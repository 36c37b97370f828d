export interface Timer {
  cancel(): void;
}

/** Time, handed in so that a test can move it. */
export interface Clock {
  /** Milliseconds since 1970, for what is stored, sent or shown. It may be stepped either way at any time. */
  now(): number;
  /** Milliseconds since some moment in this process, for intervals and timeouts. It never jumps. */
  monotonic(): number;
  /** Any delay is allowed, however long. It is measured in monotonic time. */
  after(delayMs: number, action: () => void): Timer;
  /** Runs once the input that is ready now has been handled. */
  defer(action: () => void): void;
}

export type LogFields = Record<string, unknown>;

/** The part of pino's interface that packages use. */
export interface Log {
  debug(fields: LogFields, message: string): void;
  info(fields: LogFields, message: string): void;
  warn(fields: LogFields, message: string): void;
  error(fields: LogFields, message: string): void;
}
