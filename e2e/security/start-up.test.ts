import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../../test-support/files.ts";

const DIST = path.join(REPOSITORY, "apps/ferrymq/dist");
const textOf = (file: string) => fs.readFileSync(path.join(DIST, file), "utf8");

test.each([
  ["jose", "ERR_JWT_EXPIRED"],
  ["ldapts", "is an invalid LDAP URL"],
])("%s is in the bundle, but not among the files that every broker loads", (_library, itsText) => {
  const all = fs.readdirSync(DIST).filter((file) => file.endsWith(".js"));
  const loaded = new Set(all.filter((file) => /^(index|cli|config-thread|local-.*)\.js$/.test(file)));
  for (const file of loaded) {
    for (const [, imported] of textOf(file).matchAll(/^import .*"\.\/(.+\.js)";$/gm)) loaded.add(imported);
  }
  const holders = all.filter((file) => textOf(file).includes(itsText));
  expect(holders).toHaveLength(1);
  expect(loaded.size).toBeGreaterThan(4);
  expect(loaded).not.toContain(holders[0]);
});
