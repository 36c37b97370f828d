import type { Gateway } from "@ferrymq/commands";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { RequestClient } from "../src/request-client.ts";
import { Subscribers } from "../src/subscribers.ts";

const MINUTE = 60_000;
const gateway: Gateway = { brokerId: "", brokerName: "", open: () => ({ id: "", submit() {}, close() {} }) };

function setUp() {
  const clock = new FakeClock();
  const subscribers = new Subscribers(clock);
  const poll = (owner: string, isKnown: boolean) => {
    const subscriber = subscribers.claim(owner, "topic", new RequestClient(gateway, "rest", { address: "", port: 0 }));
    subscribers.release(subscriber, isKnown);
    return subscriber.client;
  };
  return { clock, poll };
}

test("a subscription lasts for half an hour after each request", () => {
  const { clock, poll } = setUp();
  const client = poll("a", true);
  clock.advance(29 * MINUTE);
  expect(poll("a", true)).toBe(client);
  clock.advance(29 * MINUTE);
  expect(client.isOpen).toBe(true);
  clock.advance(MINUTE);
  expect(client.isOpen).toBe(false);
});

test("one whose cookie never comes back lasts for a minute", () => {
  const { clock, poll } = setUp();
  const [forgotten, returning] = [poll("a", false), poll("b", false)];
  poll("b", true);
  clock.advance(MINUTE);
  expect([forgotten.isOpen, returning.isOpen]).toEqual([false, true]);
});

test("a client that polls fast with no cookie displaces only its own kind", () => {
  const { poll } = setUp();
  const named = poll("named", true);
  const strays = Array.from({ length: 1500 }, (_, index) => poll(`stray-${index}`, false));
  expect(strays.filter(({ isOpen }) => isOpen)).toHaveLength(1000);
  expect(named.isOpen).toBe(true);
});
