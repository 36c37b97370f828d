import { Destination } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { openwireCodec } from "../src/index.ts";
import { fromActiveMq } from "../src/stored-message.ts";
import { encodeMap, longValue } from "../src/wire/primitives.ts";
import { LAYOUT_BY_KIND } from "../src/wire/structures.ts";

const CAUSE = { dlqDeliveryFailureCause: "poison" };
const EXPIRATION = { originalExpiration: longValue(5) };

function stored(queue: string, origin: string | undefined, properties: object) {
  const producerId = { kind: "producerId", connectionId: "ID:c", sessionId: 1, value: 1 };
  const wire = {
    ...LAYOUT_BY_KIND.get("message").blank,
    messageId: { kind: "messageId", textView: null, producerId, producerSequence: 1 },
    originalDestination: origin === undefined ? null : { kind: "queue", name: origin },
    properties: encodeMap(new Map(Object.entries({ own: "kept", ...properties }))),
  };
  return fromActiveMq(wire, Destination.named("queue", queue));
}

test("what ActiveMQ wrote into a dead letter's properties becomes its details", () => {
  const message = stored("failed", "orders", { ...CAUSE, ...EXPIRATION, scheduledJobId: "job" });

  expect(message.details).toMatchObject({ deadLetterCause: "poison", originalExpiration: 5, scheduledJobId: "job" });
  expect(String(message.details.originalDestinations)).toBe("queue://orders");
  expect([...openwireCodec.readHeaders(message).properties]).toEqual([["own", "kept"]]);
});

test.each([
  ["has no cause, as after a NACK", true, "failed", "orders", EXPIRATION],
  ["has only its queue's name to show for it", true, "DLQ.orders", "orders", {}],
  ["an operator has sent back", false, "orders", "ActiveMQ.DLQ", { ...CAUSE, ...EXPIRATION }],
  ["a client made with a dead letter's properties", false, "orders", undefined, CAUSE],
  ["was sent to a list", false, "DLQ.orders", "a,b", {}],
  ["a composite queue has forwarded", false, "copies", "orders", {}],
])("a message that %s is a dead letter: %s", (_name, isDeadLetter, queue, origin, properties) => {
  expect(stored(queue, origin, properties).details.deadLetterCause !== undefined).toBe(isDeadLetter);
});
