import path from "node:path";
import { expect, test } from "vitest";
import { configFromObject, loadConfig, Sources, withoutSecrets } from "../src/index.ts";
import { errorOf, load, writeFolder } from "./folder.ts";

test("a plugin is a file beside the configuration or a package installed there, and its file is watched", () => {
  const file = writeFolder({
    "ferrymq.yaml": "plugins: [{ module: ./a.mjs }, { module: a.mjs }, { module: '@acme/checks' }]",
    "a.mjs": "",
    "node_modules/@acme/checks/package.json": '{ "exports": { "import": "./main.mjs" } }',
    "node_modules/@acme/checks/main.mjs": "",
  });
  const sources = new Sources({});

  const files = loadConfig(file, sources).config.plugins.map((plugin) => plugin.file);

  const names = files.map((each) => path.relative(path.dirname(file), each));
  expect(names).toEqual(["a.mjs", "a.mjs", "node_modules/@acme/checks/main.mjs"]);
  expect([...sources.digests.keys()]).toEqual(expect.arrayContaining(files));
});

test.for([
  ["./missing.mjs", "cannot read missing.mjs"],
  ["missing", '"missing" is neither a file in'],
])("a plugin %s that is not there is named with its line", ([name, problem]) => {
  const message = errorOf({ "ferrymq.yaml": `plugins:\n  - module: ${name}` });

  expect(message).toContain("ferrymq.yaml:2");
  expect(message).toContain(problem);
});

test("options have JSON's types, and are not shown in diagnostics", () => {
  const yaml = `
limits: { sessions: &most 500 }
plugins:
  - module: ./a.mjs
    options: { most: *most, strict: false, share: -0.5, none: null, pin: 007, quoted: "1", key: "\${KEY}", list: [1, a] }`;

  const config = load({ "ferrymq.yaml": yaml, "a.mjs": "" }, { KEY: "8642" });

  const typed = { most: 500, strict: false, share: -0.5, none: null };
  expect(config.plugins[0].options).toEqual({ ...typed, pin: "007", quoted: "1", key: "8642", list: [1, "a"] });
  expect(withoutSecrets(config)).toMatchObject({ plugins: [{ module: "./a.mjs", options: "(hidden)" }] });
});

test("a program's objects reach a plugin as they are", () => {
  const devices = new Map();

  const { plugins } = configFromObject({ plugins: [{ module: import.meta.filename, options: { devices } }] });

  expect(plugins[0].options.devices).toBe(devices);
});
