// Vitest runs this before each test file. A module that a file imports may have been loaded for an earlier one.
import { afterAll, afterEach } from "vitest";
import { printBrokersComplaints } from "./broker.ts";
import { cleanUp } from "./cleanup.ts";

afterAll(cleanUp);

afterEach(async ({ task }) => {
  if (task.result?.state === "fail") await printBrokersComplaints();
});
