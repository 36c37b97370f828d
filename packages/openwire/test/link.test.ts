import { Destination } from "@ferrymq/commands";
import { describe, expect, test } from "vitest";
import { AdvisoryReader } from "../src/link/advisory-reader.ts";
import { readBridgeSettings } from "../src/link/bridge-settings.ts";
import { overlapOf } from "../src/link/lists.ts";
import { RecentIds } from "../src/link/recent-ids.ts";
import { ShownDemand } from "../src/link/shown-demand.ts";

const topic = (name) => Destination.named("topic", name);

test.each([
  ["a.>", "*.b", "a.b"],
  ["a.*.c", "*.b.>", "a.b.c"],
  ["a.>", "a", "a"],
  [">", "a.*", "a.*"],
  ["a.*", "a", undefined],
  ["a.b", "a.c", undefined],
])("what both %s and %s match is %s", (first, second, both) => {
  expect(overlapOf(topic(first), topic(second))?.name).toBe(both);
  expect(overlapOf(topic(second), topic(first))?.name).toBe(both);
});

test("a bridge's settings are read as Java writes them", () => {
  const networkProperties = String.raw`#Thu Dec 31
name=z\u00FCrich\: east
consumerTTL=-1
excludedDestinations=[queue\://a.>, topic\://b?forceDurable\=true]
`;
  expect(readBridgeSettings({ duplex: true, networkProperties })).toMatchObject({
    name: "zürich: east",
    settings: { duplex: true, consumerTTL: -1, excludedDestinations: ["queue://a.>", "topic://b"], prefetchSize: 1000 },
  });
});

describe("the ids of recent messages", () => {
  const message = (id) => ({ id, destination: Destination.named("queue", "q") });

  test("are read as the first release stored them", () => {
    const ids = new RecentIds(new Map([["7", JSON.stringify([7, "ID:a:1:1:5 queue://q"])]]));
    expect([ids.has(message("ID:a:1:1:5"), 123), ids.has(message("ID:a:1:1:6"), 123)]).toEqual([true, false]);
    expect(ids.add(message("ID:a:1:1:6"), 123).key).toBe("8");
  });

  test("do not cover a message that has entered ActiveMQ anew, or has been sent back", () => {
    const ids = new RecentIds(new Map());
    const { key } = ids.add(message("m"), 100);
    expect([ids.has(message("m"), 100), ids.has(message("m"), 200)]).toEqual([true, false]);
    expect(ids.forget(message("m"))).toEqual({ key });
    expect(ids.has(message("m"), 100)).toBe(false);
  });
});

test("a consumer counts within the TTL, and one of this network that comes back by another ActiveMQ is a loop", () => {
  const [wanted, warnings] = [[], []];
  const reader = new AdvisoryReader({
    peerName: "old",
    site: { isInNetwork: (id) => id === "ferry", warn: (kind) => warnings.push(kind) },
    terms: { consumerTTL: 2 },
    count: ({ destination }) => wanted.push(destination.name),
  });
  const advise = (name, path) =>
    reader.read({
      kind: "consumerInfo",
      consumerId: { connectionId: name },
      destination: { kind: "queue", name },
      selector: null,
      subscriptionName: null,
      brokerPath: path.map((value) => ({ value })),
    });

  advise("near", ["a"]);
  advise("far", ["a", "b"]);
  advise("own", ["ferry"]);
  expect([wanted, warnings]).toEqual([["near"], []]);
  advise("round", ["ferry", "a"]);
  expect([wanted, warnings]).toEqual([["near"], ["loop"]]);
});

describe("what ActiveMQ is asked for", () => {
  function shownDemand(records = new Map()) {
    const [steps, timers] = [[], []];
    const label = ({ destination, durable }) => `${destination.name}${durable ? " durably" : ""}`;
    const asking = {
      ask: (want) => steps.push(`ask ${label(want)}`),
      withdraw: (want, done) => done(steps.push(`withdraw ${label(want)}`)),
    };
    const set = (key, value) => (value === undefined ? records.delete(key) : records.set(key, value));
    const under = (prefix) => [...records].map(([key, value]) => [key.slice(prefix.length), value]);
    const shown = new ShownDemand({
      asking,
      site: { records: { set, under } },
      after: (_, action) => timers.push(action),
    });
    const wait = () => {
      for (const action of timers.splice(0)) action();
    };
    return { shown, steps, wait, records };
  }

  test("has no gap when a subscriber reconnects, or its topic gains or loses a durable one", () => {
    const { shown, steps, wait } = shownDemand();
    const [plain, durable] = [{ destination: topic("t") }, { destination: topic("t"), durable: true }];
    for (const isWanted of [true, false, true]) shown.set(plain, isWanted);
    wait();
    for (const isWanted of [true, false]) {
      shown.set(durable, isWanted);
      wait();
    }
    expect(steps).toEqual(["ask t", "ask t durably", "withdraw t", "ask t", "withdraw t durably"]);
  });

  test("loses the durable subscriptions that ended while the link was down, and keeps the others", () => {
    const before = shownDemand();
    for (const name of ["kept", "ended"]) before.shown.set({ destination: topic(name), durable: true }, true);

    const { shown, steps, wait, records } = shownDemand(before.records);
    shown.set({ destination: topic("kept"), durable: true }, true);
    shown.dropInherited();
    wait();
    expect(steps.filter((step) => step.startsWith("withdraw"))).toEqual(["withdraw ended durably"]);
    expect(records.size).toBe(1);
  });
});
