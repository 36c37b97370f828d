import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { Journal } from "@ferrymq/store";
import { SimulatedDisk } from "@ferrymq/store/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { reportOf, StoreCandidate } from "../src/index.ts";
import { Copy } from "../src/replication/copy.ts";
import { World } from "./world.ts";

// What people do to brokers: promote them, and copy, restore or empty their directories.

const backUp = ({ disk }) => new Map(disk.paths.map((path) => [path, Buffer.from(disk.readFile(path))]));

function restore({ disk }, files): void {
  for (const path of disk.paths) disk.writeFile(path, undefined);
  for (const [path, bytes] of files) disk.writeFile(path, bytes);
}

test("promoting a master that waits for a slave does not let it defy a later slave", async () => {
  const world = new World("pair", 2);
  const [a, b] = world.hosts;
  a.options = { waitForSlave: true };
  a.start();
  await world.until(() => a.role.reason?.includes("waits for a slave"));
  await world.during(a.candidate.promote());
  b.start();
  await world.until(() => b.isInStep);

  world.isolate(a);
  await world.run(5000);

  expect(world.terms.map(({ host }) => host)).toEqual(["a", "b"]);
});

test("a slave that is promoted just as it releases its master stays the slave", async () => {
  const world = new World("pair", 2);
  const [a, b] = await world.start();
  a.cutPower();
  b.cutPower();
  b.start();
  await world.run(1000);
  let promotion: Promise<unknown> | undefined;
  b.disk.faultAt = ({ path }) => {
    if (path.includes("replica.json")) promotion ??= b.candidate.promote().catch((error) => error);
  };

  a.start();
  await world.until(() => promotion !== undefined);

  expect(await world.during(promotion)).toBeInstanceOf(Error);
  await world.until(() => b.isInStep);
  expect(world.terms.map(({ host }) => host)).toEqual(["a", "a"]);
});

test("a promotion after etcd lost its record does not count when that happens again", async () => {
  const world = new World("etcd", 2);
  const [a, b] = await world.start();
  world.etcd.erase();
  await world.until(() => a.role.reason?.includes("etcd has no record"));
  await world.during(a.candidate.promote());
  await world.until(() => b.isInStep);
  world.isolate(a);
  await world.until(() => b.isServing && !a.isServing);
  await world.untilConfirmed(3);

  world.etcd.erase();
  world.network.cuts.clear();
  await world.run(5000);

  expect(world.master).toBeUndefined();
});

test.each(["pair", "etcd"])(
  "%s: a broker started on a copy of its master's directory becomes a slave",
  async (mode) => {
    const world = new World(mode, 2);
    const [a, b] = world.hosts;
    a.start();
    await world.untilConfirmed(3);
    a.kill();
    restore(b, backUp(a));
    a.start();
    await world.untilConfirmed(3);

    b.start();
    await world.run(3000);

    expect(b.role.kind).toBe("slave");
    await world.until(() => b.isInStep);
    a.kill();
    await world.untilConfirmed(3);
  },
);

test("a master that is given its own address as its peer's serves", async () => {
  const world = new World("pair", 1);
  const [a] = world.hosts;
  a.options = { peer: "tcp://a:62626" };
  a.start();
  await world.until(() => a.isServing);
  expect(world.terms).toHaveLength(1);
});

test("a master whose journal was deleted finds the slave that took over, and starts no empty store", async () => {
  const world = new World("pair", 2);
  const [a, b] = await world.start();
  a.kill();
  await world.until(() => b.isServing);
  for (const path of a.disk.paths) if (!path.endsWith(".json")) a.disk.writeFile(path, undefined);

  a.start();

  await world.until(() => a.isInStep);
  expect(world.terms.map(({ host }) => host)).toEqual(["a", "b"]);
});

describe("a master that has lost its whole directory, and knows of no other broker", () => {
  async function afterTakeover() {
    const world = new World("pair", 2);
    const [a, b] = await world.start();
    a.kill();
    restore(a, []);
    await world.until(() => b.isServing);
    await world.untilConfirmed(3);
    return { world, a, b };
  }

  /** Starts it while the two cannot meet. The world's checks are for one store, so they forget the first. */
  async function startApart(world, a) {
    world.isolate(a);
    world.isIdle = true;
    await world.run(500);
    world.terms.length = 0;
    world.confirmations.length = 0;
    a.start();
    await world.until(() => a.isServing && world.terms.length === 1);
  }

  test("is called by the slave that took over, and follows it without ever serving", async () => {
    const { world, a } = await afterTakeover();
    a.start();
    await world.until(() => a.isInStep);
    expect(world.terms.map(({ host }) => host)).toEqual(["a", "b"]);
  });

  test("yields to that slave even if it has restarted meanwhile", async () => {
    const { world, a, b } = await afterTakeover();
    b.kill();
    a.start();
    b.start();
    await world.until(() => b.isServing && a.isInStep);
    expect(world.terms.map(({ host }) => host)).toEqual(["a", "b", "b"]);
  });

  test("gives up a store that it has already started, if that is empty", async () => {
    const { world, a, b } = await afterTakeover();
    a.hasNoClients = true;
    await startApart(world, a);
    await world.during(a.term.commit([{ kind: "record", key: "broker/run", value: "1" }]));

    world.network.cuts.clear();

    await world.until(() => a.isInStep && b.isServing);
    expect(b.role.slaves).toMatchObject([{ name: "a" }]);
  });

  test.each(["a message", "a subscription"])("keeps a store that holds %s, and both say so", async (held) => {
    const { world, a, b } = await afterTakeover();
    a.hasNoClients = held === "a subscription";
    a.options = { isDisposable: () => false };
    await startApart(world, a);
    if (a.hasNoClients) await world.during(a.term.commit([{ kind: "record", key: "subscription/1", value: "{}" }]));
    await world.run(500);

    world.network.cuts.clear();
    await world.run(3000);

    for (const { role } of [a, b]) expect(reportOf("pair", role).detail).toContain("is master too");
  });
});

test("a master that is put back to before its slave joined does not overwrite that slave", async () => {
  const world = new World("pair", 2);
  const [a, b] = world.hosts;
  a.start();
  await world.untilConfirmed(3);
  const backup = backUp(a);
  b.start();
  await world.until(() => b.isInStep);
  await world.untilConfirmed(3);
  a.cutPower();
  b.cutPower();
  restore(a, backup);
  b.start();
  await world.run(1000);

  a.options = { peer: "tcp://b:62626" };
  a.start();
  await world.run(3000);

  expect(world.master).toBeUndefined();
  await world.during(b.candidate.promote());
  await world.until(() => a.isInStep);
});

test("a copy that is put back to an earlier epoch is not elected, although etcd lists it", async () => {
  const world = new World("etcd", 2);
  const [a, b] = await world.start();
  const backup = backUp(a);
  a.kill();
  await world.until(() => b.isServing);
  a.start();
  await world.until(() => a.isInStep);
  await world.untilConfirmed(3);
  a.cutPower();
  b.cutPower();
  restore(a, backup);

  a.start();
  await world.run(5000);

  expect(world.master).toBeUndefined();
  b.start();
  await world.until(() => b.isServing && a.isInStep);
});

test.each(["pair", "etcd"])("%s: a broker started on a copy of a slave's directory cannot act for it", async (mode) => {
  const world = new World(mode, 3);
  const [a, b, c] = world.hosts;
  a.start();
  await world.untilConfirmed(1);
  b.start();
  await world.until(() => b.isInStep);
  restore(c, backUp(b));
  b.logged = [];

  c.start();
  await world.run(5000);

  expect(b.logged).toEqual([]);
  expect(world.terms).toHaveLength(1);
  c.kill();
  await world.untilConfirmed(3);
  a.kill();
  b.kill();
  c.start();
  await world.run(5000);
  expect(world.master).toBeUndefined();
  a.start();
  b.start();
  await world.untilConfirmed(3);
});

test("a lone broker's term ends as soon as its journal fails between commits", async () => {
  const disk = new SimulatedDisk(1);
  const options = { directory: "/j", disk: disk.mount(), clock: new FakeClock(), log: SILENT_LOG, segmentBytes: 4096 };
  const candidate = new StoreCandidate({
    mode: "single",
    newStore: (events) => new Journal({ ...options, ...events }),
  });
  const term = await candidate.win();
  disk.faultAt = ({ action, path }) =>
    action === "sync" && path.endsWith("checkpoint.tmp") ? "failed-sync" : undefined;

  // Each fills a segment, and after a few a checkpoint is due.
  for (let left = 20; left > 0; left--) {
    await term.commit([{ kind: "record", key: "large", value: "x".repeat(5000) }]).catch(() => {});
  }

  expect((await term.lost).message).toContain("failed to sync");
  await term.close();
});

async function copyWithState(state) {
  const copy = new Copy({
    directory: "/j",
    disk: new SimulatedDisk(1).mount(),
    clock: new FakeClock(),
    log: SILENT_LOG,
  });
  await copy.directory.make();
  await copy.directory.publish("replica.json", (file) => file.write(Buffer.from(state), 0));
  onTestFinished(() => copy.close());
  return copy;
}

// This is what users have on disk: never change it.
test("a replica.json of format 1 opens whole", async () => {
  const state = `{ "format": 1, "id": "c0", "epoch": 7, "standing": "clearing", "storeId": "5e", "clearingTo": "set-aside",
    "partner": "c1", "peer": "tcp://other:62626", "key": "k" }`;
  const copy = await copyWithState(state);

  await copy.open();

  expect(copy.state).toEqual(JSON.parse(state));
});

test("a replica.json of a newer format is refused by name, untouched", async () => {
  const copy = await copyWithState('{ "format": 2 }');

  await expect(copy.open()).rejects.toThrow(/replica\.json.* 2/);

  expect(String(await copy.directory.readSmall("replica.json"))).toBe('{ "format": 2 }');
});
