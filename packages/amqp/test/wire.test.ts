import { FakePipe } from "@ferrymq/commands/testing";
import fc from "fast-check";
import rhea from "rhea";
import frames from "rhea/lib/frames.js";
import { describe, expect, test } from "vitest";
import { hex } from "../../../test-support/samples.ts";
import { AmqpError } from "../src/errors.ts";
import { amqpProtocol } from "../src/index.ts";
import { allowanceLeft } from "../src/serial.ts";
import { Cursor } from "../src/wire/cursor.ts";
import { FrameWriter } from "../src/wire/frame-writer.ts";
import { readPerformative } from "../src/wire/performatives.ts";
import { decodeAll, encodeTyped } from "../src/wire/typed.ts";
import { frame } from "./harness.ts";

const uint = fc.oneof(fc.constantFrom(0, 255, 256, 2 ** 32 - 1), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const bytes = (maxLength) => fc.uint8Array({ maxLength, size: "max" }).map((array) => Buffer.from(array));
const read = (encoded) => readPerformative(new Cursor(encoded, 8));

function written(write) {
  const pipe = new FakePipe();
  write(new FrameWriter(pipe, () => {}));
  const parsed = frames.read_frame(pipe.frames[0]);
  expect(parsed.size).toBe(pipe.frames[0].length);
  return { ...parsed, ours: read(pipe.frames[0]) };
}

describe("the fast paths agree with rhea", () => {
  test("on a transfer that it wrote", () => {
    const flag = optional(fc.boolean());
    const fields = fc.record({ handle: uint, delivery_id: optional(uint), settled: flag, more: flag, aborted: flag });
    fc.assert(
      fc.property(fields, bytes(32), bytes(300), ({ handle, delivery_id, ...flags }, delivery_tag, payload) => {
        expect(read(frame("transfer", { handle, delivery_id, delivery_tag, ...flags }, payload))).toMatchObject({
          handle,
          deliveryId: delivery_id,
          settled: flags.settled ?? false,
          more: flags.more ?? false,
          aborted: flags.aborted ?? false,
          payload,
        });
      }),
    );
  });

  test("on a flow and a disposition that it wrote", () => {
    fc.assert(
      fc.property(uint, optional(uint), optional(uint), fc.boolean(), (a, b, c, flag) => {
        const windows = { next_incoming_id: c, incoming_window: a, next_outgoing_id: 1, outgoing_window: 1 };
        const flow = frame("flow", {
          ...windows,
          handle: b,
          delivery_count: c,
          link_credit: b,
          drain: flag,
          echo: !flag,
        });
        const link = { handle: b, deliveryCount: c, linkCredit: b, drain: flag, echo: !flag };
        expect(read(flow)).toMatchObject({ nextIncomingId: c, incomingWindow: a, ...link });

        const state = rhea.message.modified({ delivery_failed: flag }).described();
        expect(read(frame("disposition", { role: true, first: a, last: b, settled: flag, state }))).toMatchObject({
          role: "receiver",
          first: a,
          last: b ?? a,
          settled: flag,
          state: { outcome: { kind: "modified", deliveryFailed: flag, undeliverableHere: false } },
        });
      }),
    );
  });

  test("on a transfer that it reads, whether the payload was copied or not", () => {
    const parts = fc.array(fc.oneof(bytes(50), fc.constant(Buffer.alloc(20_000, "ab"))), { maxLength: 3 });
    fc.assert(
      fc.property(fc.nat(65_535), uint, uint, fc.boolean(), parts, (channel, handle, id, more, payload) => {
        const parsed = written((writer) => writer.transfer(channel, { handle, id, settled: !more }, more, payload));
        expect(parsed.channel).toBe(channel);
        expect(parsed.performative).toMatchObject({ handle, delivery_id: id, message_format: 0, settled: !more, more });
        expect(Buffer.concat(payload).equals(parsed.payload ?? Buffer.alloc(0))).toBe(true);
        // rhea ignores a list's size, and other clients do not.
        expect(Buffer.concat(payload).equals(parsed.ours.payload)).toBe(true);
      }),
    );
  });

  test("on an accepted range that it reads", () => {
    fc.assert(
      fc.property(uint, uint, fc.constantFrom("sender", "receiver"), (first, last, role) => {
        const { performative, ours } = written((writer) => writer.acceptedRange(1, role, first, last));
        expect(performative).toMatchObject({ role: role === "receiver", first, last, settled: true });
        expect(rhea.message.is_accepted(performative.state)).toBe(true);
        expect(ours.state.outcome.kind).toBe("accepted");
      }),
    );
  });

  test("on where any value ends", () => {
    const values = [
      fc.boolean(),
      fc.maxSafeInteger(),
      fc.string({ maxLength: 300, size: "max" }),
      bytes(20),
      fc.constant(0.5),
    ];
    fc.assert(
      fc.property(fc.anything({ values, maxDepth: 3 }), fc.boolean(), (value, isDescribed) => {
        const encoded = encodeTyped(rhea.types.wrap_described(value, isDescribed ? "x:y" : undefined));
        const cursor = new Cursor(Buffer.concat([encoded, hex("41")]));
        cursor.skip();
        expect([cursor.offset, cursor.boolean()]).toEqual([encoded.length, true]);
      }),
    );
  });
});

test("a performative may have a symbolic descriptor, and leave fields off", () => {
  const encoded = Buffer.concat([hex("00 a3 10"), Buffer.from("amqp:detach:list"), hex("c0 03 01 52 07")]);
  expect(readPerformative(new Cursor(encoded))).toEqual({ kind: "detach", handle: 7, closed: false });
});

describe("decoding refuses, before it allocates,", () => {
  test.each([
    ["a list that claims 4 billion elements", hex("d0 00000004 ffffffff"), "more elements"],
    ["an array of 4 billion nulls", hex("f0 00000005 ffffffff 40"), "more elements"],
    ["arrays of nulls that multiply", hex(`e0 ff 50 e0 ${"02 ff 40".repeat(80)}`), "more elements"],
    ["a string that claims 4 GB", hex("b1 ffffffff 61"), "longer than"],
    ["lists nested 100,000 deep", hex("c0 00 01".repeat(100_000)), "64 deep"],
    ["descriptors nested 100,000 deep", Buffer.alloc(100_000), "64 deep"],
    ["a chain of 100,000 descriptors", hex("00 44".repeat(100_000)), "64 deep"],
    [
      "more than a million elements",
      Buffer.concat([hex("d0 00200004 00200000"), Buffer.alloc(2 ** 21, 0x40)]),
      "1000000",
    ],
  ])("%s", (_name, encoded, reason) => {
    expect(() => decodeAll(encoded)).toThrow(reason);
  });

  test("any junk, with a decode error", () => {
    fc.assert(
      fc.property(bytes(40), (junk) => {
        for (const decode of [() => decodeAll(junk), () => readPerformative(new Cursor(junk))]) {
          try {
            decode();
          } catch (error) {
            expect(error).toBeInstanceOf(AmqpError);
          }
        }
      }),
      { numRuns: 1000 },
    );
  });
});

test("an allowance counts what is in transit, across the wrap-around too", () => {
  expect(allowanceLeft(10, 2 ** 32 - 2, 3)).toBe(5);
  expect(allowanceLeft(2, 0, 5)).toBe(0);
  expect(allowanceLeft(2 ** 32 - 1, 0, 1)).toBe(2 ** 32 - 2);
});

test("a connection is recognized by its first four bytes", () => {
  const answers = ["", "AM", "AMQP", "AMQP\x03", "ABORT"].map((start) => amqpProtocol.recognizes(Buffer.from(start)));
  expect(answers).toEqual([undefined, undefined, true, true, false]);
});
