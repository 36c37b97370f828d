import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { Surveys } from "../src/findings.ts";

test("callers share a survey, and a slow one is kept for ten times as long as it took", async () => {
  const clock = new FakeClock();
  let count = 0;
  const troubles = async () => {
    count++;
    clock.advance(1000);
    return { items: [], counts: [] };
  };
  const newServing = () => ({ core: { operator: { troubles } }, network: { map: () => ({ links: [] }) } });
  const [surveys, serving] = [new Surveys(clock), newServing()];

  await Promise.all([surveys.troubles(serving), surveys.troubles(serving)]);
  clock.advance(8999);
  await surveys.troubles(serving);
  expect(count).toBe(1);
  clock.advance(1);
  await surveys.troubles(serving);
  await surveys.troubles(newServing());
  expect(count).toBe(3);
});
