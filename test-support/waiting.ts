import { expect, vi } from "vitest";

/** Only there to name what a failing test was waiting for, so it is far longer than anything should take. */
export const PATIENCE_MS = 50_000;

/** For state that no event announces: repeats the check until it throws no more. */
export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: PATIENCE_MS, interval: 20 });
}

/** Resolves to the first truthy value. */
export function until<Result>(read: () => Result | Promise<Result>) {
  return vi.waitUntil(read, { timeout: PATIENCE_MS, interval: 5 });
}

/** Like `expect`, but it reads again until the matcher passes. */
export function expectSoon<Value>(read: () => Value | Promise<Value>) {
  return expect.poll(read, { timeout: PATIENCE_MS });
}

/** On a fake clock and disk all work is microtasks, so this lets all of it finish. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

export async function microtasks(count: number): Promise<void> {
  for (let left = count; left > 0; left--) await null;
}
