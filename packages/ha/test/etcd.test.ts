import { Journal } from "@ferrymq/store";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { reportOf } from "../src/index.ts";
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

describe("minCopies", () => {
  async function expectSendsToWait(world: World, master) {
    await world.until(() => master.isServing && master.term.isFull);
    const { length } = world.confirmations;
    await world.run(70_000);
    expect(world.confirmations).toHaveLength(length);
    expect(reportOf("etcd", master.role).detail).toMatch(/^Persistent sends wait: .*replication.minCopies is/);
  }

  test("a group that has had three members confirms no message from one disk, until a slave is back", async () => {
    const world = new World("etcd", 3);
    const [a, b, c] = await world.start();
    b.kill();
    await world.untilConfirmed(5);
    c.kill();
    await expectSendsToWait(world, a);

    b.start();

    await world.untilConfirmed(5);
    expect([a.term.isFull, world.terms.length]).toEqual([false, 1]);
  });

  test("a successor remembers that the group has had three, and still stores removals", async () => {
    const world = new World("etcd", 3);
    const [a, b, c] = await world.start();
    c.kill();
    await world.untilConfirmed(5);
    b.hasNoClients = true;
    a.kill();
    await expectSendsToWait(world, b);

    await expect(world.during(b.term.commit([{ kind: "drop", backlog: 1 }]))).resolves.toBeUndefined();
  });

  test("a group of two serves on one broker", async () => {
    const world = new World("etcd", 2);
    const [a, b] = await world.start();
    b.kill();
    await world.untilConfirmed(30);
    expect(reportOf("etcd", a.role).detail).toContain("on this machine only");
  });

  test("set to 1, it lets the last of three serve", async () => {
    const world = new World("etcd", 3);
    for (const host of world.hosts) host.options = { minCopies: 1 };
    const [a, b, c] = await world.start();
    b.kill();
    c.kill();
    await world.untilConfirmed(30);
    expect(a.term.isFull).toBe(false);
  });

  test("set to 2, it holds a pair's sends while the slave is stopped", async () => {
    const world = new World("pair", 2);
    for (const host of world.hosts) host.options = { minCopies: 2 };
    for (const host of world.hosts) host.start();
    await world.untilConfirmed(3);
    const [a, b] = world.hosts;
    b.stop();
    await expectSendsToWait(world, a);
  });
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
