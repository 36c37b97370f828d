import fs from "node:fs";
import { expect, test } from "vitest";
import { configFromObject, loadConfig } from "../src/index.ts";
import { errorOf, writeFolder, xml } from "./folder.ts";

test("a file one byte over 64 MiB is refused before it is read", () => {
  const file = writeFolder({ "broker.yaml": "" });
  fs.truncateSync(file, 64 * 1024 * 1024 + 1);

  expect(() => loadConfig(file, {})).toThrow("it is larger than 64 MiB");
});

test("aliases that expand past 10,000 are refused", () => {
  const tenOf = (item) => `[${Array(10).fill(item).join(", ")}]`;
  const levels = [1, 2, 3, 4].map((level) => `l${level}: &l${level} ${tenOf(`*l${level - 1}`)}`);

  expect(errorOf({ "broker.yaml": ["l0: &l0 x", ...levels].join("\n") })).toContain("expands too far");
});

test("a placeholder that refers to itself is refused", () => {
  const placeholder = ["$", "{LOOP}"].join("");

  expect(errorOf(xml("", `brokerName="${placeholder}"`), { LOOP: placeholder })).toContain("without end");
});

test("past 50 mistakes, the rest are only counted", () => {
  const lines = errorOf({ "broker.yaml": `transportConnectors:\n${"  - uri: nonsense\n".repeat(51)}` }).split("\n");

  expect([lines.length, lines.at(-1)]).toEqual([51, "and 1 more"]);
});

test("a password hash may have a cost from 10 to 18", () => {
  const withCost = (cost: string) => {
    const password = `scrypt:${cost}:${"a".repeat(22)}:${"a".repeat(43)}`;
    return () => configFromObject({ authentication: { users: [{ username: "a", password }] } });
  };

  for (const cost of ["10", "18"]) expect(withCost(cost)).not.toThrow();
  for (const cost of ["09", "19"]) expect(withCost(cost)).toThrow("make a new one");
});
