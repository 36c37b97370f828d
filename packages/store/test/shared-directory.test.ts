import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { FencedError, Journal } from "../src/index.ts";
import { SeededRandom, SimulatedDisk } from "../src/testing/index.ts";
import { add, range, remove, sequencesIn, sized } from "./samples.ts";

/** A mount that grants every lock, as after a lock server's restart, and whose user can be paused before any step. */
function mountWithoutLocks(disk) {
  const gate = { stepsLeft: Infinity, onPaused: () => {}, resume: () => {}, resumed: undefined };
  const pausable = (target) =>
    Object.fromEntries(
      Object.entries(target).map(([name, act]) => [
        name,
        async (...args) => {
          if (--gate.stepsLeft === 0) {
            gate.resumed = new Promise((resolve) => {
              gate.resume = resolve;
            });
            gate.onPaused();
          }
          await gate.resumed;
          const result = await act(...args);
          return name === "open" ? pausable(result) : result;
        },
      ]),
    );
  return { gate, disk: { ...pausable(disk.mount()), tryLock: async () => ({ release: async () => {} }) } };
}

function sharedJournal(disk, options = {}) {
  const clock = new FakeClock();
  return new Journal({
    directory: "/j",
    log: SILENT_LOG,
    disk,
    clock,
    segmentBytes: 2048,
    waitForLock: true,
    ...options,
  });
}

test.each(range(1, 150))(
  "a master paused at any step confirms nothing that its successor lacks (seed %i)",
  async (seed) => {
    const disk = new SimulatedDisk(seed);
    const old = mountWithoutLocks(disk);
    const first = sharedJournal(old.disk);
    await first.open();
    const kept = [];
    old.gate.stepsLeft = 1 + new SeededRandom(seed).below(400);
    const paused = new Promise((resolve) => {
      old.gate.onPaused = resolve;
    });
    // Most messages are removed again, so that it also compacts, checkpoints and deletes.
    const writing = (async () => {
      for (let sequence = 1; ; sequence += 2) {
        await first.commit([add(sized(sequence, 50), 1), add(sized(sequence + 1, 900), 2), remove(2, sequence - 1)]);
        kept.push(sequence);
      }
    })().catch((error) => error);

    await paused;
    const second = sharedJournal(mountWithoutLocks(disk).disk);
    await second.open();
    for (const sequence of range(10_001, 10_012)) await second.commit([add(sized(sequence, 900), 3)]);
    await second.tidy();
    old.gate.resume();
    expect(await writing).toBeInstanceOf(Error);
    await first.close().catch(() => {});
    const held = await sequencesIn(second, 1);
    expect(held.slice(0, kept.length)).toEqual(kept);

    disk.cutPower();
    const third = sharedJournal(disk.mount());
    await third.open();
    expect(await sequencesIn(third, 1)).toEqual(held);
    expect(await sequencesIn(third, 3)).toEqual(range(10_001, 10_012));
    expect(third.epoch).toBe(3);
  },
);

test("an idle master finds a newer epoch by itself", async () => {
  const disk = new SimulatedDisk(1);
  const losses = [];
  const first = sharedJournal(mountWithoutLocks(disk).disk, { onLost: (loss) => losses.push(loss) });
  await first.open();
  await sharedJournal(mountWithoutLocks(disk).disk).open();

  await expect(first.tidy()).rejects.toBeInstanceOf(FencedError);
  expect(losses).toHaveLength(1);
});
