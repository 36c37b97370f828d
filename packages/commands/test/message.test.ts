import { expect, test } from "vitest";
import { bodyToBytes, Destination, encodeContent, isTextContentType, Message, Persistence } from "../src/index.ts";

const FIELDS = { destination: Destination.named("queue", "q"), persistence: Persistence.none, timestamp: 1 };
const EVERY_TYPE = new Map([
  ["__proto__", "harmless"],
  ["none", null],
  ["long", { type: "long", value: 9_007_199_254_740_993n }],
  ["float", { type: "float", value: Math.fround(0.1) }],
  ["nan", { type: "double", value: Number.NaN }],
  ["bytes", { type: "bytes", value: Buffer.from([0, 255]) }],
  ["list", { type: "list", value: [true, { type: "char", value: "é" }, { type: "short", value: -2 }] }],
]);

test("the shared encoding keeps every header and type of value", () => {
  const headers = {
    correlationId: Buffer.from([1]),
    replyTo: Destination.named("temp-queue", "a.b"),
    properties: EVERY_TYPE,
  };
  const body = { kind: "map", entries: EVERY_TYPE };

  const message = new Message({ ...FIELDS, ...encodeContent(headers, body) });

  expect(message.headers).toEqual(headers);
  expect(message.readBody()).toEqual(body);
});

test("a map is JSON to a protocol that carries only bytes", () => {
  expect(bodyToBytes({ kind: "map", entries: EVERY_TYPE }).toString()).toBe(
    '{"__proto__":"harmless","none":null,"long":9007199254740993,"float":0.1,"nan":"NaN","bytes":"AP8=","list":[true,"é",-2]}',
  );
});

test("a message that is kept lets go of the chunk that it was read in", () => {
  const chunk = Buffer.alloc(65_536, "x");
  chunk.write("head", 6);
  const message = new Message({ ...FIELDS, head: chunk.subarray(6, 10), body: chunk.subarray(10, 20) });

  message.unpin();

  expect([message.head.toString(), message.body.toString()]).toEqual(["head", "xxxxxxxxxx"]);
  expect([message.head.buffer.byteLength, message.body.buffer.byteLength]).toEqual([14, 14]);
});

test.each([
  ["text/plain", true],
  ["application/vnd.api+json; charset=UTF-8", true],
  ["text/plain;charset=utf-16", false],
  ["application/octet-stream", false],
])("whether the content type %s makes a body text", (contentType, expected) => {
  expect(isTextContentType(contentType)).toBe(expected);
});
