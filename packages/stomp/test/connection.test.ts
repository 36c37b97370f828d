import { expect, test } from "vitest";
import { stompProtocol } from "../src/index.ts";
import { Adapter, frame, parse } from "./harness.ts";

const SEND = { destination: "/queue/q" };

test("CONNECT headers are split at the first colon, and neither unescaped nor trimmed", () => {
  const adapter = new Adapter();
  adapter.feed("STOMP\r\naccept-version:1.1, 1.2\r\nlogin:dom\\cuser\r\npasscode: a:b\\n \r\n\r\n\0");
  expect(adapter.commands).toMatchObject([{ credentials: { userName: "dom\\cuser", password: " a:b\\n " } }]);
});

test("CONNECTED names the version, session and server, unescaped", async () => {
  const adapter = new Adapter();
  await adapter.connect({ "accept-version": "1.0,1.1", "client-id": "me" });
  expect(adapter.commands[1]).toMatchObject({ kind: "connect", clientId: "me", orderedOutcomes: true });
  expect(adapter.lastFrame.headers).toEqual({
    version: "1.1",
    session: adapter.id,
    server: "FerryMQ/1.2.3",
    "heart-beat": "0,0",
  });
});

test("with no version in common, ERROR lists the supported ones", () => {
  const adapter = new Adapter();
  adapter.write("CONNECT", { "accept-version": "2.0" });
  expect(adapter.lastFrame).toMatchObject({ command: "ERROR", headers: { version: "1.0,1.1,1.2" } });
});

test.each([
  [{ "heart-beat": "4000,10000" }, {}, "10000,4000", 9000, 5000],
  [{ "heart-beat": "1,1" }, {}, "100,100", 1200, 50],
  [{}, {}, "0,0", 0, 0],
  [{ "heart-beat": "1000,1000", "accept-version": "1.0" }, {}, "0,0", 0, 0],
  [{}, { "transport.defaultHeartBeat": "5000,0", "transport.hbGracePeriodMultiplier": "3" }, "0,5000", 16_000, 0],
])("heart-beats for %j on a listener with %j are %s", async (headers, uriOptions, agreed, silenceMs, idleMs) => {
  const adapter = new Adapter({ uriOptions });
  await adapter.connect({ "accept-version": "1.2", ...headers });
  expect(adapter.lastFrame.headers["heart-beat"]).toBe(agreed);
  expect(adapter.pipe.idleLimits).toEqual({ silenceMs, idleMs });
});

test("frames behind CONNECT wait for the login, with the socket paused", async () => {
  const adapter = new Adapter();
  adapter.feed(frame("CONNECT") + frame("SEND", SEND));
  expect([adapter.commands.length, adapter.pipe.paused]).toEqual([1, true]);
  await adapter.admit();
  expect([adapter.commands.at(-1)?.kind, adapter.pipe.paused]).toEqual(["send", false]);
});

test("a broker that is unavailable hangs up on CONNECT with no ERROR, so that a failover client comes back", () => {
  const adapter = new Adapter();
  adapter.feed(frame("CONNECT"));
  adapter.emit({ kind: "closed", refusal: { reason: "unavailable", message: "The broker is stopping" } });
  expect([adapter.pipe.frames, adapter.pipe.closed]).toEqual([[], true]);
});

test("nothing behind a refused login reaches the core", () => {
  const adapter = new Adapter();
  adapter.feed(frame("CONNECT") + frame("SEND", SEND));
  adapter.emit({ kind: "refused", ref: 1, refusal: { reason: "bad-credentials", message: "No" } });
  adapter.write("SEND", SEND);
  expect(adapter.commands.map((command) => command.kind)).toEqual(["login"]);
  expect(adapter.lastFrame.headers).toMatchObject({ reason: "bad-credentials", message: "No" });
  expect([adapter.closed, adapter.pipe.closed]).toEqual([true, true]);
});

test.each([
  ["a long line", `a:${"x".repeat(40_000)}\n`, ""],
  ["many headers", "a:b\n".repeat(101), ""],
  ["a large body", "", "x".repeat(300_000)],
])("%s is refused before login, and accepted after it", async (_, lines, body) => {
  const before = new Adapter();
  before.feed(`CONNECT\n${lines}\n${body}\0`);
  expect([before.lastFrame.command, before.commands]).toEqual(["ERROR", []]);
  const after = await Adapter.connected();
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
    const adapter = command === "CONNECT" ? new Adapter() : await Adapter.connected();
    adapter.feed(`${command}\n${lines(count)}\n\0`);
    expect(adapter.lastFrame.headers.message).toEqual(count > limit ? expect.stringContaining(`${limit}`) : undefined);
  }
});

test("a refusal names the receipt of the frame that it answers", async () => {
  const adapter = await Adapter.connected();
  const [first, second] = ["één", "a\\cb"].map((receipt) => adapter.write("SEND", { ...SEND, receipt }));
  adapter.confirm(first);
  adapter.emit({
    kind: "refused",
    ref: (second as { ref: number }).ref,
    refusal: { reason: "no-space", message: "F" },
  });
  expect(adapter.pipe.frames.map(parse)).toMatchObject([
    { command: "RECEIPT", headers: { "receipt-id": "één" } },
    { command: "ERROR", headers: { "receipt-id": "a\\cb", reason: "no-space" } },
  ]);
});

test("a bad frame's ERROR follows the receipts of the good ones, and nothing after it counts", async () => {
  const adapter = await Adapter.connected();
  adapter.feed(frame("SEND", { ...SEND, receipt: 1 }) + frame("SEND", { receipt: 2 }) + frame("SEND", SEND));
  expect(adapter.commands.map((command) => command.kind)).toEqual(["send", "setCongested", "disconnect"]);
  for (const command of adapter.commands) adapter.confirm(command);
  expect(adapter.pipe.frames.map(parse)).toMatchObject([
    { command: "RECEIPT", headers: { "receipt-id": "1" } },
    { command: "ERROR", headers: { "receipt-id": "2", message: "SEND needs the header 'destination'" } },
  ]);
});

test("ERROR does not wait for ever behind a held send", async () => {
  const adapter = await Adapter.connected();
  adapter.feed(`${frame("SEND", { ...SEND, receipt: 1 })}JUNK\n`);
  adapter.clock.advance(5000);
  expect([adapter.lastFrame.command, adapter.closed]).toEqual(["ERROR", true]);
});

test("receipts cannot pile up without bound behind a held send, and answered ones do not count", async () => {
  const adapter = await Adapter.connected();
  const send = () => adapter.write("SEND", { ...SEND, receipt: "r".repeat(100_000) });
  for (let count = 0; count < 100; count++) adapter.confirm(send());
  const kinds = Array.from({ length: 700 }, () => send()?.kind);
  expect(kinds.indexOf("disconnect")).toBe(670);
  adapter.clock.advance(5000);
  expect(adapter.lastFrame.headers.reason).toBe("limit-exceeded");
});

test("DISCONNECT is answered only once the core has confirmed it", async () => {
  const adapter = await Adapter.connected();
  adapter.write("DISCONNECT", { receipt: "bye" });
  expect([adapter.pipe.frames, adapter.pipe.closed]).toEqual([[], false]);
  adapter.confirm();
  expect([adapter.lastFrame.headers["receipt-id"], adapter.closed, adapter.pipe.closed]).toEqual(["bye", true, true]);
});

test("DISCONNECT waits 30 seconds for sends that a full destination holds, and then gets ERROR", async () => {
  const adapter = await Adapter.connected();
  adapter.feed(frame("SEND", SEND) + frame("DISCONNECT", { receipt: "bye" }));
  adapter.clock.advance(29_999);
  expect([adapter.pipe.frames, adapter.closed]).toEqual([[], false]);
  adapter.clock.advance(1);
  expect(adapter.lastFrame).toMatchObject({ command: "ERROR", headers: { "receipt-id": "bye", reason: "no-space" } });
  expect([adapter.closed, adapter.pipe.closed]).toEqual([true, true]);
});

test("the core's throttle pauses the socket, and the socket's congestion reaches the core", async () => {
  const adapter = await Adapter.connected();
  for (const paused of [true, false]) {
    adapter.emit({ kind: "throttle", paused });
    adapter.handler.onCongestion(paused);
    expect([adapter.pipe.paused, adapter.commands.at(-1)]).toEqual([
      paused,
      { kind: "setCongested", congested: paused },
    ]);
  }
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
  const adapter = new Adapter();
  adapter.feed(frame("CONNECT") + frame("SEND", { destination: "q" }));
  const admitted = adapter.admit();
  adapter.commands = Object.freeze([]) as never;
  await admitted;
  expect([adapter.lastFrame.headers.reason, adapter.closed]).toEqual(["internal-error", true]);
});
