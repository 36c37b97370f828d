import {
  AdminClient,
  ApiError,
  type Input,
  type Output,
  ROUTES,
  type RouteName,
  type StreamName,
} from "@ferrymq/admin/api";
import { CommandError, ExitCode } from "../command-error.ts";

const PROBE_INTERVAL_MS = 3000;
const PROBE_DEADLINE_MS = 12_000;
/** How `fetch` reports a connection that broke after it was made. */
const BROKEN_CONNECTION = ["UND_ERR_SOCKET", "UND_ERR_HEADERS_TIMEOUT", "ECONNRESET", "EPIPE"];
/** How a proxy reports one. */
const GATEWAY_STATUSES = [502, 504];

/** The command line's client. It gives up on a broker that hangs, and does not call a lost answer a failure. */
export class RemoteClient extends AdminClient {
  override async call<Name extends RouteName>(name: Name, input: Input<Name>): Promise<Output<Name>> {
    const watchdog = new Watchdog(this.url);
    try {
      return await super.call(name, input, watchdog.signal);
    } catch (error) {
      const isChange = ROUTES[name].method !== "GET";
      if (!isChange || !(watchdog.signal.aborted || isAnswerLost(error))) throw error;
      const problem = `No answer came from ${this.url}, so it is unknown whether this was done. Check before you try again`;
      throw new CommandError(problem, ExitCode.unreachable);
    } finally {
      watchdog.stop();
    }
  }

  override async *stream<Name extends StreamName>(
    name: Name,
    input: Input<Name>,
    signal: AbortSignal,
  ): AsyncGenerator<Output<Name>> {
    const watchdog = new Watchdog(this.url);
    try {
      yield* super.stream(name, input, AbortSignal.any([signal, watchdog.signal]));
    } finally {
      watchdog.stop();
    }
  }
}

/** Long work may take any time, so a request has no deadline of its own. The health check beside it has. */
class Watchdog {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly #timer: NodeJS.Timeout;
  #probe: AbortController | undefined;

  constructor(url: string) {
    this.#timer = setInterval(() => this.#probe ?? this.#check(url), PROBE_INTERVAL_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#probe?.abort();
  }

  async #check(url: string): Promise<void> {
    this.#probe = new AbortController();
    const deadline = setTimeout(() => {
      this.#controller.abort(new CommandError(`The broker at ${url} does not answer`, ExitCode.unreachable));
    }, PROBE_DEADLINE_MS);
    // Any other failure is for the request itself to report.
    await fetch(`${url}/health`, { method: "HEAD", redirect: "manual", signal: this.#probe.signal }).catch(() => {});
    clearTimeout(deadline);
    this.#probe = undefined;
  }
}

export function isUnreachable(error: unknown): error is TypeError & { cause: NodeJS.ErrnoException } {
  return error instanceof TypeError && error.cause instanceof Error;
}

function isAnswerLost(error: unknown): boolean {
  if (error instanceof ApiError) return GATEWAY_STATUSES.includes(error.status);
  return isUnreachable(error) && BROKEN_CONNECTION.includes(error.cause.code ?? "");
}
