import { expect, test } from "vitest";
import { alternate, comparisonTable } from "../src/comparison.ts";
import { makePayload, PayloadChecker, stampPayload } from "../src/loads/payload.ts";
import { targetTable } from "../src/report.ts";
import { SPEED_SCENARIOS } from "../src/scenarios/speed.ts";
import { median, percentiles } from "../src/statistics.ts";

function deliver(checker, publisher, sequence, damage = (payload) => payload) {
  const payload = new Uint8Array(makePayload(publisher, 128));
  stampPayload(new DataView(payload.buffer), 0, payload.length, sequence, 0);
  const { buffer, length } = damage(payload);
  return checker.check(new DataView(buffer), 0, length);
}

test("messages of several publishers may interleave", () => {
  const checker = new PayloadChecker(2, 128);
  expect([deliver(checker, 0, 0), deliver(checker, 1, 0), deliver(checker, 0, 1)]).toEqual([0, 1, 0]);
  expect([...checker.counts]).toEqual([2, 1]);
});

test.each([
  ["lost", 0, 2, undefined, "when 1 was due"],
  ["repeated", 0, 0, undefined, "when 1 was due"],
  ["unknown", 7, 0, undefined, "of publisher 7"],
  ["shortened", 0, 1, (payload) => payload.slice(0, 100), "arrived with 100"],
  ["altered", 1, 0, (payload) => payload.fill(0, 50, 51), "damaged"],
])("a %s message fails the run", (_name, publisher, sequence, damage, reason) => {
  const checker = new PayloadChecker(2, 128);
  deliver(checker, 0, 0);
  expect(() => deliver(checker, publisher, sequence, damage)).toThrow(reason);
});

test("medians and percentiles sort by value", () => {
  expect([median([10, 9, 100]), median([10, 9, 100, 20])]).toEqual([10, 15]);
  const values = Array.from({ length: 1000 }, (_, index) => 1000 - index);
  expect(percentiles(values, [0.5, 0.99])).toEqual([500, 990]);
});

test("a target is met, missed, or not run when its peer is absent", () => {
  const scenario = SPEED_SCENARIOS.find(({ name }) => name === "mqtt-qos0");
  const verdicts = (rates) => {
    const results = Object.entries(rates).map(([broker, rate]) => ({
      scenario: "mqtt-qos0",
      broker,
      figures: { rate },
    }));
    return targetTable([scenario], results).match(/met|MISSED|not run/g);
  };
  expect(verdicts({ ferrymq: 1000, mosquitto: 100, nats: 1001 })).toEqual(["met", "MISSED"]);
  expect(verdicts({ ferrymq: 1000, nats: 500 })).toEqual(["not run", "met"]);
});

test("two builds take turns going first, and are compared pair by pair", async () => {
  const rates = { baseline: [100, 200, 400], current: [90, 220, 380] };
  const results = await alternate(3, async (build) => ({ figures: { rate: rates[build].shift() } }));
  expect(results.map(({ build }) => build[0]).join("")).toBe("bccbbc");
  expect(comparisonTable(results)).toMatch(/200 \| +220 \| +0\.950 \| +0\.900 1\.100 0\.950 \|/);
});
