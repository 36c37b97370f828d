import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { bodyBytesOf, Fifo, type Timer } from "@ferrymq/commands";
import { backOffMs } from "../back-off.ts";
import type { Parcel, Remote, Site } from "../remote.ts";
import { headersOf, signatureOf } from "./headers.ts";

const LONGEST_RETRY_DELAY_MS = 60_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
/** Below the 5 s after which many servers close an idle connection, which could cross with a request. */
const IDLE_CONNECTION_MS = 4000;
/** Servers refuse far less, and some by hanging up, which would be retried for ever. */
const MAX_HEADER_BYTES = 64 * 1024;

interface Post {
  readonly parcel: Parcel;
  readonly headers: http.OutgoingHttpHeaders;
  readonly body: Buffer;
  failures: number;
}

/** POSTs each message to one URL. A message keeps its place among the `concurrency` requests until it is settled. */
export class Webhook implements Remote {
  readonly window: number;
  readonly #site: Site;
  readonly #client: typeof http | typeof https;
  readonly #options: http.RequestOptions;
  readonly #ownHeaders: http.OutgoingHttpHeaders;
  readonly #waiting = new Fifo<Post>();
  readonly #retries = new Set<Timer>();
  #active = 0;

  constructor(site: Site) {
    const { concurrency, maxInFlight, password = "", tls, token, url, userName } = site.settings;
    const hostCheck = tls?.verifyHostName === false ? { checkServerIdentity: () => undefined } : {};
    this.window = Math.min(maxInFlight, 2 * concurrency);
    this.#site = site;
    this.#client = tls === undefined ? http : https;
    const agent = new this.#client.Agent({ ...tls, ...hostCheck, keepAlive: true, timeout: IDLE_CONNECTION_MS });
    const auth = userName === undefined ? undefined : `${userName}:${password}`;
    const { hostname, port, path } = urlToHttpOptions(new URL(url));
    this.#options = { hostname, port, path, method: "POST", agent, auth };
    this.#ownHeaders = { "user-agent": `FerryMQ/${site.host.productVersion}` };
    if (token !== undefined) this.#ownHeaders.authorization = `Bearer ${token}`;
    site.signal.addEventListener("abort", () => {
      for (const retry of this.#retries) retry.cancel();
      agent.destroy();
    });
  }

  send(parcel: Parcel): void {
    const { message } = parcel.delivery;
    const body = bodyBytesOf(message);
    const headers = Object.assign(headersOf(message), this.#ownHeaders, { "content-length": body.length });
    const bytes = Object.entries(headers).reduce((sum, [name, value]) => sum + `${name}: ${value}`.length, 0);
    if (bytes > MAX_HEADER_BYTES) throw new Error(`Its headers are over the limit of ${MAX_HEADER_BYTES} bytes`);
    this.#waiting.push({ parcel, headers, body, failures: 0 });
    this.#startMore();
  }

  #startMore(): void {
    while (this.#active < this.#site.settings.concurrency && !this.#site.signal.aborted) {
      const post = this.#waiting.shift();
      if (post === undefined) return;
      if (post.parcel.dropIfExpired()) continue;
      this.#active++;
      this.#attempt(post);
    }
  }

  #attempt(post: Post): void {
    const { host, settings } = this.#site;
    const { headers, body } = post;
    const seconds = Math.floor(host.clock.now() / 1000);
    headers["webhook-timestamp"] = seconds;
    if (settings.secret !== undefined) {
      headers["webhook-signature"] = signatureOf(settings.secret, String(headers["webhook-id"]), seconds, body);
    }
    let answer: http.IncomingMessage | undefined;
    let problem = "It hung up without an answer";
    const request = this.#client.request({ ...this.#options, headers }, (response) => {
      answer = response.on("error", () => {}).resume();
    });
    const deadline = setTimeout(
      () => request.destroy(new Error(`It did not answer within ${settings.timeout} ms`)),
      settings.timeout,
    );
    request.on("error", (error: NodeJS.ErrnoException) => {
      problem = error.message || (error.code ?? problem);
    });
    // By now the connection is free for the next request.
    request.on("close", () => {
      clearTimeout(deadline);
      if (this.#site.signal.aborted) return;
      if (answer === undefined) this.#retry(post, problem, 0);
      else this.#onAnswer(post, answer);
    });
    request.end(body);
  }

  #onAnswer(post: Post, { statusCode: status = 0, headers }: http.IncomingMessage): void {
    const cause = `It answered ${status} ${http.STATUS_CODES[status] ?? ""}`.trim();
    if (status === 408 || status === 429 || status >= 500) {
      this.#retry(post, cause, retryAfterMs(headers["retry-after"], this.#site.host.clock.now()));
      return;
    }
    if (this.#retries.size === 0) this.#site.report(undefined);
    if (status >= 200 && status < 300) post.parcel.confirm();
    else post.parcel.refuse(cause);
    this.#finish();
  }

  #retry(post: Post, cause: string, askedMs: number): void {
    const delayMs = Math.max(askedMs, backOffMs(post.failures++, LONGEST_RETRY_DELAY_MS));
    const retry = this.#site.host.clock.after(delayMs, () => {
      this.#retries.delete(retry);
      if (post.parcel.dropIfExpired()) this.#finish();
      else this.#attempt(post);
    });
    this.#retries.add(retry);
    this.#site.report(cause);
  }

  #finish(): void {
    this.#active--;
    this.#startMore();
  }
}

/** The header has seconds or a date. */
export function retryAfterMs(header: string | undefined, now: number): number {
  if (header === undefined) return 0;
  const delayMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return delayMs > 0 ? Math.min(delayMs, LONGEST_RETRY_AFTER_MS) : 0;
}
