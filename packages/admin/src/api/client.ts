import type { Failure } from "./models.ts";
import {
  API_PREFIX,
  DOWNLOADS,
  type Input,
  type Output,
  ROUTES,
  type Route,
  type RouteName,
  STREAMS,
  type StreamName,
} from "./routes.ts";

/** The broker answered, and said no. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly code: string;

  constructor(status: number, { code, message }: Failure["error"]) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Calls the management API of one broker. Where the broker cannot be reached, it rejects as `fetch` does. */
export class AdminClient {
  /** Such as `http://127.0.0.1:8161`. */
  readonly url: string;
  readonly #headers: Record<string, string> = {};

  constructor(url: string, login?: { readonly user: string; readonly password: string }) {
    this.url = url.replace(/\/$/, "");
    if (login === undefined) return;
    const bytes = new TextEncoder().encode(`${login.user}:${login.password}`);
    this.#headers.authorization = `Basic ${btoa(String.fromCharCode(...bytes))}`;
  }

  async call<Name extends RouteName>(name: Name, input: Input<Name>, signal?: AbortSignal): Promise<Output<Name>> {
    const response = await this.#request(ROUTES[name], input, signal);
    return (await response.json()) as Output<Name>;
  }

  download(name: keyof typeof DOWNLOADS, input: object, signal?: AbortSignal): Promise<Response> {
    return this.#request(DOWNLOADS[name], input, signal);
  }

  /** Leaving the loop closes the stream. */
  async *stream<Name extends StreamName>(
    name: Name,
    input: Input<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<Output<Name>> {
    const { body } = await this.#request(STREAMS[name], input, signal);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    if (reader === undefined) return;
    let unfinished = "";
    try {
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const lines = chunk.value.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
      }
    } finally {
      await reader.cancel().catch(() => {});
    }
  }

  async #request({ method, path }: Route, input: object, signal: AbortSignal | undefined): Promise<Response> {
    const url = new URL(this.url + API_PREFIX + path);
    const headers = { ...this.#headers };
    if (method === "POST") headers["content-type"] = "application/json";
    else {
      for (const [name, value] of Object.entries(input)) {
        if (value !== undefined) url.searchParams.set(name, `${value}`);
      }
    }
    const body = method === "POST" ? JSON.stringify(input) : undefined;
    const response = await fetch(url, { method, headers, body, signal, redirect: "error" });
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && /^(application\/(json|gzip)|text\/event-stream)/.test(type)) return response;
    const text = await response.text();
    const failure: Partial<Failure> = type.startsWith("application/json") ? JSON.parse(text) : {};
    const message = type.startsWith("text/plain") ? text.trim() : `${this.url} does not answer as FerryMQ's admin port`;
    throw new ApiError(response.status, failure.error?.code ? failure.error : { code: "refused", message });
  }
}
