const FIRST_DELAY_MS = 1000;
const JITTER = 0.25;

/** Doubles from a second, with up to a quarter more by chance, so that a fleet of brokers does not come back as one. */
export function backOffMs(earlierFailures: number, longestMs: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** earlierFailures, longestMs) * (1 + JITTER * Math.random());
}
