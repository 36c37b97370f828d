import { expect, test } from "vitest";
import { stompProtocol } from "../src/index.ts";
import { frame, Harness, parse } from "./harness.ts";

const SEND = { destination: "/queue/q" };

test("CONNECT headers are split at the first colon, and neither unescaped nor trimmed", () => {
  const harness = new Harness();
  harness.feed("STOMP\r\naccept-version:1.1, 1.2\r\nlogin:dom\\cuser\r\npasscode: a:b\\n \r\n\r\n\0");
  expect(harness.commands).toMatchObject([{ credentials: { userName: "dom\\cuser", password: " a:b\\n " } }]);
});

test("CONNECTED names the version, session and server, unescaped", async () => {
  const harness = new Harness();
  await harness.connect({ "accept-version": "1.0,1.1", "client-id": "me" });
  expect(harness.commands[1]).toMatchObject({ kind: "connect", clientId: "me", orderedOutcomes: true });
  expect(harness.lastFrame.headers).toEqual({
    version: "1.1",
    session: harness.id,
    server: "FerryMQ/1.2.3 (ActiveMQ compatible)",
    "heart-beat": "0,0",
  });
});

test("with no version in common, ERROR lists the supported ones", () => {
  const harness = new Harness();
  harness.write("CONNECT", { "accept-version": "2.0" });
  expect(harness.lastFrame).toMatchObject({ command: "ERROR", headers: { version: "1.0,1.1,1.2" } });
});

test.each([
  [{ "heart-beat": "4000,10000" }, {}, "10000,4000", 9000, 5000],
  [{ "heart-beat": "1,1" }, {}, "100,100", 1200, 50],
  [{}, {}, "0,0", 0, 0],
  [{ "heart-beat": "1000,1000", "accept-version": "1.0" }, {}, "0,0", 0, 0],
  [{}, { "transport.defaultHeartBeat": "5000,0", "transport.hbGracePeriodMultiplier": "3" }, "0,5000", 16_000, 0],
])("heart-beats for %j on a listener with %j are %s", async (headers, uriOptions, agreed, silenceMs, idleMs) => {
  const harness = new Harness({ uriOptions });
  await harness.connect({ "accept-version": "1.2", ...headers });
  expect(harness.lastFrame.headers["heart-beat"]).toBe(agreed);
  expect(harness.pipe.idleLimits).toEqual({ silenceMs, idleMs });
});

test("frames behind CONNECT wait for the login, with the socket paused", async () => {
  const harness = new Harness();
  harness.feed(frame("CONNECT") + frame("SEND", SEND));
  expect([harness.commands.length, harness.pipe.paused]).toEqual([1, true]);
  await harness.admit();
  expect([harness.commands.at(-1)?.kind, harness.pipe.paused]).toEqual(["send", false]);
});

test("a broker that is unavailable hangs up on CONNECT with no ERROR, so that a failover client comes back", () => {
  const harness = new Harness();
  harness.feed(frame("CONNECT"));
  harness.emit({ kind: "closed", refusal: { reason: "unavailable", message: "The broker is stopping" } });
  expect([harness.pipe.frames, harness.pipe.closed]).toEqual([[], true]);
});

test("nothing behind a refused login reaches the core", () => {
  const harness = new Harness();
  harness.feed(frame("CONNECT") + frame("SEND", SEND));
  harness.emit({ kind: "refused", ref: 1, refusal: { reason: "bad-credentials", message: "No" } });
  harness.write("SEND", SEND);
  expect(harness.commands.map((command) => command.kind)).toEqual(["login"]);
  expect(harness.lastFrame.headers).toMatchObject({ reason: "bad-credentials", message: "No" });
  expect([harness.isCoreClosed, harness.pipe.closed]).toEqual([true, true]);
});

test.each([
  ["a long line", `a:${"x".repeat(40_000)}\n`, ""],
  ["many headers", "a:b\n".repeat(101), ""],
  ["a large body", "", "x".repeat(300_000)],
])("%s is refused before login, and accepted after it", async (_, lines, body) => {
  const before = new Harness();
  before.feed(`CONNECT\n${lines}\n${body}\0`);
  expect([before.lastFrame.command, before.commands]).toEqual(["ERROR", []]);
  const after = await Harness.connected();
  after.feed(`SEND\ndestination:q\n${lines}\n${body}\0`);
  expect(after.lastMessage.body).toHaveLength(body.length);
});

/** Header lines of this many bytes in all, line ends included. */
function linesOf(byteCount: number): string {
  const line = (length: number) => `${"a:".padEnd(length - 1)}\n`;
  return line(10_000).repeat(byteCount / 10_000) + line(byteCount % 10_000);
}

test.each([
  ["CONNECT", "bytes in a line", 32 * 1024, (count) => `${"a:".padEnd(count)}\n`],
  ["SEND", "bytes in a line", 128 * 1024, (count) => `destination:q\n${"a:".padEnd(count)}\n`],
  ["CONNECT", "headers", 100, (count) => "a:b\n".repeat(count)],
  ["SEND", "headers", 1000, (count) => "destination:q\n".repeat(count)],
  ["CONNECT", "bytes before its body", 64 * 1024, (count) => linesOf(count - "CONNECT\n\n".length)],
  ["SEND", "bytes before its body", 1024 * 1024, (count) => `destination:q\n${linesOf(count - 20)}`],
])("%s may have so many %s: %i", async (command, _what, limit, lines) => {
  for (const count of [limit, limit + 1]) {
    const harness = command === "CONNECT" ? new Harness() : await Harness.connected();
    harness.feed(`${command}\n${lines(count)}\n\0`);
    expect(harness.lastFrame.headers.message).toEqual(count > limit ? expect.stringContaining(`${limit}`) : undefined);
  }
});

test("a refusal names the receipt of the frame that it answers", async () => {
  const harness = await Harness.connected();
  const [first, second] = ["één", "a\\cb"].map((receipt) => harness.write("SEND", { ...SEND, receipt }));
  harness.confirm(first);
  harness.emit({
    kind: "refused",
    ref: (second as { ref: number }).ref,
    refusal: { reason: "no-space", message: "F" },
  });
  expect(harness.pipe.frames.map(parse)).toMatchObject([
    { command: "RECEIPT", headers: { "receipt-id": "één" } },
    { command: "ERROR", headers: { "receipt-id": "a\\cb", reason: "no-space" } },
  ]);
});

test("a bad frame's ERROR follows the receipts of the good ones, and nothing after it counts", async () => {
  const harness = await Harness.connected();
  harness.feed(frame("SEND", { ...SEND, receipt: 1 }) + frame("SEND", { receipt: 2 }) + frame("SEND", SEND));
  expect(harness.commands.map((command) => command.kind)).toEqual(["send", "setCongested", "disconnect"]);
  for (const command of harness.commands) harness.confirm(command);
  expect(harness.pipe.frames.map(parse)).toMatchObject([
    { command: "RECEIPT", headers: { "receipt-id": "1" } },
    { command: "ERROR", headers: { "receipt-id": "2", message: "SEND needs the header 'destination'" } },
  ]);
});

test("ERROR does not wait for ever behind a held send", async () => {
  const harness = await Harness.connected();
  harness.feed(`${frame("SEND", { ...SEND, receipt: 1 })}JUNK\n`);
  harness.clock.advance(5000);
  expect([harness.lastFrame.command, harness.isCoreClosed]).toEqual(["ERROR", true]);
});

test("receipts cannot pile up without bound behind a held send, and answered ones do not count", async () => {
  const harness = await Harness.connected();
  const send = () => harness.write("SEND", { ...SEND, receipt: "r".repeat(100_000) });
  for (let count = 0; count < 100; count++) harness.confirm(send());
  const kinds = Array.from({ length: 700 }, () => send()?.kind);
  expect(kinds.indexOf("disconnect")).toBe(670);
  harness.clock.advance(5000);
  expect(harness.lastFrame.headers.reason).toBe("limit-exceeded");
});

test("DISCONNECT is answered only once the core has confirmed it", async () => {
  const harness = await Harness.connected();
  harness.write("DISCONNECT", { receipt: "bye" });
  expect([harness.pipe.frames, harness.pipe.closed]).toEqual([[], false]);
  harness.confirm();
  expect([harness.lastFrame.headers["receipt-id"], harness.isCoreClosed, harness.pipe.closed]).toEqual([
    "bye",
    true,
    true,
  ]);
});

test("DISCONNECT waits 30 seconds for sends that a full destination holds, and then gets ERROR", async () => {
  const harness = await Harness.connected();
  harness.feed(frame("SEND", SEND) + frame("DISCONNECT", { receipt: "bye" }));
  harness.clock.advance(29_999);
  expect([harness.pipe.frames, harness.isCoreClosed]).toEqual([[], false]);
  harness.clock.advance(1);
  expect(harness.lastFrame).toMatchObject({ command: "ERROR", headers: { "receipt-id": "bye", reason: "no-space" } });
  expect([harness.isCoreClosed, harness.pipe.closed]).toEqual([true, true]);
});

test("the core's throttle pauses the socket, and the socket's congestion reaches the core", async () => {
  const harness = await Harness.connected();
  for (const paused of [true, false]) {
    harness.emit({ kind: "throttle", paused });
    harness.handler.onCongestion(paused);
    await Promise.resolve();
    expect([harness.pipe.paused, harness.commands.at(-1)]).toEqual([
      paused,
      { kind: "setCongested", congested: paused },
    ]);
  }
});

test.each(["the throttle ends", "the client leaves"])("what was read while throttled waits until %s", async (end) => {
  const harness = await Harness.connected();
  harness.emit({ kind: "throttle", paused: true });
  harness.feed(frame("SEND", SEND).repeat(2));
  expect(harness.commands).toEqual([]);

  if (end === "the client leaves") harness.handler.onClose();
  else harness.emit({ kind: "throttle", paused: false });
  await Promise.resolve();
  expect(harness.submitted("send")).toHaveLength(2);
});

test.each([
  ["CONNECT\n", true],
  ["\r\nSTOMP\n", true],
  ["CONN", undefined],
  ["AMQP", false],
  ["\x10\x20", false],
])("whether %j starts a STOMP connection is %s", (bytes, answer) => {
  expect(stompProtocol.recognizes(Buffer.from(bytes))).toBe(answer);
});

test("a fault in the frames behind CONNECT ends that connection, and is thrown at nobody", async () => {
  const harness = new Harness();
  harness.feed(frame("CONNECT") + frame("SEND", { destination: "q" }));
  const admitted = harness.admit();
  harness.commands = Object.freeze([]) as never;
  await admitted;
  expect([harness.lastFrame.headers.reason, harness.isCoreClosed]).toEqual(["internal-error", true]);
});

test.each([
  ["stomp://host:1", {}, "\0\n"],
  ["stomp://host:1", { "transport.lineFeedAfterFrame": "false" }, "\0"],
  ["wss://host:1", {}, "\0"],
  ["ws://host:1", { "transport.lineFeedAfterFrame": "true" }, "\0\n"],
])("on %s with %j, every kind of frame ends in %j", async (url, uriOptions, ending) => {
  const harness = new Harness({ url, uriOptions });
  await harness.connect({ "accept-version": "1.2" });
  harness.write("SUBSCRIBE", { id: 1, ...SEND, browser: true, receipt: "r" });
  harness.confirm();
  const message = harness.send({}, "text");
  for (const redelivered of [false, true]) harness.emitDelivery({ message, redelivered });
  harness.emit({ kind: "endOfBrowse", consumerId: 1 });
  harness.write("NONSENSE");
  const frames = harness.pipe.frames.map(String).map((text) => [text.split("\n")[0], text.slice(text.indexOf("\0"))]);
  const commands = ["CONNECTED", "RECEIPT", "MESSAGE", "MESSAGE", "MESSAGE", "ERROR"];
  expect(frames).toEqual(commands.map((command) => [command, ending]));
});
