import type { Clock, Timer } from "@ferrymq/commands";
import type { Terms } from "./negotiation.ts";
import type { FramePipe } from "./scope.ts";

/** The client checks only periodically whether it owes a keep-alive, so they come unevenly. */
const SILENCE_GRACE = 1.5;
const KEEP_ALIVES_PER_PERIOD = 3;

/** Gives the pipe the idle limits that were agreed on. Returns the timer that ends the initial delay, if there is one. */
export function watchForSilence(
  pipe: FramePipe,
  clock: Clock,
  { inactivityMs, initialDelayMs, sendsKeepAlives }: Terms,
  sendKeepAlive: () => void,
): Timer | undefined {
  const silenceMs = inactivityMs * SILENCE_GRACE;
  const idleMs = sendsKeepAlives ? inactivityMs / KEEP_ALIVES_PER_PERIOD : 0;
  if (inactivityMs === 0 || initialDelayMs === 0) {
    pipe.setIdleLimits(silenceMs, idleMs);
    return undefined;
  }
  pipe.setIdleLimits(silenceMs + initialDelayMs, idleMs);
  return clock.after(initialDelayMs, () => {
    // New limits restart the wait for our own next keep-alive.
    if (sendsKeepAlives) sendKeepAlive();
    pipe.setIdleLimits(silenceMs, idleMs);
  });
}
