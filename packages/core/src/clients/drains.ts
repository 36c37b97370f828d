import type { Timer } from "@ferrymq/commands";
import type { BacklogEvents } from "../backlog/backlog.ts";
import type { Receiver } from "../backlog/receiver.ts";
import type { Turns } from "../kernel/turns.ts";

export interface Drainable extends Receiver {
  onDrained(): void;
}

/** Consumers that have asked to be told when there is nothing more for them, so as to give up their credit. */
export class Drains {
  readonly #turns: Turns;
  readonly #events: BacklogEvents;
  readonly #draining = new Set<Drainable>();
  readonly #timers = new Map<Drainable, Timer>();
  #stopListening: (() => void) | undefined;

  constructor(turns: Turns, events: BacklogEvents) {
    this.#turns = turns;
    this.#events = events;
  }

  startAfter(delayMs: number, consumer: Drainable): void {
    if (delayMs > 0) {
      const timer = this.#turns.after(delayMs, () => this.startAfter(0, consumer));
      this.#timers.set(consumer, timer);
      return;
    }
    this.#timers.delete(consumer);
    this.#draining.add(consumer);
    this.#stopListening ??= this.#events.dispatched.listen(() => this.check());
    this.#turns.run(() => this.check());
  }

  cancel(consumer: Drainable): void {
    if (this.#timers.size + this.#draining.size === 0) return;
    this.#timers.get(consumer)?.cancel();
    this.#timers.delete(consumer);
    this.#draining.delete(consumer);
  }

  check(): void {
    for (const consumer of this.#draining) {
      if (isExhausted(consumer) && this.#draining.delete(consumer)) consumer.onDrained();
    }
    if (this.#draining.size > 0) return;
    this.#stopListening?.();
    this.#stopListening = undefined;
  }
}

function isExhausted({ sources }: Receiver): boolean {
  for (const source of sources) if (!source.isExhausted) return false;
  return true;
}
