import { validateHeaderName, validateHeaderValue } from "node:http";
import type { Gateway } from "@ferrymq/commands";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RestAdapter } from "../src/index.ts";
import { RequestClient } from "../src/request-client.ts";
import { Subscribers } from "../src/subscribers.ts";

const MINUTE = 60_000;
const gateway: Gateway = { brokerId: "", brokerName: "", open: () => ({ id: "", submit() {}, close() {} }) };

function setUp() {
  const clock = new FakeClock();
  const subscribers = new Subscribers(clock);
  const poll = (owner: string, isKnown: boolean) => {
    const subscriber = subscribers.acquire(
      owner,
      "topic",
      new RequestClient(gateway, "rest", { address: "", port: 0 }),
    );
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

test("a port holds 10,000 subscriptions, and takes another once one has ended", async () => {
  const { poll } = setUp();
  const [first] = Array.from({ length: 10_000 }, (_, index) => poll(`client-${index}`, true));
  expect(() => poll("late", true)).toThrow("At most 10000");
  first.close();
  await first.ended;
  expect(poll("late", true).isOpen).toBe(true);
});

/** An adapter whose core confirms everything, and answers each pull with the last message that was sent. */
function echoingAdapter() {
  const commands = [];
  const open = (client) => {
    const submit = (command) => {
      commands.push(command);
      const message = commands.findLast(({ kind }) => kind === "send")?.message;
      if (command.ref) client.onEvent({ kind: "confirmed", ref: command.ref });
      else if (command.kind === "setCredit") client.onEvent({ kind: message ? "deliver" : "drained", message });
    };
    return { id: "", submit, close() {} };
  };
  const context = { gateway: () => ({ open }), clock: new FakeClock(), log: SILENT_LOG, maxMessageBytes: 1000 };
  const adapter = new RestAdapter(context);
  const serve = async (method, target, headers = {}, body = Buffer.alloc(0)) => {
    const responses = [];
    await adapter.serve({
      peer: { address: "", port: 0 },
      method,
      target: `/api/message/${target}`,
      closed: new Promise(() => {}),
      header: (name) => headers[name],
      readBody: async () => body,
      respond: async (response) => responses.push(response) > 0,
    });
    expect(responses).toHaveLength(1);
    return responses[0];
  };
  return { serve, commands };
}

test.each([
  ["", 20_000],
  ["-1", 20_000],
  ["20001", 20_000],
  ["0", 0],
])("readTimeout=%s waits %i ms", async (readTimeout, drainAfterMs) => {
  const { serve, commands } = echoingAdapter();
  await serve("GET", `q?type=queue&readTimeout=${readTimeout}`);
  expect(commands.at(-1)).toMatchObject({ drainAfterMs });
});

test("any POST is taken or refused as the client's fault, and what was taken comes back as valid HTTP", async () => {
  const names = "destination type body JMSPriority JMSReplyTo JMSCorrelationID JMSTimeToLive JMSType Set-Cookie";
  const odd = fc.string({ unit: fc.constantFrom(..."aé😀%=&?/,.*> \r\n\0", "%ff", "%0d", "queue://", "-1", "9") });
  const field = fc.tuple(fc.oneof(fc.constantFrom(...names.split(" ")), odd), odd).map((pair) => pair.join("="));
  const fields = fc.array(field, { maxLength: 4 }).map((all) => all.join("&"));
  const types = [undefined, "application/x-www-form-urlencoded", "text/plain;charset=utf-16", "text/xml;charset=?"];
  const bodies = fc.oneof(fields, fc.uint8Array()).map((content) => Buffer.from(content));
  const paths = fc.oneof(fc.constant("q"), odd);
  const property = fc.asyncProperty(
    paths,
    fields,
    fc.constantFrom(...types),
    bodies,
    async (path, query, type, body) => {
      const { serve } = echoingAdapter();
      const sent = await serve("POST", `${path}?${query}`, { "content-type": type }, body);
      expect(sent.status).toBeOneOf([200, 400, 415]);
      const { status, headers } = await serve("GET", "q?type=queue");
      expect(status).toBe(sent.status === 200 ? 200 : 204);
      for (const [name, value] of headers) {
        validateHeaderName(name);
        validateHeaderValue(name, value);
      }
    },
  );
  await fc.assert(property, { numRuns: 500 });
});
