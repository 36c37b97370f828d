import type { Clock, Message } from "@ferrymq/commands";
import { SpreadCounter } from "../kernel/spread.ts";

/** Reading the clock is too slow for every delivery, so after the first ones only a sample is timed. */
const ALWAYS_TIMED = 1024;
const SAMPLE_EVERY = 16;

/** What monitoring tools ask of a queue, beside its counters. */
export class QueueMeter {
  readonly sizes = new SpreadCounter();
  /** From arrival to dispatch. */
  readonly waitsMs = new SpreadCounter();
  /** Sends that found no room, and how long they waited in all. */
  blockedSends = 0;
  blockedMs = 0;

  /** `number` counts the queue's deliveries. */
  noteDispatch({ details, timestamp }: Message, number: number, clock: Clock): void {
    if (number > ALWAYS_TIMED && number % SAMPLE_EVERY !== 0) return;
    this.waitsMs.add(Math.max(clock.now() - (details.arrivedAt ?? timestamp), 0));
  }
}
