import { LinkError } from "@ferrymq/broker-wire";
import fc from "fast-check";
import { expect, test } from "vitest";
import { damage, splitAt } from "../../../test-support/damage.ts";
import { controlFrame, dataFrame, FrameDecoder, HEART_BEAT, PREAMBLE } from "../src/link/frames.ts";
import { controlMessage } from "../src/link/messages.ts";

const STREAM = Buffer.concat([
  PREAMBLE,
  ...controlFrame({ kind: "leave" }),
  HEART_BEAT,
  ...dataFrame(Buffer.from("a batch")),
  ...controlFrame({ kind: "leave" }),
]);

/** The messages, and last the reason if the stream was refused. */
function decode(chunks) {
  const decoder = Object.assign(new FrameDecoder(), { allowsData: true });
  const results = [];
  try {
    for (const chunk of chunks) for (const message of decoder.feed(chunk)) results.push(message);
  } catch (error) {
    if (!(error instanceof LinkError)) throw error;
    results.push(error.message);
  }
  return results;
}

test("a damaged stream is read or refused, with the same result however it is split", () => {
  const offset = fc.nat(STREAM.length - 1);
  const edits = fc.array(fc.tuple(offset, fc.nat(255)), { maxLength: 3 });
  const property = fc.property(edits, fc.array(offset), (changes, cuts) => {
    const bytes = damage(STREAM, changes);
    expect(decode(splitAt(bytes, cuts))).toEqual(decode([bytes]));
  });

  expect(decode([STREAM])).toHaveLength(3);
  fc.assert(property, { numRuns: 1000 });
});

test.each([
  ["a message", 1, 16 * 1024],
  ["data", 2, 3 * 1024 ** 3],
])("the length of %s is refused at once if it is over the limit, and else reserves no memory", (_, type, limit) => {
  const lengths = fc.oneof(fc.constantFrom(limit, limit + 1), fc.integer({ min: 200, max: 2 ** 32 - 1 }));
  const property = fc.property(lengths, fc.uint8Array({ maxLength: 100 }), (length, start) => {
    const header = Buffer.of(type, 0, 0, 0, 0);
    header.writeUInt32LE(length, 1);
    const before = process.memoryUsage().arrayBuffers;

    const results = decode(length > limit ? [PREAMBLE, header] : [PREAMBLE, header, Buffer.from(start)]);

    expect(results).toEqual(length > limit ? [expect.stringContaining(`the limit is ${limit}`)] : []);
    expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(64 * 1024);
  });
  fc.assert(property);
});

test("any JSON in any field of a message is read or refused", () => {
  const messages = fc.constantFrom(...controlMessage.options).chain(({ shape: { kind, ...fields } }) => {
    const values = Object.fromEntries(Object.keys(fields).map((name) => [name, fc.jsonValue({ maxDepth: 2 })]));
    return fc.record({ ...values, kind: fc.constant(kind.value) }, { requiredKeys: ["kind"] });
  });
  const property = fc.property(fc.oneof(messages, fc.jsonValue({ maxDepth: 2 })), (message) => {
    const [result] = decode([PREAMBLE, ...controlFrame(message)]);
    expect(result === "it sent a malformed message" || result.kind === message.kind).toBe(true);
  });
  fc.assert(property, { numRuns: 500 });
});
