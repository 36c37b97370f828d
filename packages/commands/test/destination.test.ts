import fc from "fast-check";
import { expect, test } from "vitest";
import { Destination, MAX_LEVELS } from "../src/index.ts";

const spelledFrom = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join(""));

test.each([
  ["a/b", "a.b"],
  ["a/v1.2", "a.v1/2"],
  ["/a//b/", ".a..b."],
  ["a/*/>", "a.+.#"],
  ["a,b/why?", "a%2Cb.why%3F"],
  ["100%/a%20b", "100%.a%20b"],
  ["+/b/#", "*.b.>"],
])("the MQTT name %s is the dotted name %s", (path, name) => {
  expect(Destination.fromPath("topic", path).name).toBe(name);
  expect(Destination.named("topic", name).path).toBe(path);
});

test("any MQTT topic name survives its dotted spelling, and is never a pattern or a list", () => {
  const topicName = spelledFrom("a", "/", ".", "*", ">", ",", "?", "%", "25", "2C", "2B", "23", "é");
  fc.assert(
    fc.property(topicName, (path) => {
      const [stored, ...others] = Destination.parseList(Destination.fromPath("topic", path).key);
      expect([stored.path, stored.isPattern, others]).toEqual([path, false, []]);
    }),
    { numRuns: 2000 },
  );
});

test("any dotted name survives its MQTT spelling, which holds no wildcard character", () => {
  const dottedName = spelledFrom("a", ".", "/", "x*", "x>", "+", "#", "%", "25", "2B", "3F");
  fc.assert(
    fc.property(dottedName, (name) => {
      const { path } = Destination.named("topic", name);
      expect(path).not.toMatch(/[+#]/);
      expect(Destination.fromPath("topic", path).name).toBe(name);
    }),
    { numRuns: 2000 },
  );
});

test.each([
  ["price.>", "price", true],
  ["price.>", "price.a.b", true],
  ["price.*", "price", false],
  ["price.*", "price.a.b", false],
  ["fx*", "fxa", false],
  ["a.>.c", "a.b.c", false],
  ["a.>", "a.*", true],
  ["a.*", "a.>", false],
])("whether %s covers %s", (pattern, name, expected) => {
  expect(Destination.named("topic", pattern).covers(Destination.named("topic", name))).toBe(expected);
});

test.each(["", "x".repeat(65_536), "a.".repeat(MAX_LEVELS)])(
  "a name that is empty or past a limit is refused",
  (name) => {
    expect(() => Destination.named("queue", name)).toThrow(expect.objectContaining({ reason: "invalid-destination" }));
  },
);

test("a pattern that ends in several > is the one that ends in one", () => {
  expect(Destination.parse("topic://a.*.>.>").key).toBe("topic://a.*.>");
});
