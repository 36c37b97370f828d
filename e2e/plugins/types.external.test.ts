import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY, temporaryDirectory } from "../../test-support/files.ts";
import { runProgram } from "../support/programs.ts";

// The lines marked as errors prove that the types are real, and not `any`.
const PROGRAM = `
import { createServer } from "node:https";
import { createBroker, definePlugin } from "ferrymq";

export default definePlugin<{ maxBytes: number }>(async (options, broker) => {
  broker.on("drop", ({ message, reason }) => broker.log.warn({ user: message.user }, reason));
  // @ts-expect-error
  broker.on("disconnect", ({ reason }) => reason === "bored");
  // @ts-expect-error
  broker.on("connect", (client) => client.destination);
  // @ts-expect-error
  options.maxBites;
  return {
    authenticate: async (_login, { headers, protocol }) => headers?.cookie === protocol && { name: "ann", expiresAt: 7 },
    onPublish(message, client) {
      if (message.size > options.maxBytes) return false;
      if (client.anonymous) return { body: message.json<object>(), properties: { seen: true } };
    },
  };
});

const broker = await createBroker({ onPublish() {}, plugins: [{ module: "./a.mjs", options: { a: 1 } }] });
broker.attach(createServer(), { path: "/mq" });
console.log(broker.stats().messages.dropped.expired, await broker.disconnect({ user: "ann" }));
// @ts-expect-error
await createBroker({ onPublish: async () => false });
`;

test("hooks, events and options are typed in the built package", async () => {
  const project = temporaryDirectory({ "plugin.mts": PROGRAM });
  fs.mkdirSync(path.join(project, "node_modules"));
  fs.symlinkSync(REPOSITORY, path.join(project, "node_modules/ferrymq"));
  const compiler = path.join(REPOSITORY, "node_modules/typescript/bin/tsc");
  const nodeTypes = ["--types", "node", "--typeRoots", path.join(REPOSITORY, "node_modules/@types")];
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", ...nodeTypes];

  const exit = await runProgram(process.execPath, [compiler, ...flags, "plugin.mts"], { cwd: project });

  expect(exit).toMatchObject({ stdout: "", code: 0 });
});
