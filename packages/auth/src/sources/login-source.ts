import { setMaxListeners } from "node:events";
import { type Clock, type Credentials, type Log, RefusalError } from "@ferrymq/commands";
import type { AuthenticateHook, LoginAnswer, LoginClient } from "../identity.ts";

const COMPLAINT_INTERVAL_MS = 10_000;

export interface SourceContext {
  readonly clock: Clock;
  readonly log: Log;
  /** The broker is stopping. */
  readonly stop: AbortSignal;
}

/** What the module of each source makes: the hook that a plugin would give. An error means that the source is down. */
export interface SourceHooks {
  readonly authenticate: AuthenticateHook;
  /** Forgets what it has remembered of this user, or of all. */
  invalidate?(user: string | undefined): void;
}

export interface SourceDefinition {
  readonly name: string;
  /** Given to everyone whom it lets in. */
  readonly groups: readonly string[];
  /** If a reload changes this, the logins that the source has accepted end. */
  readonly trust: string;
  /** Imports the source's module, which is how its library stays out of a broker that does not use it. */
  load(): Promise<SourceHooks>;
}

/** A signal that any number of calls may listen to. */
export function newStopController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** A place outside the broker that knows users. While it cannot be asked, clients are told `unavailable`. */
export class LoginSource {
  readonly name: string;
  readonly trust: string;
  readonly #groups: readonly string[];
  readonly #context: SourceContext;
  readonly #loading: Promise<SourceHooks>;
  #hooks: SourceHooks | undefined;
  #complainedAt = -Infinity;
  #failuresSinceComplaint = 0;

  constructor(definition: SourceDefinition, context: SourceContext) {
    this.name = definition.name;
    this.trust = definition.trust;
    this.#groups = definition.groups;
    this.#context = context;
    this.#loading = definition.load();
    this.#loading.then(
      (hooks) => {
        this.#hooks = hooks;
      },
      (error) => this.#complain(error),
    );
  }

  async authenticate(credentials: Credentials, client: LoginClient): Promise<LoginAnswer> {
    try {
      const answer = await (await this.#loading).authenticate(credentials, client);
      if (!answer) return answer;
      return { ...answer, source: this.name, groups: [...new Set([...(answer.groups ?? []), ...this.#groups])] };
    } catch (error) {
      if (error instanceof RefusalError && error.reason !== "unavailable") throw error;
      this.#complain(error as Error);
      throw sourceUnavailable(this.name);
    }
  }

  invalidate(user: string | undefined): void {
    this.#hooks?.invalidate?.(user);
  }

  /** A fleet that keeps trying would otherwise fill the log. */
  #complain(error: Error): void {
    const { clock, log, stop } = this.#context;
    const failures = ++this.#failuresSinceComplaint;
    if (stop.aborted || clock.monotonic() - this.#complainedAt < COMPLAINT_INTERVAL_MS) return;
    this.#complainedAt = clock.monotonic();
    this.#failuresSinceComplaint = 0;
    log.error({ source: this.name, failures }, `The login source ${this.name} is unavailable: ${describeError(error)}`);
  }
}

/** What is wrong with the source is for the log, and not for a client that has not logged in. */
export function sourceUnavailable(source: string): RefusalError {
  return new RefusalError("unavailable", "The broker cannot check logins now", source);
}

/** A connection that fails on each of a name's addresses has no message of its own. */
export function describeError(error: Error): string {
  return error instanceof AggregateError ? error.errors.map(describeError).join("; ") : error.message;
}
