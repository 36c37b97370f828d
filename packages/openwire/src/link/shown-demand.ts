import { Destination, type LinkSite, type Want } from "@ferrymq/commands";
import { keyOf } from "./wants.ts";

/** With a topic's key: ActiveMQ has a durable subscription on this network's behalf. */
const DURABLE = "shown/";
/** A subscriber that reconnects, or whose demand takes another form, must find no gap. */
const TOPIC_LINGER_MS = 5000;

/** A way to make an ActiveMQ send what is wanted. */
export interface Asking {
  ask(want: Want): void;
  /** Calls `done` once ActiveMQ has let go. */
  withdraw(want: Want, done: () => void): void;
}

interface Parts {
  readonly asking: Asking;
  readonly site: LinkSite;
  after(delayMs: number, action: () => void): void;
}

/** Keeps what an ActiveMQ is asked for in step with what the FerryMQ brokers' clients want. */
export class ShownDemand {
  readonly #parts: Parts;
  readonly #wanted = new Set<string>();
  readonly #shown = new Set<string>();
  /** The latest reason to withdraw each, so that an earlier one's delay does not count. */
  readonly #lingering = new Map<string, object>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** After the first report: deletes the durable subscriptions that ceased to be wanted while the link was down. */
  dropInherited(): void {
    for (const [key] of this.#parts.site.records.under(DURABLE)) {
      const want = { destination: Destination.parse(key), durable: true };
      if (this.#wanted.has(keyOf(want))) continue;
      this.#show(want);
      this.#review(want);
    }
  }

  set(want: Want, isWanted: boolean): void {
    if (isWanted) this.#wanted.add(keyOf(want));
    else this.#wanted.delete(keyOf(want));
    this.#review(want);
    if (want.durable) this.#review({ destination: want.destination });
  }

  #review(want: Want): void {
    const key = keyOf(want);
    // A durable subscription serves the topic's other subscribers too.
    const isCovered = !want.durable && this.#wanted.has(keyOf({ ...want, durable: true }));
    if (this.#wanted.has(key) && !isCovered) {
      this.#lingering.delete(key);
      this.#show(want);
    } else if (want.destination.kind !== "topic") {
      this.#hide(want);
    } else if (this.#shown.has(key) && !this.#lingering.has(key)) {
      this.#lingering.set(key, want);
      this.#parts.after(TOPIC_LINGER_MS, () => this.#lingering.get(key) === want && this.#hide(want));
    }
  }

  #show(want: Want): void {
    if (this.#shown.has(keyOf(want))) return;
    this.#shown.add(keyOf(want));
    if (want.durable) this.#parts.site.records.set(DURABLE + want.destination.key, "1");
    this.#parts.asking.ask(want);
  }

  #hide(want: Want): void {
    const key = keyOf(want);
    this.#lingering.delete(key);
    if (!this.#shown.delete(key)) return;
    this.#parts.asking.withdraw(want, () => {
      if (want.durable && !this.#shown.has(key))
        this.#parts.site.records.set(DURABLE + want.destination.key, undefined);
    });
  }
}
