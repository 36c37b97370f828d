import { expect, test } from "vitest";
import { durationText } from "../src/jolokia/beans/broker.ts";

const MINUTE = 60_000;

test.each([
  [1500, "1.500 seconds"],
  [MINUTE, "1 minute"],
  [120 * MINUTE, "2 hours"],
  [62 * MINUTE, "1 hour 2 minutes"],
  [(3 * 1440 + 250) * MINUTE, "3 days 4 hours"],
])("an uptime of %i ms is %s, as in ActiveMQ", (ms, text) => {
  expect(durationText(ms)).toBe(text);
});
