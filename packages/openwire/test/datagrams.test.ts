import fc from "fast-check";
import { expect, test } from "vitest";
import { openwireUdpProtocol } from "../src/index.ts";
import { frame, Harness, LOGIN, textMessage } from "./harness.ts";

const udpHarness = () => new Harness({ protocol: openwireUdpProtocol });
const echoOf = (ping) => ({ kind: "keepAliveInfo", commandId: ping.commandId });
const numbered = (commandId) => textMessage({ commandId, type: String(commandId) });
const sentTypes = (harness) => harness.submitted("send").map(({ message }) => message.headers.type);

test("nothing reaches the core until the peer has echoed a ping", () => {
  const harness = udpHarness().say(LOGIN);
  const [ping] = harness.heard();
  expect(harness.say(echoOf({ commandId: 1 })).commands).toEqual([]);
  expect(harness.say(echoOf(ping)).heard()).toMatchObject([
    { kind: "brokerInfo", commandId: 1 },
    { kind: "response", commandId: 2, correlationId: 1 },
  ]);
});

test("a peer that has not logged in is never sent more bytes than it sent", () => {
  const datagram = fc.oneof(
    fc.constantFrom(LOGIN, { kind: "replayRequest", commandId: 2, first: 1, last: 9999 }, "echo", "wait"),
    fc.nat(9).map((commandId) => ({ kind: "flushCommand", commandId })),
    fc.nat(9).map((commandId) => ({ kind: "keepAliveInfo", commandId, responseRequired: true })),
  );
  fc.assert(
    fc.property(fc.array(datagram, { maxLength: 30 }), (steps) => {
      const harness = udpHarness();
      harness.refusals.login = "bad-credentials";
      let received = 0;
      for (const step of [LOGIN, ...steps]) {
        if (step === "wait") {
          harness.clock.advance(600);
        } else {
          const bytes = frame(step === "echo" ? echoOf({ commandId: harness.pipe.frames[0].readInt32BE(5) }) : step);
          received += bytes.length;
          harness.handler.onData(bytes, 0);
        }
        expect(Buffer.concat(harness.pipe.frames).length).toBeLessThanOrEqual(received);
      }
    }),
  );
});

test("commands are acted on once and in order, however their datagrams arrive", async () => {
  const numbers = [2, 3, 4, 5, 6, 7, 8, 9];
  await fc.assert(
    fc.asyncProperty(fc.shuffledSubarray([...numbers, ...numbers], { minLength: 16 }), async (order) => {
      const harness = await Harness.loggedInOverUdp();
      for (const number of order) harness.say(numbered(number));
      expect(sentTypes(harness)).toEqual(numbers.map(String));
    }),
  );
});

test("a gap that stays open is asked for", async () => {
  const harness = (await Harness.loggedInOverUdp()).say(numbered(4));
  harness.clock.advance(250);
  expect(harness.heard()).toContainEqual(expect.objectContaining({ kind: "replayRequest", first: 2, last: 3 }));
});

test("a client of a connection that is gone is reset, and not asked to repeat its messages", () => {
  const harness = udpHarness().say(numbered(7));
  expect(harness).toMatchObject({ commands: [], pipe: { closed: true, frames: [Buffer.of(0, 0, 0, 1, 0xff)] } });
});

test("fragments and waiting datagrams are bounded", async () => {
  const data = Buffer.alloc(50_000);
  const endless = await Harness.loggedInOverUdp();
  for (let commandId = 2; commandId < 30; commandId++) endless.say({ kind: "fragment", commandId, data });
  const gapped = await Harness.loggedInOverUdp();
  for (let commandId = 3; commandId < 400; commandId++) gapped.say({ kind: "fragment", commandId, data });
  expect([endless.pipe.closed, gapped.pipe.closed]).toEqual([true, true]);
});

test("before the login, far less may wait", () => {
  const opening = (commandId) => ({ kind: "replayRequest", commandId, first: 1 });
  const unproved = udpHarness();
  for (let commandId = 1; commandId < 100; commandId++) unproved.say(opening(commandId));

  const reachable = udpHarness().say(opening(2));
  reachable.say(echoOf(reachable.heard()[0]));
  const data = Buffer.alloc(50_000);
  for (let commandId = 3; commandId < 8; commandId++) reachable.say({ kind: "fragment", commandId, data });
  expect([unproved.pipe.closed, reachable.pipe.closed]).toEqual([true, false]);
  expect(reachable.say({ kind: "fragment", commandId: 8, data }).pipe.closed).toBe(true);
});
