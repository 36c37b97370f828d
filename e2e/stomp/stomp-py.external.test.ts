import path from "node:path";
import { expect, test } from "vitest";
import { outputOf, requirePython } from "../support/programs.ts";
import { SharedBroker } from "../support/shared-broker.ts";

const broker = new SharedBroker();
const CLIENT = path.join(import.meta.dirname, "stomp_py_client.py");

test.each([
  ["1.0", 0],
  ["1.1", 1],
  ["1.2", 1],
])("stomp.py sends, receives and settles in STOMP %s", async (version, deadLetterCount) => {
  const python = requirePython("stomp", "python3-stomp");
  const stdout = await outputOf(python, [CLIENT, String(broker.port), version]);
  expect(JSON.parse(stdout)).toEqual({ text: "grüße", time: "12:30", binary: "00ff" });

  const queue = `/queue/python.${version}`;
  const deadLetters = await (await broker.connect()).browse("/queue/ActiveMQ.DLQ");
  expect(deadLetters.filter(({ headers }) => headers["original-destination"] === queue)).toHaveLength(deadLetterCount);
  expect(await broker.held(queue)).toEqual([]);
});
