import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { RemoteSettings } from "./settings.ts";

const MAX_RESPONSE_BYTES = 1024 * 1024;
const IDLE_CONNECTION_MS = 30_000;

export interface HttpRequest {
  readonly url: string;
  readonly headers?: http.OutgoingHttpHeaders;
  /** Makes it a POST of JSON. */
  readonly body?: unknown;
  readonly signal: AbortSignal;
}

export interface HttpAnswer {
  readonly status: number;
  readonly text: string;
}

/** Node's `fetch` takes no authorities of its own. This follows no redirect, which would send a password elsewhere. */
export class HttpClient {
  readonly #plain: http.Agent;
  readonly #secure: https.Agent;

  constructor({ trustedCertificates }: RemoteSettings) {
    const options = { keepAlive: true, timeout: IDLE_CONNECTION_MS };
    this.#plain = new http.Agent(options);
    this.#secure = new https.Agent({ ...options, ca: trustedCertificates });
  }

  async send(request: HttpRequest): Promise<HttpAnswer> {
    const { body, signal } = request;
    const url = new URL(request.url);
    const isSecure = url.protocol === "https:";
    const sent = (isSecure ? https : http).request(url, {
      method: body === undefined ? "GET" : "POST",
      headers: {
        accept: "application/json",
        ...(body !== undefined && { "content-type": "application/json" }),
        ...request.headers,
      },
      agent: isSecure ? this.#secure : this.#plain,
      signal,
    });
    // Once the response has begun, an error also ends the reading of it.
    sent.on("error", () => {}).end(JSON.stringify(body));
    try {
      const [response] = (await once(sent, "response")) as [http.IncomingMessage];
      return { status: response.statusCode ?? 0, text: await readText(response) };
    } catch (error) {
      // The server closed an idle connection just as it was used again.
      if (sent.reusedSocket && (error as NodeJS.ErrnoException).code === "ECONNRESET") return this.send(request);
      throw error;
    }
  }

  /** Rejects unless the answer is 200 with a JSON object. */
  async getObject(url: string, signal: AbortSignal): Promise<Record<string, unknown>> {
    const { status, text } = await this.send({ url, signal });
    if (status !== 200) throw new Error(`${url} answered ${status}`);
    const object = parseObject(text);
    if (object === undefined) throw new Error(`${url} did not answer with a JSON object`);
    return object;
  }
}

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

async function readText(response: http.IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of response) {
    length += chunk.length;
    if (length > MAX_RESPONSE_BYTES) throw new Error("its answer is larger than 1 MiB");
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
