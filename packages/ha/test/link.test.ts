import { LinkError } from "@ferrymq/broker-wire";
import { FakeClock, FakePipe, SILENT_LOG } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { controlFrame, dataFrame, FrameDecoder, HEART_BEAT, PREAMBLE } from "../src/link/frames.ts";
import { logInByKey } from "../src/link/login.ts";
import { ReplicationConnection } from "../src/link/replication-connection.ts";
import { SocketNetwork } from "../src/link/socket-network.ts";

function header(type, length) {
  const bytes = Buffer.from([type, 0, 0, 0, 0]);
  bytes.writeUInt32LE(length, 1);
  return bytes;
}

test("frames may be split anywhere", () => {
  const bytes = Buffer.concat([
    PREAMBLE,
    HEART_BEAT,
    ...controlFrame({ kind: "leave" }),
    ...dataFrame(Buffer.from("abc")),
  ]);
  const decoder = Object.assign(new FrameDecoder(), { allowsData: true });
  const messages = [...bytes].flatMap((byte) => [...decoder.feed(Buffer.from([byte]))]);
  expect(messages).toEqual([{ kind: "leave" }, { kind: "data", bytes: Buffer.from("abc") }]);
});

test.each([
  ["another protocol", [Buffer.from("CONNECT\n\n\0")], "does not speak"],
  ["a later version", [Buffer.from("FERRYREP\x02")], "version 2, and this broker 1"],
  ["data before a login", [PREAMBLE, header(2, 10)], "out of turn"],
  ["a long message", [PREAMBLE, header(1, 2 ** 32 - 1)], "the limit is 16384"],
  ["an unknown type of frame", [PREAMBLE, header(9, 1)], "type 9"],
  ["a message that is no JSON", [PREAMBLE, header(1, 1), Buffer.from("{")], "malformed"],
  ["a negative position", [PREAMBLE, ...controlFrame({ kind: "synced", position: -1, isFull: false })], "malformed"],
])("%s ends the link, with the reason", async (_what, parts, reason) => {
  const pipe = new FakePipe();
  const connection = new ReplicationConnection(pipe, new FakeClock());
  connection.onData(Buffer.concat(parts));
  await expect(connection.next()).rejects.toThrow(reason);
  expect(pipe.closed).toBe(true);
});

test("input that is not handled stops the reading", async () => {
  const pipe = new FakePipe();
  const connection = new ReplicationConnection(pipe, new FakeClock());
  connection.allowData();
  connection.onData(Buffer.concat([PREAMBLE, ...dataFrame(Buffer.alloc(9 * 1024 * 1024))]));
  expect(pipe.paused).toBe(true);
  await connection.next();
  expect(pipe.paused).toBe(false);
});

test("a slave sends no secret, and follows no master that cannot prove it", async () => {
  const pipe = new FakePipe();
  const connection = new ReplicationConnection(pipe, new FakeClock());
  const answers = [
    ...controlFrame({ kind: "challenge", nonce: "1" }),
    ...controlFrame({ kind: "admitted", proof: "0" }),
  ];
  connection.onData(Buffer.concat([PREAMBLE, ...answers]));
  await expect(logInByKey(connection, ["the shared secret"])).rejects.toThrow("did not prove");
  expect(Buffer.concat(pipe.frames).includes("the shared secret")).toBe(false);
});

test("a certificate that cannot be read just now fails one dial, and not the broker", async () => {
  const tls = () => {
    throw new Error("key values mismatch");
  };
  const network = new SocketNetwork({ bind: "ssl://127.0.0.1:0", tls, timeoutMs: 1000, log: SILENT_LOG });
  await expect(network.dial("ssl://127.0.0.1:0", () => {})).rejects.toBeInstanceOf(LinkError);
});
