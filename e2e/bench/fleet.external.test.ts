// That each case of the benchmark's fleet can still run, and that its checks pass. It judges neither memory nor pauses.

import { expect, test } from "vitest";
import { runBriefly } from "../support/bench.ts";

test.each([
  ["expiry", 200],
  ["large-message", 3],
  ["deep-queues", 100],
  ["burst", 3000],
  ["long-names", 25],
  ["link", 500],
  ["retained", 10_000],
  ["many-queues", 2000],
  ["workers", 300],
])("all that is confirmed in fleet-%s is read back in order", async (name, copies) => {
  const figures = await runBriefly(`fleet-${name}`, 0.01);
  expect(figures).toMatchObject({ confirmed: copies, checked: copies, failovers: 0 });
  expect(Math.min(figures.peakMemory, figures.longestWait, figures.longestTurn)).toBeGreaterThan(0);
});
