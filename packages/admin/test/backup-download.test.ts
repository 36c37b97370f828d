import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test, vi } from "vitest";
import { sendBackup } from "../src/backup-download.ts";

function startSending() {
  const clock = new FakeClock();
  const response = Object.assign(new PassThrough(), { writeHead() {}, flushHeaders() {} });
  const givingUp = new AbortController();
  async function* pieces() {
    for (;;) yield Buffer.alloc(3 * 1024 * 1024);
  }
  const backup = { messages: 1, records: 1, pieces: pieces(), signal: givingUp.signal, close: vi.fn() };
  return { clock, response, givingUp, backup, sending: sendBackup(backup, response, clock) };
}

test("a reader may be slow, but one that takes nothing for a minute loses its backup", async () => {
  const { clock, response, backup, sending } = startSending();
  for (let round = 0; round < 5; round++) {
    await nextTurn();
    clock.advance(59_000);
    response.read();
  }
  await nextTurn();
  expect(backup.close).not.toHaveBeenCalled();

  clock.advance(60_000);

  await expect(sending).rejects.toThrow("The reader took less than a mebibyte in 60 s");
  expect([response.destroyed, backup.close.mock.calls.length]).toEqual([true, 1]);
});

test("a backup that the broker gives up is cut off at once, although its reader is stalled", async () => {
  const { response, givingUp, sending } = startSending();
  await nextTurn();

  givingUp.abort(new Error("The disk has filled up"));

  await expect(sending).rejects.toThrow("The disk has filled up");
  expect(response.destroyed).toBe(true);
});
