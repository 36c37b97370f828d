import { deflateSync } from "node:zlib";
import { Destination } from "@ferrymq/commands";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { damage } from "../../../test-support/damage.ts";
import { toMessage } from "../src/inbound.ts";
import { WireError } from "../src/wire/bytes.ts";
import { FrameDecoder } from "../src/wire/decoder.ts";
import { FrameEncoder } from "../src/wire/encoder.ts";
import { decodeModifiedUtf8, encodeModifiedUtf8 } from "../src/wire/modified-utf8.ts";
import { decodeMap, decodeStream, encodeMap, encodeStream, MAX_VALUES } from "../src/wire/primitives.ts";
import { PLAIN_FORMAT } from "../src/wire/schema.ts";
import { LAYOUT_BY_KIND, LAYOUTS } from "../src/wire/structures.ts";
import { CONSUMER_ID, frame, Harness, QUEUE, textMessage } from "./harness.ts";

/** Any UTF-16, lone surrogates and NUL included. */
const javaString = fc.oneof(
  fc.string(),
  fc.array(fc.oneof(fc.constantFrom(0, 0xd83d, 0xde00, 0xfffd), fc.nat(0xffff))).map((u) => String.fromCharCode(...u)),
);
const buffer = fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes));

const formats = fc.record({
  version: fc.integer({ min: 9, max: 12 }),
  tight: fc.boolean(),
  cacheSize: fc.constantFrom(0, 1, 3, 1024),
  stackTraces: fc.boolean(),
});

/** Any value of a layout. What may be cached comes from a small pool, so that the cache is hit and overwritten. */
function structureOf(layout, version, pools = new Map()) {
  const child = (field) =>
    fc.oneof(
      ...(field.allowed.length > 0 ? field.allowed : ["brokerId", "destinationInfo"]).map((kind) =>
        structureOf(LAYOUT_BY_KIND.get(kind), version, pools),
      ),
    );
  const pooled = (field) => {
    const key = field.allowed.join();
    if (!pools.has(key)) pools.set(key, fc.sample(child(field), { numRuns: 3, seed: version }));
    return fc.constantFrom(...pools.get(key));
  };
  const values = {
    boolean: () => fc.boolean(),
    byte: () => fc.integer({ min: -128, max: 127 }),
    int: () => fc.integer(),
    long: () => fc.oneof(fc.maxSafeInteger(), fc.constantFrom(0, -1, 0xffff, 0x10000, 2 ** 31, 2 ** 32 - 1, 2 ** 32)),
    string: () => fc.option(javaString),
    bytes: () => fc.option(buffer),
    magic: (field) => fc.constant(field.absent),
    throwable: () => fc.option(fc.record({ className: fc.option(javaString), message: fc.option(javaString) })),
    nested: (field) => fc.option(child(field)),
    cached: (field) => fc.option(pooled(field)),
    array: (field) => fc.option(fc.array(fc.option(child(field)), { maxLength: 2 })),
  };
  const fields = layout.fields.map((field) => [
    field.name,
    field.sinceVersion > version ? fc.constant(field.absent) : values[field.kind](field),
  ]);
  return fc.record({ kind: fc.constant(layout.kind), ...Object.fromEntries(fields) });
}

const anyStructure = Object.fromEntries(
  [9, 10, 11, 12].map((version) => {
    const pools = new Map();
    return [version, fc.oneof(...LAYOUTS.map((layout) => structureOf(layout, version, pools)))];
  }),
);
const conversations = formats.chain((format) =>
  fc.tuple(fc.constant(format), fc.array(anyStructure[format.version], { minLength: 1, maxLength: 8 })),
);

function encodeAll(format, structures) {
  const encoder = new FrameEncoder(format);
  return Buffer.concat(structures.flatMap((structure) => encoder.encode(structure)));
}

function decodeAll(format, bytes, chunkBytes = bytes.length) {
  const decoder = new FrameDecoder(1_000_000);
  decoder.format = format;
  const structures = [];
  for (let start = 0; start < bytes.length; start += chunkBytes) {
    decoder.feed(bytes.subarray(start, start + chunkBytes));
    for (let next = decoder.next(); next !== undefined; next = decoder.next()) structures.push(next);
  }
  return structures;
}

/** What was read, or why it was refused. Any other error is a fault. */
function readOrRefused(read) {
  try {
    return read();
  } catch (error) {
    expect(error).toBeInstanceOf(WireError);
    return error.message;
  }
}

const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
const chunkSizes = fc.integer({ min: 1, max: 300 });

describe("frames", () => {
  test("every structure survives every format, however its bytes are cut", () => {
    fc.assert(
      fc.property(conversations, chunkSizes, ([format, structures], chunkBytes) => {
        expect(decodeAll(format, encodeAll(format, structures), chunkBytes)).toEqual(structures);
      }),
      { numRuns: 400 },
    );
  });

  test("damaged bytes are read or refused, in the same way however they are cut", () => {
    fc.assert(
      fc.property(conversations, edits, chunkSizes, ([format, structures], changes, chunkBytes) => {
        const bytes = damage(encodeAll(format, structures), changes);
        const whole = readOrRefused(() => decodeAll(format, bytes));
        expect(readOrRefused(() => decodeAll(format, bytes, chunkBytes))).toEqual(whole);
      }),
      { numRuns: 600 },
    );
  });

  test.each([
    ["TCP", () => Harness.loggedIn()],
    ["UDP", () => Harness.loggedInOverUdp()],
  ])("over %s, no structure throws out of the adapter, and the core is let go with the pipe", async (_name, logIn) => {
    const property = fc.asyncProperty(fc.array(anyStructure[12], { maxLength: 4 }), async (structures) => {
      const harness = await logIn();
      for (const [index, structure] of structures.entries()) harness.say({ ...structure, commandId: index + 2 });
      harness.clock.advance(60_000);
      expect(harness.isCoreClosed).toBe(harness.pipe.closed);
    });
    await fc.assert(property, { numRuns: 300 });
  });

  test.each([100, 500, 3000])("a tight frame with the flags of %i structures is read back", (count) => {
    const format = { ...PLAIN_FORMAT, tight: true };
    const data = Array.from({ length: count }, () => QUEUE);
    expect(decodeAll(format, encodeAll(format, [{ kind: "dataArrayResponse", data }]))[0].data).toEqual(data);
  });

  test("a large body is passed on without being copied", () => {
    const content = Buffer.alloc(100_000, 1);
    const parts = new FrameEncoder(PLAIN_FORMAT).encode(textMessage({ content }));
    expect(parts.some((part) => part === content)).toBe(true);
    expect(decodeAll(PLAIN_FORMAT, Buffer.concat(parts))[0].content.equals(content)).toBe(true);
  });

  test("a frame that could not be written leaves the cache in step", () => {
    const format = { ...PLAIN_FORMAT, cacheSize: 16 };
    const encoder = new FrameEncoder(format);
    expect(() => encoder.encode(textMessage({ type: "x".repeat(70_000) }))).toThrow("at most 65535 bytes");
    expect(decodeAll(format, frame(textMessage(), encoder))[0].destination).toEqual(QUEUE);
  });

  test("a peer's cache may hold 8 MiB, and the broker puts no long name in its own", () => {
    const format = { ...PLAIN_FORMAT, cacheSize: 1024 };
    const long = (index) => `${index}`.padEnd(60_000, "x");
    const removals = Array.from({ length: 150 }, (_, index) => ({
      kind: "removeInfo",
      objectId: { kind: "connectionId", value: long(index) },
    }));
    expect(decodeAll(format, encodeAll(format, removals.slice(0, 130)))).toHaveLength(130);
    expect(() => decodeAll(format, encodeAll(format, removals))).toThrow("The cache may hold");

    const messages = removals.map((_, index) => textMessage({ destination: { kind: "queue", name: long(index) } }));
    expect(decodeAll(format, encodeAll(format, messages))).toMatchObject(messages);
  });

  test("a size over the limit is refused before its bytes arrive", () => {
    expect(() => decodeAll(PLAIN_FORMAT, Buffer.from("ffffffff", "hex"))).toThrow("over the limit");
  });

  test("nesting, counts, cache slots and types are checked", () => {
    const nested = (length) => Array.from({ length }).reduce((data) => ({ kind: "dataResponse", data }), null);
    const arrayOf = (...data) => ({ kind: "dataArrayResponse", data });
    const queues = (count) => ({ ...arrayOf(), data: new Array(count).fill(QUEUE) });
    const longXid = {
      kind: "transactionInfo",
      transactionId: { kind: "xaTransactionId", globalId: Buffer.alloc(1025) },
    };
    const cachedFormat = { ...PLAIN_FORMAT, cacheSize: 16 };
    const sessionInfoIn = (slot) => Buffer.from(`00000009${"04"}${"0000000000"}00${slot}`, "hex");

    expect(decodeAll(PLAIN_FORMAT, frame(nested(16)))).toHaveLength(1);
    expect(() => decodeAll(PLAIN_FORMAT, frame(nested(17)))).toThrow("nested too deeply");
    expect(decodeAll(PLAIN_FORMAT, frame(arrayOf(queues(32_767), queues(32_766))))).toHaveLength(1);
    expect(() => decodeAll(PLAIN_FORMAT, frame(arrayOf(queues(32_767), queues(32_767))))).toThrow(
      "too many structures",
    );
    expect(() => decodeAll(cachedFormat, encodeAll(cachedFormat, [longXid]))).toThrow("at most 1024 bytes");
    expect(() => decodeAll(cachedFormat, sessionInfoIn("0003"))).toThrow("is empty");
    expect(() => decodeAll(cachedFormat, sessionInfoIn("0010"))).toThrow("outside the cache");
    expect(() => decodeAll(PLAIN_FORMAT, frame(textMessage({ destination: CONSUMER_ID })))).toThrow("cannot be a");
  });
});

describe("modified UTF-8", () => {
  test("NUL takes two bytes and an emoji six", () => {
    expect(encodeModifiedUtf8("a\0😀").toString("hex")).toBe("61c080eda0bdedb880");
  });

  test("any Java string survives", () => {
    fc.assert(
      fc.property(javaString, (text) => {
        const bytes = encodeModifiedUtf8(text);
        expect(decodeModifiedUtf8(bytes, 0, bytes.length)).toBe(text);
      }),
    );
  });

  test("standard and malformed sequences are read too", () => {
    const bytes = Buffer.from("c080f09f9880ff61e282", "hex");
    expect(decodeModifiedUtf8(bytes, 0, bytes.length)).toBe("\0😀\ufffda\ufffd");
  });
});

describe("values", () => {
  const typed = (type, value) => fc.record({ type: fc.constant(type), value });
  const { value, map } = fc.letrec((tie) => ({
    map: fc.array(fc.tuple(javaString, tie("value")), { maxLength: 4 }).map((entries) => new Map(entries)),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false, "é".repeat(40_000)),
      fc.string({ unit: "binary" }),
      typed("byte", fc.integer({ min: -128, max: 127 })),
      typed("short", fc.integer({ min: -32_768, max: 32_767 })),
      typed("int", fc.integer()),
      typed("long", fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
      typed("float", fc.float()),
      typed("double", fc.double()),
      typed("char", fc.nat(0xffff).map(String.fromCharCode)),
      typed("bytes", buffer),
      typed("list", fc.array(tie("value"), { maxLength: 4 })),
      typed("map", tie("map")),
    ),
  }));

  test("every map and stream survives", () => {
    fc.assert(
      fc.property(map, fc.array(value), (entries, items) => {
        expect(decodeMap(encodeMap(entries))).toEqual(entries);
        expect(decodeStream(encodeStream(items))).toEqual(items);
      }),
    );
  });

  test("any bytes are read or refused", () => {
    const tags = fc.uint8Array({ max: 14, maxLength: 60 }).map((bytes) => Buffer.from(bytes));
    fc.assert(
      fc.property(fc.oneof(buffer, tags), (bytes) => {
        readOrRefused(() => decodeMap(bytes));
        readOrRefused(() => decodeStream(bytes));
      }),
      { numRuns: 1000 },
    );
  });

  test("a message's damaged properties and content, compressed or not, are read or refused", () => {
    const kinds = fc.constantFrom("textMessage", "bytesMessage", "mapMessage", "streamMessage", "objectMessage");
    fc.assert(
      fc.property(kinds, map, fc.boolean(), edits, (kind, entries, compressed, changes) => {
        const bytes = damage(encodeMap(entries), changes);
        const content = compressed ? deflateSync(bytes) : bytes;
        const [wire] = decodeAll(PLAIN_FORMAT, frame(textMessage({ kind, content, compressed, properties: bytes })));
        const message = toMessage(wire, Destination.parse("q"));
        readOrRefused(() => message.headers);
        readOrRefused(() => message.readBody());
      }),
      { numRuns: 300 },
    );
  });

  test("depth, counts and lengths are checked before anything is allocated", () => {
    expect(() => decodeStream(Buffer.from("0c00000001".repeat(100), "hex"))).toThrow("nest at most 64");
    expect(() => decodeStream(Buffer.alloc(MAX_VALUES + 1))).toThrow("at most 1000000 values");
    for (const hex of ["0c7fffffff", "0a7fffffff", "0affffffff"]) {
      expect(() => decodeStream(Buffer.from(hex, "hex"))).toThrow("past the end");
    }
  });
});
