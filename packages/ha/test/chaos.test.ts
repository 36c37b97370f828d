import { seedsToRun } from "@ferrymq/store/testing";
import { expect, test } from "vitest";
import { World } from "./world.ts";

/** scripts/soak.mjs counts on this, in each of the two modes. */
const FAULTS_PER_SEED = 25;

function doHarm(world: World): void {
  const { random, network, hosts } = world;
  const running = hosts.filter(({ isRunning }) => isRunning);
  const host = random.oneIn(2) ? (world.master ?? random.pick(running)) : random.pick(running);
  const other = random.pick([...hosts.map(({ name }) => name), "etcd"]);
  random.pick([
    () => host.kill(),
    () => host.cutPower(),
    () => host.cutPowerWithin(random.below(150)),
    () => host.stop(),
    () => network.frozen.add(host.name),
    () => world.isolate(host),
    () => network.cuts.add(`${host.name}>${other}`),
    () => network.cuts.add(`${other}>${host.name}`),
  ])();
}

function mend({ network, hosts }: World, isMended: () => boolean): void {
  if (isMended()) network.cuts.clear();
  if (isMended()) network.frozen.clear();
  for (const host of hosts) if (!host.isRunning && isMended()) host.start();
}

const cases = seedsToRun(8).flatMap((seed) => [["pair", 2, seed] as const, ["etcd", 3, seed] as const]);

test.each(cases)(
  "%s of %i: no fault loses a confirmation, and none needs an operator (seed %i)",
  async (mode, size, seed) => {
    const world = new World(mode, size, seed);
    const { random } = world;
    await world.start();
    world.network.hasHiccups = true;
    for (let faults = 0; faults < FAULTS_PER_SEED; faults++) {
      if (!world.hosts.some(({ isRunning }) => isRunning)) random.pick(world.hosts).start();
      doHarm(world);
      await world.run(random.below(random.pick([100, 1500, 5000])));
      mend(world, () => !random.oneIn(4));
      await world.run(random.below(random.pick([100, 1500, 5000])));
    }

    world.network.hasHiccups = false;
    // A power cut that is still to come would strike after the last repair.
    for (const { disk } of world.hosts) disk.faultAt = () => undefined;
    await world.until(() => {
      mend(world, () => true);
      return world.isSettled;
    });
    await world.untilConfirmed(3);
    expect(world.terms.length).toBeGreaterThan(1);
  },
);
