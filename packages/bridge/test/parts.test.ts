import { Destination } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { backOffMs } from "../src/back-off.ts";
import { Echoes } from "../src/mqtt/echoes.ts";
import { translate } from "../src/names.ts";
import { retryAfterMs } from "../src/webhook/webhook.ts";

test.each([
  ["a.b.c", "a.>", "p.a.>", "p.a.b.c"],
  ["a", "a.>", "p.a.>", "p.a"],
  ["a.1.b.2.3", "a.*.b.>", "x.y.*.>", "x.y.1.2.3"],
  ["a.1", "a.*", "all", "all"],
])("%s, from %s to %s, is %s", (...names) => {
  const [name, from, to, wanted] = names.map((each) => Destination.named("topic", each));
  expect(translate(name, from, to).key).toBe(wanted.key);
});

test("each send accounts for one echo, for a minute", () => {
  let now = 0;
  const echoes = new Echoes({ monotonic: () => now });
  for (const fingerprint of ["a", "a", "b"]) echoes.expect(fingerprint);
  expect([echoes.take("a"), echoes.take("a"), echoes.take("a")]).toEqual([true, true, false]);
  now = 61_000;
  expect(echoes.take("b")).toBe(false);
});

test("delays double from a second up to their limit, and differ by chance", () => {
  for (const [failures, least] of [1000, 2000, 4000, 5000, 5000].entries()) {
    const delays = Array.from({ length: 20 }, () => backOffMs(failures, 5000));
    expect(Math.min(...delays)).toBeGreaterThanOrEqual(least);
    expect(Math.max(...delays)).toBeLessThanOrEqual(least * 1.25);
    expect(new Set(delays).size).toBeGreaterThan(1);
  }
});

test.each([
  ["7", 7000],
  ["Thu, 01 Jan 1970 00:01:00 GMT", 50_000],
  ["Thu, 01 Jan 1970 00:00:01 GMT", 0],
  ["99999999999", 3_600_000],
  ["soon", 0],
])("Retry-After: %s", (header, wanted) => {
  expect(retryAfterMs(header, 10_000)).toBe(wanted);
});
