import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { BasePipe } from "../src/index.ts";
import { baseSettings, recordingProtocol } from "./support.ts";

/** A pipe with no socket, whose peer takes everything and hangs up when asked. */
class TestPipe extends BasePipe {
  transmit() {}
  unsentBytes = () => 0;
  destroy = vi.fn(() => this.onSocketGone());
  setReading() {}
  endOutput = () => this.onSocketGone();

  hangUp = () => this.onInputEnd();
  reset = () => this.onSocketGone();

  hear() {
    this.beginRead();
    this.receive(Buffer.from("x"));
    this.endRead(1);
  }
}

const pipes = [];

function open(maxInactivityMs = 0) {
  const { log, context } = baseSettings().settings;
  const protocol = recordingProtocol("test");
  const pipe = new TestPipe({ address: "127.0.0.1", port: 1 }, { log, maxInactivityMs });
  pipe.start(protocol, context(), 30_000);
  pipes.push(pipe);
  return protocol.sessions[0];
}

const pass = (durationMs) => vi.advanceTimersByTimeAsync(durationMs);

beforeEach(() => void vi.useFakeTimers());
afterEach(async () => {
  for (const pipe of pipes.splice(0)) pipe.close();
  await vi.runAllTimersAsync();
  vi.useRealTimers();
});

test("a trickle of bytes does not put off the deadline for a login", async () => {
  const { pipe, events } = open();
  for (let seconds = 0; seconds < 29; seconds++) {
    pipe.hear();
    await pass(1000);
  }
  expect(events).toEqual([]);
  await pass(1100);
  expect(events).toEqual(["silence", "close"]);
});

test("a client with no idle limits stays for ever", async () => {
  const { pipe, events } = open();
  pipe.setIdleLimits(0, 0);
  await pass(3_600_000);
  expect(events).toEqual([]);
});

test("the listener's maxInactivityMs applies only to a client that agreed on no limit", async () => {
  const [without, withOwn] = [open(5000), open(5000)];
  without.pipe.setIdleLimits(0, 0);
  withOwn.pipe.setIdleLimits(60_000, 0);
  await pass(5100);
  expect([without.events, withOwn.events]).toEqual([["silence"], []]);
});

test("silence counts from the last byte, and is never called early", async () => {
  const { pipe, events } = open();
  pipe.setIdleLimits(3000, 0);
  await pass(2500);
  pipe.hear();
  await pass(2999);
  expect(events).toEqual([]);
  await pass(50);
  expect(events).toEqual(["silence"]);
});

test("a pause is not counted as silence", async () => {
  const { pipe, events } = open();
  pipe.setIdleLimits(3000, 0);
  pipe.pause();
  await pass(60_000);
  pipe.resume();
  await pass(2999);
  expect(events).toEqual([]);
  await pass(50);
  expect(events).toEqual(["silence"]);
});

test("a login that waits for the broker is not counted against the client", async () => {
  const { pipe, events } = open();
  await pass(1000);
  pipe.pause();
  await pass(60_000);
  pipe.resume();
  await pass(28_000);
  expect(events).toEqual([]);
  await pass(1100);
  expect(events).toEqual(["silence", "close"]);
});

test("our own stall is not counted as silence", async () => {
  const { pipe, events } = open();
  pipe.setIdleLimits(3000, 0);
  const beforeStall = performance.now.bind(performance);
  const stall = vi.spyOn(performance, "now").mockImplementation(() => beforeStall() + 60_000);
  await pass(2900);
  expect(events).toEqual([]);
  await pass(200);
  expect(events).toEqual(["silence"]);
  stall.mockRestore();
});

test.each([60_000, -60_000])("a step of the wall clock by %i ms moves no deadline", async (stepMs) => {
  const { pipe, events } = open();
  pipe.setIdleLimits(3000, 0);
  await pass(1500);
  vi.setSystemTime(Date.now() + stepMs);
  pipe.hear();
  await pass(2000);
  vi.setSystemTime(Date.now() + stepMs);
  await pass(900);
  expect(events).toEqual([]);
  await pass(200);
  expect(events).toEqual(["silence"]);
});

test("heart-beats are due early, and other output puts them off", async () => {
  const { pipe, events } = open();
  pipe.setIdleLimits(0, 1000);
  await pass(900);
  expect(events).toEqual(["idle"]);
  for (let count = 0; count < 10; count++) {
    pipe.write(Buffer.from("x"));
    await pass(500);
  }
  expect(events).toEqual(["idle"]);
  await pass(400);
  expect(events).toEqual(["idle", "idle"]);
});

test("a close gives up on a peer that never reads", async () => {
  const { pipe, events } = open();
  Object.assign(pipe, { unsentBytes: () => 5, endOutput() {} });
  pipe.write(Buffer.from("ERROR"));
  pipe.close();
  await pass(4900);
  expect(events).toEqual([]);
  await pass(200);
  expect(events).toEqual(["close"]);
  expect(pipe.destroy).toHaveBeenCalledOnce();
});

test("what a peer sent before it hung up waits out a pause of any length", async () => {
  const { pipe, events, text } = open();
  pipe.pause();
  pipe.hear();
  pipe.hangUp();
  await pass(600_000);
  expect([text(), events]).toEqual(["", ["congested"]]);
  pipe.resume();
  await pass(10);
  expect([text(), events]).toEqual(["x", ["congested", "close"]]);
});

test("a broken connection is reported within a deadline, even to an adapter that has paused", async () => {
  const { pipe, events } = open();
  pipe.pause();
  pipe.reset();
  await pass(5100);
  expect(events).toEqual(["congested", "close"]);
});
