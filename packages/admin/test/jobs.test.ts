import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { Jobs } from "../src/jobs.ts";

const ABOUT = { operation: "purge", target: "queue://a", user: "ada", total: 10 };

test("a job shows its progress while it runs, and a cancel keeps what it did", async () => {
  const clock = new FakeClock();
  const jobs = new Jobs(clock, SILENT_LOG);
  const starting = jobs.start(ABOUT, 100, ({ onProgress, signal }) => {
    onProgress?.(4);
    return new Promise((resolve) => signal?.addEventListener("abort", () => resolve({ count: 5, left: {} })));
  });
  clock.advance(100);
  const { id, state, count } = await starting;

  expect({ state, count }).toEqual({ state: "running", count: 4 });
  expect(await jobs.cancel(id)).toMatchObject({ state: "cancelled", count: 5 });
});

test("old jobs make way, but never one that runs, and only so many run at once", async () => {
  const jobs = new Jobs(new FakeClock(), SILENT_LOG);
  const endless = () => void jobs.start(ABOUT, 1, () => new Promise(() => {}));
  endless();
  for (let count = 0; count < 150; count++) await jobs.start(ABOUT, 1, async () => ({ count: 0, left: {} }));
  expect(jobs.all).toHaveLength(100);
  expect(jobs.all[0]).toMatchObject({ id: 1, state: "running" });

  for (let count = 1; count < 16; count++) endless();
  await expect(jobs.start(ABOUT, 1, async () => ({ count: 0, left: {} }))).rejects.toMatchObject({
    reason: "limit-exceeded",
  });
});

test.each([
  [{ count: 3, left: {} }, 3, undefined],
  [{ count: 0, left: {} }, undefined, "There was none to take"],
  [{ count: 1, left: { held: 2 } }, 4, "Left where they were: 2 held by a client. 1 of the chosen had gone already"],
])("a job that did %j, of %s that were named, warns: %s", async (result, chosenCount, warning) => {
  const job = await new Jobs(new FakeClock(), SILENT_LOG).start({ ...ABOUT, chosenCount }, 1, async () => result);
  expect(job.warning).toBe(warning);
});
