import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { RunningCalls } from "../src/running-calls.ts";

function start(calls) {
  const call = {};
  calls.add(new Promise((resolve, reject) => Object.assign(call, { resolve, reject })));
  return call;
}

test("settled waits for the calls so far, and drained for later ones too, in any order and with any outcome", async () => {
  const calls = new RunningCalls();
  const [first, second] = [start(calls), start(calls)];
  const [onSettled, onDrained] = [vi.fn(), vi.fn()];
  calls.settled().then(onSettled);
  calls.drained().then(onDrained);
  const later = start(calls);
  const waitsOverAfter = async (end) => {
    end();
    await nextTurn();
    return [onSettled, onDrained].map(({ mock }) => mock.calls.length > 0);
  };
  expect(await waitsOverAfter(() => second.reject(new Error("failed")))).toEqual([false, false]);
  expect(await waitsOverAfter(first.resolve)).toEqual([true, false]);
  expect(await waitsOverAfter(later.resolve)).toEqual([true, true]);
});
