import { execFileSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../../../test-support/files.ts";
import { configJsonSchema } from "../src/index.ts";
import { referencePage } from "./reference-page.ts";

test("the JSON Schema for editors is current", async () => {
  const file = "configs/ferrymq.schema.json";
  const options = { cwd: REPOSITORY, input: JSON.stringify(configJsonSchema()), encoding: "utf8" } as const;
  const formatted = execFileSync("node_modules/.bin/biome", ["format", `--stdin-file-path=${file}`], options);
  await expect(formatted).toMatchFileSnapshot(path.join(REPOSITORY, file));
});

test("the reference page is current, and describes every key", async () => {
  const page = referencePage(configJsonSchema());
  expect(page).not.toContain("undefined");
  await expect(page).toMatchFileSnapshot(path.join(REPOSITORY, "docs/configuration-reference.md"));
});
