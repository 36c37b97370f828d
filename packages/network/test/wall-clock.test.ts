import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { topic } from "../../core/test/harness.ts";
import { World } from "./world.ts";

const NEWS = topic("news");
const DAY_MS = 24 * 3_600_000;
const SESSION = { clientId: "device", takeOver: true, session: { resume: true, keepForMs: Infinity } };

async function pair() {
  const world = new World();
  const [a, b] = await world.addBrokers(["a", "b"]);
  return { world, a, b, link: await world.link(a, b, { duplex: true }) };
}

test("a wall clock that is stepped forward does not end the wait for a broker that is away", async () => {
  const { world, a, b, link } = await pair();
  const subscriber = await b.connect();
  await subscriber.subscribe(NEWS);
  await nextTurn();
  link.cut();
  await (await a.connect()).send(NEWS, "kept", { persistence: Persistence.none });

  a.clock.stepWallClock(DAY_MS);
  await world.advance(2000);
  await link.heal();

  expect(await subscriber.drain()).toEqual(["kept"]);
});

test.each([
  [DAY_MS, 1000, "waiting"],
  [-DAY_MS, 5000, "unavailable"],
])("a step of %i ms does not change how long a client waits for its session", async (stepMs, waitMs, expected) => {
  const { world, a, b, link } = await pair();
  await a.connect(SESSION);
  await nextTurn();
  link.cut();
  let outcome = "waiting";
  b.connect(SESSION).catch(({ reason }) => (outcome = reason));
  await nextTurn();

  b.clock.stepWallClock(stepMs);
  await world.advance(waitMs);

  expect(outcome).toBe(expected);
});

test("a wall clock that is stepped forward does not end another broker's trace", async () => {
  const { a, b } = await pair();
  const events = [];
  a.network.insight.trace(NEWS, (event) => events.push(event));
  await nextTurn();

  b.clock.stepWallClock(DAY_MS);
  await b.advance(1000);
  await (await b.connect()).send(NEWS, "seen");
  await nextTurn();

  expect(events).not.toEqual([]);
});
