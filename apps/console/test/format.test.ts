import { expect, test } from "vitest";
import { Destination } from "../../../packages/commands/src/index.ts";
import { axisTop } from "../src/charts/scale.ts";
import { nameOf, spellingsOf } from "../src/destinations.ts";
import { formatBytes, formatDateTime, formatDuration } from "../src/format.ts";

test("sizes are in binary units", () => {
  expect([0, 1023, 1536, 100 * 2 ** 30].map(formatBytes)).toEqual(["0 B", "1,023 B", "1.5 KiB", "100 GiB"]);
});

test("a duration shows its two largest units", () => {
  expect([-5, 59_999, 60_000, 3_725_000, 90_000_000].map(formatDuration)).toEqual([
    "0 s",
    "59 s",
    "1 min",
    "1 h 2 min",
    "1 d 1 h",
  ]);
});

test("a timestamp beyond the calendar is shown as its number", () => {
  expect(formatDateTime(9e15)).toBe("9000000000000000");
});

test("an axis ends on a round figure above its data", () => {
  expect([0, 3, 85, 1000, 6001].map((highest) => axisTop(highest, "count"))).toEqual([2, 4, 100, 2000, 8000]);
  expect(axisTop(3_000_000, "bytes")).toBe(4 * 2 ** 20);
});

test.each(["queue://a.b", "temp-queue://ID:1", "queue://topic://a"])(
  "the name shown for %s leads back to it",
  (key) => {
    expect(Destination.parse(nameOf(key)).key).toBe(key);
  },
);

test.each(["plant/10.0.0.7/temp", "spBv1.0/+/#", "/v1.2//é"])("the MQTT name %s is shown as it was written", (path) => {
  const { key, name } = Destination.fromPath("topic", path);
  expect(spellingsOf(key)).toEqual({ usual: path, other: `${name} over other protocols` });
});

test("other names are shown with dots", () => {
  expect(["topic://a.b", "queue://a/b.c", "topic://a/b.c%2C", "topic://chat/room"].map(spellingsOf)).toEqual([
    { usual: "a.b" },
    { usual: "a/b.c" },
    { usual: "a/b.c%2C" },
    { usual: "chat/room", other: "chat.room over MQTT" },
  ]);
});
