import type { Input, SharedEvent } from "@ferrymq/admin/api";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { ApiError, call, NO_ANSWER, request } from "../api/client.ts";
import type { FeedEvent, FeedName } from "./protocol.ts";

/** The broker writes something every two seconds. */
const LONGEST_SILENCE_MS = 10_000;
const ROUTES = { tail: "addTail", trace: "addTrace" } as const;

let current: SharedStream | undefined;
let lastFeed = 0;

/** Reports `started` first and `ended` last, as a stream of its own would. Returns the function that stops it. */
export function follow(name: FeedName, input: object, report: (event: FeedEvent) => void): () => void {
  current ??= new SharedStream();
  return current.add(name, input, report);
}

/** One connection for all tails and traces, of which a browser allows only six to a host. It closes with the last. */
class SharedStream {
  readonly #feeds = new Map<string, (event: FeedEvent) => void>();
  readonly #stopper = new AbortController();
  readonly #id: Promise<string>;
  #silence: number | undefined;

  constructor() {
    this.#expectMore();
    this.#id = new Promise((resolve) => void this.#read(resolve));
  }

  add(name: FeedName, input: object, report: (event: FeedEvent) => void): () => void {
    const feed = String(++lastFeed);
    this.#feeds.set(feed, report);
    const adding = this.#id.then(async (stream) => {
      try {
        await call(ROUTES[name], { ...input, stream, feed } as Input<"addTail">);
        this.#feeds.get(feed)?.({ kind: "started", stream });
      } catch (error) {
        this.#feeds.get(feed)?.({ kind: "ended", reason: (error as Error).message });
      }
      return stream;
    });
    return () => {
      this.#feeds.delete(feed);
      if (this.#feeds.size === 0) this.#close();
      // If this fails, so has the stream.
      else void adding.then((stream) => call("removeFeed", { stream, feed }, this.#stopper.signal)).catch(() => {});
    };
  }

  /** `EventSource` would hide the reason for a refusal, and reconnect over a gap in silence. */
  async #read(onStarted: (id: string) => void): Promise<void> {
    let reason = "The connection to the broker was lost";
    try {
      const { body } = await request("events", {}, this.#stopper.signal);
      const parser = new EventSourceParserStream({ onComment: () => this.#expectMore() });
      const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).pipeThrough(parser).getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        this.#expectMore();
        const event: SharedEvent = JSON.parse(next.value.data);
        if (event.kind === "started") onStarted(event.stream);
        else if (event.kind === "ended") reason = event.reason;
        else this.#feeds.get(event.feed)?.(event.event);
      }
    } catch (error) {
      if (error instanceof ApiError) reason = error.message;
    }
    this.#end(reason);
  }

  #expectMore(): void {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.#end(NO_ANSWER), LONGEST_SILENCE_MS);
  }

  #end(reason: string): void {
    const reports = [...this.#feeds.values()];
    this.#close();
    for (const report of reports) report({ kind: "ended", reason });
  }

  #close(): void {
    if (current === this) current = undefined;
    clearTimeout(this.#silence);
    this.#feeds.clear();
    this.#stopper.abort();
  }
}
