import { setTimeout as sleep } from "node:timers/promises";
import { loadDriver } from "./drivers/load.ts";
import type { Session } from "./drivers/session.ts";
import { InterruptedError } from "./errors.ts";
import type { DatabaseAddress } from "./options.ts";

const RETRY_DELAY_MS = 100;
const MAX_RETRY_DELAY_MS = 400;
const MAX_TIMEOUT_MS = 30 * 60_000;

export interface ReconnectingSessionOptions {
  readonly address: DatabaseAddress;
  /** Ends it for good: its tasks reject with the signal's reason. */
  readonly signal: AbortSignal;
  /** Runs on each new connection, before any task. */
  prepare(session: Session): Promise<void>;
  /** Told of each failed attempt. If it throws, the task fails and is not tried again. */
  onInterrupted(error: InterruptedError): void;
}

/** How long a connection may be silent in each attempt at a task, counted from 0. */
export type IdleTimeout = (attempt: number) => number;

/** It doubles, so that work that really is slow gets done in the end. */
const GROWING_TIMEOUT: IdleTimeout = (attempt) => Math.min(15_000 * 2 ** attempt, MAX_TIMEOUT_MS);

/** A connection that is made again whenever it breaks. */
export class ReconnectingSession {
  readonly #options: ReconnectingSessionOptions;
  #session: Session | undefined;
  #nextServer = 0;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: ReconnectingSessionOptions) {
    this.#options = options;
    options.signal.addEventListener("abort", () => this.disconnect());
  }

  /** Tasks run one at a time. One that is interrupted runs again, on a new connection. */
  run<Result>(task: (session: Session) => Promise<Result>, timeout = GROWING_TIMEOUT): Promise<Result> {
    const result = this.#queue.then(() => this.#retry(task, timeout));
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Resolves once the tasks given so far have ended. */
  async drained(): Promise<void> {
    await this.#queue;
  }

  disconnect(): void {
    this.#session?.close();
    this.#session = undefined;
  }

  async #retry<Result>(task: (session: Session) => Promise<Result>, timeout: IdleTimeout): Promise<Result> {
    const { signal, address, onInterrupted } = this.#options;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#attempt(task, timeout(attempt));
      } catch (error) {
        this.disconnect();
        signal.throwIfAborted();
        if (!(error instanceof InterruptedError)) throw error;
        if (attempt >= address.servers.length - 1) onInterrupted(error);
        await sleep(Math.min(attempt * RETRY_DELAY_MS, MAX_RETRY_DELAY_MS));
      }
    }
  }

  async #attempt<Result>(task: (session: Session) => Promise<Result>, timeoutMs: number): Promise<Result> {
    // Servers and firewalls close idle connections, which is no cause for a warning.
    if (this.#session?.isBroken) this.disconnect();
    const session = this.#session ?? (await this.#connect(timeoutMs));
    session.setIdleTimeout(timeoutMs);
    const result = await task(session);
    session.setIdleTimeout(0);
    return result;
  }

  async #connect(timeoutMs: number): Promise<Session> {
    const { address, signal, prepare } = this.#options;
    const Driver = await loadDriver(address.kind);
    signal.throwIfAborted();
    const index = this.#nextServer;
    this.#nextServer = (index + 1) % address.servers.length;
    const session = new Driver(address, address.servers[index]);
    this.#session = session;
    session.setIdleTimeout(timeoutMs);
    await session.connect();
    if (await session.isReadOnly()) throw new InterruptedError("the server is read-only");
    await prepare(session);
    this.#nextServer = index;
    return session;
  }
}
