import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";

const BODY_BYTES = 100_000;

/** The threads of a broker that has stored some messages. */
async function threadsOf(env = {}) {
  const { pid, ports } = await startBroker({ env });
  const client = await connectStomp(ports.stomp);
  for (let count = 0; count < 40; count++) await client.send("/queue/a", "x".repeat(BODY_BYTES), { persistent: true });
  return fs.readdirSync(`/proc/${pid}/task`).map((thread) => {
    const [, writtenBytes] = /wchar: (\d+)/.exec(fs.readFileSync(`/proc/${pid}/task/${thread}/io`, "utf8"));
    return { isLowered: os.getPriority(Number(thread)) > os.getPriority(), writesMessages: writtenBytes > BODY_BYTES };
  });
}

test("on a small machine V8's threads give way to the broker's own, and to those that write to disk", async () => {
  const threads = await threadsOf();
  const writers = threads.filter(({ writesMessages }) => writesMessages);
  expect(threads.filter(({ isLowered }) => isLowered)).toHaveLength(os.availableParallelism() < 5 ? 5 : 0);
  expect(writers.length).toBeGreaterThan(0);
  expect(writers.filter(({ isLowered }) => isLowered)).toEqual([]);
});

test("an operator who chooses the number of V8's threads keeps their priority", async () => {
  const threads = await threadsOf({ NODE_OPTIONS: "--v8-pool-size=1" });
  expect(threads.filter(({ isLowered }) => isLowered)).toEqual([]);
});
