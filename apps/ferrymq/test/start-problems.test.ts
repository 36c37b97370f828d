import path from "node:path";
import { configFromObject } from "@ferrymq/config";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { startProblems } from "../src/start-problems.ts";

const folder = temporaryDirectory({ file: "", "copy/journal/replica.json": "{}" });
const listeners = (...uris: string[]) => ({ allowAnonymous: true, transportConnectors: uris.map((uri) => ({ uri })) });
const problemsOf = (input: object) => startProblems(configFromObject({ dataDirectory: folder, ...input }));

test.each([
  [listeners("mqtt://0.0.0.0:1", "stomp://127.0.0.1:1"), "both listen on port 1"],
  [{ ...listeners("mqtt://127.0.0.1:8161"), admin: {} }, '"mqtt" and "admin" both'],
  [listeners("mqtt://192.0.2.1:1"), "not an address of this machine"],
  [{ dataDirectory: path.join(folder, "file/data") }, "is not a directory"],
  [{ dataDirectory: path.join(folder, "copy") }, "one copy of a replicated store"],
  [{ log: { auditFile: folder } }, "is a directory"],
  [{ webSocket: { engine: "uws", module: path.join(folder, "gone.js") } }, "needs uWebSockets.js"],
])("%j cannot start: %s", async (input, problem) => {
  expect(await problemsOf(input)).toEqual([expect.stringContaining(problem)]);
});

test("a port may be named twice for UDP and TCP, or for two addresses", async () => {
  expect(await problemsOf(listeners("udp://127.0.0.1:1", "tcp://127.0.0.1:1", "mqtt://127.0.0.2:1"))).toEqual([]);
});
