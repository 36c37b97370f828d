import { Journal } from "@ferrymq/store";
import { expect, onTestFinished, test, vi } from "vitest";
import { World } from "./world.ts";

test("a slave that was left behind is not elected, and waits for a copy that is in step", async () => {
  const world = new World("etcd", 2);
  const [a, b] = await world.start();
  b.cutPower();
  await world.untilConfirmed(5);
  a.cutPower();
  b.start();
  await world.run(10_000);
  expect(b.role.reason).toContain("not in step");
  await expect(world.during(b.candidate.promote())).rejects.toThrow("etcd elects the master");

  a.start();

  await world.until(() => a.isServing && b.isInStep);
});

test("without etcd a master serves on, until it loses a slave", async () => {
  const world = new World("etcd", 3);
  const [a, b] = await world.start();
  for (const { name } of world.hosts) world.network.cuts.add(`${name}>etcd`);
  await world.untilConfirmed(100);
  expect(world.terms).toHaveLength(1);

  b.kill();

  await world.until(() => !a.isServing);
  world.network.cuts.clear();
  await world.untilConfirmed(3);
});

test("a master that is cut off from etcd alone is replaced, and becomes a slave", async () => {
  const world = new World("etcd", 3);
  const [a] = await world.start();
  world.network.cuts.add("a>etcd");
  await world.until(() => world.terms.length === 2 && !a.isServing);
  world.network.cuts.clear();
  await world.until(() => a.isInStep);
});

test("when etcd has lost its record, only the operator can say which copy is the newest", async () => {
  const world = new World("etcd", 2);
  const [a, b] = await world.start();
  world.etcd.erase();
  await world.until(() => !a.isServing);
  await world.run(10_000);
  expect(world.master).toBeUndefined();
  expect(a.role.reason).toContain("etcd has no record");

  await world.during(a.candidate.promote());

  await world.until(() => a.isServing && b.isInStep);
});

test("brokers that start together elect one master", async () => {
  const world = new World("etcd", 5);
  for (const host of world.hosts) host.start();
  await world.until(() => world.isSettled);
  expect(world.terms).toHaveLength(1);
});

test("with shutdownOnMasterFailure a slave stops where it would have stood for election", async () => {
  const world = new World("etcd", 2);
  world.hosts[1].options = { shutdownOnMasterFailure: true };
  const [a, b] = await world.start();
  a.kill();
  await world.until(() => !b.isRunning);
  expect(world.terms).toHaveLength(1);
});

test("a master takes eight slaves, and tells a ninth why not", async () => {
  const world = new World("etcd", 10);
  for (const host of world.hosts) host.start();
  const isRefused = ({ role }) => role.reason?.includes("it has as many slaves as it takes");

  await world.until(() => world.hosts.filter(({ isInStep }) => isInStep).length === 8 && world.hosts.some(isRefused));

  expect(world.master.role.slaves).toHaveLength(8);
});

test("a slave that answers but syncs nothing holds up its master for a minute, and no longer", async () => {
  const world = new World("etcd", 2);
  await world.start();
  const hanging = vi.spyOn(Journal.prototype, "commitCopies").mockReturnValue(new Promise(() => {}));
  onTestFinished(() => hanging.mockRestore());
  await world.until(() => hanging.mock.calls.length > 0);
  const stalledAt = world.clock.now();

  await world.untilConfirmed(2);

  expect(Math.round((world.clock.now() - stalledAt) / 1000)).toBe(60);
  expect(world.terms).toHaveLength(1);
});
