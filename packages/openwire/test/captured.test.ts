import { Destination } from "@ferrymq/commands";
import { describe, expect, test } from "vitest";
import { toMessage } from "../src/inbound.ts";
import { openwireProtocol } from "../src/index.ts";
import { FrameDecoder } from "../src/wire/decoder.ts";
import { FrameEncoder } from "../src/wire/encoder.ts";
import { capturedFrames } from "./captured.ts";
import { frame, long } from "./harness.ts";

const CAPTURES = {
  "v12-tight-cached": { version: 12, tight: true, cacheSize: 1024, stackTraces: true },
  "v11-tight": { version: 11, tight: true, cacheSize: 0, stackTraces: false },
  "v10-loose-cached": { version: 10, tight: false, cacheSize: 1024, stackTraces: false },
  "v9-loose": { version: 9, tight: false, cacheSize: 0, stackTraces: false },
};

function read(name) {
  const frames = capturedFrames(name);
  const decoder = new FrameDecoder(100_000);
  const structures = frames.map((bytes) => {
    decoder.feed(bytes);
    const structure = decoder.next();
    decoder.format = CAPTURES[name];
    return structure;
  });
  return { frames, structures };
}

describe.each(Object.keys(CAPTURES))("the real client's bytes, %s", (name) => {
  const { frames, structures } = read(name);
  const all = (kind) => structures.filter((structure) => structure.kind === kind);

  test("are recognized once the magic has arrived", () => {
    expect(openwireProtocol.recognizes(frames[0].subarray(0, 12))).toBeUndefined();
    expect(openwireProtocol.recognizes(frames[0].subarray(0, 13))).toBe(true);
  });

  test("hold the commands that it gave", () => {
    expect(structures[0]).toMatchObject({ kind: "wireFormatInfo", version: CAPTURES[name].version });
    expect(structures[1]).toMatchObject({ clientId: "captured", userName: "ann", password: "pässword" });
    expect(all("consumerInfo")).toMatchObject([
      { destination: { kind: "queue", name: "orders" }, prefetch: 1000, selector: "JMSPriority > 0" },
    ]);
    expect(all("messageAck").at(0)).toMatchObject({ messageCount: 4, lastMessageId: { producerSequence: 4 } });
    expect(all("messageAck").at(-1).poisonCause.message).toContain("exceeds redelivery policy limit");
    expect(structures.at(-1).kind).toBe("shutdownInfo");
  });

  test("hold the messages that it sent", () => {
    const [text, ...others] = structures
      .filter((structure) => structure.kind.endsWith("Message"))
      .map((wire) => toMessage(wire, Destination.parse("orders")));

    expect(text).toMatchObject({ priority: 7, persistent: true });
    expect(text.id).toMatch(/^ID:client-[\d-]+:1:1:1:1$/);
    expect(text.readBody().bytes.toString()).toBe("nul \0 é 😀");
    expect(text.headers).toMatchObject({ correlationId: "é", replyTo: { key: "topic://replies" } });
    expect(Object.fromEntries(text.headers.properties)).toEqual({
      boolean: true,
      byte: { type: "byte", value: -1 },
      short: { type: "short", value: -2 },
      int: { type: "int", value: -3 },
      long: long(-(2n ** 63n)),
      float: { type: "float", value: 1.5 },
      double: { type: "double", value: 2.25 },
      string: "😀",
    });
    expect(others.map((message) => message.readBody())).toEqual([
      { kind: "bytes", bytes: Buffer.of(0, 255) },
      { kind: "map", entries: new Map([["char", { type: "char", value: "é" }]]) },
      {
        kind: "list",
        items: [
          { type: "int", value: 1 },
          { type: "bytes", value: Buffer.of(2) },
        ],
      },
      { kind: "opaque", bytes: Buffer.from("aced000574000079", "hex") },
    ]);
  });
});

test.each(["v11-tight", "v9-loose"])(
  "without the cache, %s is written byte for byte as the client writes it",
  (name) => {
    const { frames, structures } = read(name);
    const encoder = new FrameEncoder(CAPTURES[name]);
    expect(structures.slice(1).map((structure) => frame(structure, encoder))).toEqual(frames.slice(1));
  },
);

test("other protocols' openings are not taken for OpenWire", () => {
  for (const opening of ["C", "AMQP", "\x10", "\0\0\0\x20\x02"]) {
    expect(openwireProtocol.recognizes(Buffer.from(opening))).toBe(false);
  }
});
