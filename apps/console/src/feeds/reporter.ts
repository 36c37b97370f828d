import { type Feed, type FeedEvent, MAX_EVENTS_KEPT, type Order } from "./protocol.ts";
import { follow } from "./shared-stream.ts";

const REPORT_MS = 200;
/** A tab that has crashed or been frozen cannot close its feed. It shows itself by not asking for the next report. */
const IDLE_REPORT_MS = 10_000;
const LONGEST_ABSENCE_MS = 60_000;

/** Gathers one feed's events for a tab, and reports them a few times a second, and no faster than the tab shows them. */
export class Reporter {
  readonly #port: MessagePort;
  readonly #timer = setInterval(() => this.#reportIfDue(), REPORT_MS);
  #stop: (() => void) | undefined;
  #state: Feed<FeedEvent>["state"] = "connecting";
  #events: Feed<FeedEvent>["events"][number][] = [];
  #seen = 0;
  #skipped = 0;
  #hasNews = false;
  #isTabReady = true;
  #reportedAt = performance.now();

  constructor(port: MessagePort) {
    this.#port = port;
    port.onmessage = ({ data: order }: MessageEvent<Order>) => {
      if (order.kind === "open") this.#stop = follow(order.name, order.input, (event) => this.#note(event));
      else if (order.kind === "next") this.#isTabReady = true;
      else this.#end();
    };
  }

  #note(event: FeedEvent): void {
    this.#hasNews = true;
    if (event.kind === "started") this.#state = "live";
    else if (event.kind === "ended") this.#end(event.reason);
    else if (event.kind === "skipped") this.#skipped += event.count;
    else this.#events.push({ number: ++this.#seen, event });
    if (this.#events.length > MAX_EVENTS_KEPT) this.#events.shift();
  }

  #reportIfDue(): void {
    const waitedMs = performance.now() - this.#reportedAt;
    if (this.#isTabReady && (this.#hasNews || waitedMs > IDLE_REPORT_MS)) this.#report();
    else if (waitedMs > LONGEST_ABSENCE_MS) this.#end("It was stopped while the browser had this tab asleep");
  }

  #report(problem?: string): void {
    const events = this.#events.splice(0).reverse();
    const report: Feed<FeedEvent> = { state: this.#state, problem, events, seen: this.#seen, skipped: this.#skipped };
    this.#port.postMessage(report);
    this.#hasNews = false;
    this.#isTabReady = false;
    this.#reportedAt = performance.now();
  }

  #end(problem?: string): void {
    if (this.#state === "stopped") return;
    this.#state = "stopped";
    clearInterval(this.#timer);
    this.#stop?.();
    this.#report(problem);
    this.#port.close();
  }
}
