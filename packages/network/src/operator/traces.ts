import { type Clock, Destination, type Federation, type TraceEvent } from "@ferrymq/commands";
import type { ControlRelay } from "../link/control-relay.ts";

/** A trace that is not asked for again in this time ends, so one whose operator has gone costs nothing for long. */
const LEASE_MS = 10_000;
const MAX_EVENTS_AT_ONCE = 1000;
const MAX_TRACES_FOR_OTHERS = 256;

/** Traces that run on other brokers for this one's operator, and those that run here for theirs. */
export class Traces {
  readonly #federation: Federation;
  readonly #relay: ControlRelay;
  readonly #clock: Clock;
  readonly #own = new Map<number, { readonly pattern: string; readonly report: (event: TraceEvent) => void }>();
  /** By broker id and trace id. */
  readonly #forOthers = new Map<string, { readonly stop: () => void; askedAt: number }>();
  #lastId = 0;

  constructor(federation: Federation, relay: ControlRelay, clock: Clock) {
    this.#federation = federation;
    this.#relay = relay;
    this.#clock = clock;
  }

  start(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    const id = ++this.#lastId;
    this.#own.set(id, { pattern: pattern.key, report });
    this.#relay.sendToAll({ kind: "trace", id, pattern: pattern.key });
    return () => {
      if (this.#own.delete(id)) this.#relay.sendToAll({ kind: "trace", id, pattern: undefined });
    };
  }

  renew(): void {
    for (const [id, { pattern }] of this.#own) this.#relay.sendToAll({ kind: "trace", id, pattern });
    for (const [name, { askedAt }] of this.#forOthers)
      if (this.#clock.monotonic() - askedAt > LEASE_MS) this.#end(name);
  }

  onRequest(from: string, id: number, pattern: string | undefined): void {
    const name = `${from} ${id}`;
    const running = this.#forOthers.get(name);
    if (pattern === undefined) {
      this.#end(name);
    } else if (running !== undefined) {
      running.askedAt = this.#clock.monotonic();
    } else if (this.#forOthers.size < MAX_TRACES_FOR_OTHERS) {
      const stop = this.#federation.trace(Destination.parse(pattern), this.#reporterTo(from, id));
      this.#forOthers.set(name, { stop, askedAt: this.#clock.monotonic() });
    }
  }

  onEvents(id: number, events: readonly TraceEvent[]): void {
    for (const event of events) this.#own.get(id)?.report(event);
  }

  #reporterTo(brokerId: string, id: number): (event: TraceEvent) => void {
    const events: TraceEvent[] = [];
    return (event) => {
      if (events.length === 0)
        this.#clock.defer(() => this.#relay.send(brokerId, { kind: "traced", id, events: events.splice(0) }));
      if (events.length < MAX_EVENTS_AT_ONCE) events.push(event);
    };
  }

  #end(name: string): void {
    this.#forOthers.get(name)?.stop();
    this.#forOthers.delete(name);
  }
}
