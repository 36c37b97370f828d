import { afterEach } from "vitest";
import { printBrokersComplaints } from "./broker.ts";

afterEach(async ({ task }) => {
  if (task.result?.state === "fail") await printBrokersComplaints();
});
