import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameDecoder, type FrameLimits, limitsAfterLogin } from "../src/decoder.ts";
import { CLIENT_COMMANDS } from "../src/frame.ts";
import { ProtocolError, VERSIONS, type Version } from "../src/syntax.ts";
import { Harness } from "./harness.ts";

const SMALL: FrameLimits = { lineBytes: 30, headers: 3, headBytes: 60, frameBytes: 100 };

/** The frames, and then the message of the error if there is one. */
function decode(chunks: (string | Buffer)[], version: Version = "1.2", limits = limitsAfterLogin(1 << 20)) {
  const decoder = new FrameDecoder(limits);
  decoder.frame.version = version;
  const results: unknown[] = [];
  try {
    for (const chunk of chunks) {
      decoder.feed(Buffer.from(chunk));
      for (let frame = decoder.next(); frame !== undefined; frame = decoder.next()) {
        results.push([frame.command, [...frame.headers()], frame.body().toString("latin1")]);
      }
    }
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error;
    results.push(error.message);
  }
  return results;
}

function split(bytes: Buffer, sizes: number[]): Buffer[] {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks[chunks.length - 1].length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

test.each<[string, Version, string, [string, string][], string]>([
  ["a body up to the NUL", "1.2", "SEND\na:b\n\nx\n\ny\0", [["a", "b"]], "x\n\ny"],
  ["NULs within content-length", "1.2", "SEND\ncontent-length:3\n\n\0x\0\0", [["content-length", "3"]], "\0x\0"],
  ["CRLF and heart-beats", "1.2", "\r\n\nSEND\r\na:b\r\n\r\nx\0\n\r\n", [["a", "b"]], "x"],
  ["the first of repeated headers", "1.2", "SEND\na:1\na:2\n\n\0", [["a", "1"]], ""],
  ["escapes in names and values", "1.2", "SEND\na\\cb:\\n\\r\\\\c\n\n\0", [["a:b", "\n\r\\c"]], ""],
  ["a split at the first colon", "1.1", "SEND\na:b:c\n\n\0", [["a", "b:c"]], ""],
  ["padding that is kept", "1.1", "SEND\n a : b \n\n\0", [[" a ", " b "]], ""],
  ["padding that is trimmed", "1.0", "SEND\n a : b \n\n\0", [["a", "b"]], ""],
  ["backslashes that are no escapes", "1.0", "SEND\na:C:\\new\n\n\0", [["a", "C:\\new"]], ""],
  ["backslashes that start no escape", "1.2", "SEND\na\\b:SALES\\pat\\\n\n\0", [["a\\b", "SALES\\pat\\"]], ""],
  ["the escape that only 1.2 has", "1.1", "SEND\na:\\r\\\\r\n\n\0", [["a", "\\r\\r"]], ""],
  ["blanks and NULs round a frame", "1.2", ` \0\t\nSEND${" ".repeat(20)}\na:b\n \nx\0\0 `, [["a", "b"]], "x"],
  ["a name with no colon", "1.2", "SEND\nflag\n\n\0", [["flag", ""]], ""],
])("reads %s in %s", (_, version, bytes, headers, body) => {
  expect(decode([bytes], version)).toEqual([["SEND", headers, body]]);
});

test.each<[string, string]>([
  ["GET / HTTP/1.1", "not a STOMP command"],
  ["send\n", "not a STOMP command"],
  ["SEND\nhello\n\0", "ended before the blank line"],
  ["SEND\n:value\n", "not name:value"],
  ["SEND\na:b\0", "ended before the blank line"],
  ["SEND it\n", "not a STOMP command"],
  ["SEND\ncontent-length:-1\n\n", "must not be negative"],
  ["SEND\ncontent-length:ten\n\n", "whole number"],
  ["SEND\ncontent-length:1\n\né\0", "counts bytes, not characters"],
  [`SEND\na:${"x".repeat(29)}`, "line may have at most 30"],
  ["SEND\na:\nb:\nc:\nd:\n", "at most 3 headers"],
  [`SEND\n${`a:${"x".repeat(25)}\n`.repeat(2)}`, "headers of a frame may have at most 60"],
  ["SEND\ncontent-length:99999999999\n\n", "at most 100 bytes"],
  [`SEND\n\n${"x".repeat(94)}`, "at most 100 bytes"],
])("refuses %j without waiting for more", (bytes, message) => {
  expect(decode([bytes], "1.2", SMALL)).toEqual([expect.stringContaining(message)]);
});

test("accepts a frame that is exactly at each limit", () => {
  const head = `SEND\na:${"x".repeat(28)}\nb:\nc:${"x".repeat(17)}\n\n`;
  expect(head).toHaveLength(60);
  expect(decode([`${head}${"x".repeat(39)}\0`], "1.2", SMALL)).toEqual([expect.any(Array)]);
});

test("any split of a stream gives the frames that were written", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab :\\\n\ré😀") });
  const header = fc.tuple(
    text.map((name) => `x${name}`),
    text,
  );
  const frames = fc.record({
    command: fc.oneof(fc.constant("SEND"), fc.constantFrom(...CLIENT_COMMANDS)),
    headers: fc.uniqueArray(header, { selector: ([name]) => name }),
    bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    lineEnd: fc.constantFrom("\n", "\r\n"),
    beats: fc.nat(2),
  });
  const escaped = (value: string) =>
    value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replaceAll("\r", "\\r").replaceAll(":", "\\c");

  fc.assert(
    fc.property(fc.array(frames), chunkSizes, (written, sizes) => {
      const expected: unknown[] = [];
      const parts = written.flatMap(({ command, headers, bytes, lineEnd, beats }) => {
        const body = command === "SEND" ? bytes : Buffer.alloc(0);
        const all = body.includes(0) ? [...headers, ["content-length", String(body.length)]] : headers;
        expected.push([command, all, body.toString("latin1")]);
        const lines = [command, ...all.map((pair) => pair.map(escaped).join(":")), "", ""];
        return [Buffer.from(lines.join(lineEnd)), body, Buffer.from(`\0${lineEnd.repeat(beats)}`)];
      });
      expect(decode(split(Buffer.concat(parts), sizes))).toEqual(expected);
    }),
    { numRuns: 300 },
  );
});

const NAMES = "destination id ack receipt transaction content-length priority reply-to message-id subscription x";
const VALUES = ["", "1", "-1", "3", "9".repeat(30), "\\", "\\c", "\r", "\0", ",", "client", "/queue/", "/temp-queue/a"];
const nearlyStomp = fc
  .array(
    fc.oneof(
      { weight: 1, arbitrary: fc.string({ unit: "binary", maxLength: 40 }) },
      {
        weight: 6,
        arbitrary: fc
          .tuple(
            fc.constantFrom(...CLIENT_COMMANDS),
            fc.array(fc.tuple(fc.constantFrom(...NAMES.split(" ")), fc.constantFrom(...VALUES))),
            fc.string(),
          )
          .map(([command, headers, body]) => [command, ...headers.map((pair) => pair.join(":")), "", `${body}\0`])
          .map((lines) => lines.join("\n")),
      },
    ),
  )
  .map((pieces) => Buffer.from(pieces.join("")));

test("any split of bad input gives the same frames and the same error", () => {
  fc.assert(
    fc.property(nearlyStomp, chunkSizes, fc.constantFrom(...VERSIONS), (bytes, sizes, version) => {
      expect(decode(split(bytes, sizes), version, SMALL)).toEqual(decode([bytes], version, SMALL));
    }),
    { numRuns: 1000 },
  );
});

test("endless input is refused before more than a frame's worth is held", () => {
  const filler = fc.string({ unit: fc.constantFrom(..."a:\n\r"), minLength: 1 });
  fc.assert(
    fc.property(fc.constantFrom("S", "SEND\n", "SEND\n\n", "SEND\na:"), filler, (start, more) => {
      expect(decode([(start + more.repeat(100)).slice(0, 100)], "1.2", SMALL)).toEqual([expect.any(String)]);
    }),
  );
});

test("no input makes the adapter throw, and it closes exactly when it has sent ERROR", async () => {
  await fc.assert(
    fc.asyncProperty(nearlyStomp, fc.constantFrom(...VERSIONS), async (bytes, version) => {
      const harness = await Harness.connected(version);
      harness.feed(bytes);
      harness.clock.advance(60_000);
      expect(harness.pipe.closed).toBe(harness.lastFrame.command === "ERROR");
    }),
    { numRuns: 1000 },
  );
});
