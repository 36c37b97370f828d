import { correlationIdToText, type Message, type Value } from "@ferrymq/commands";
import { type Operand, UNCOMPARABLE } from "./operands.ts";

export type Evaluator<Result = Operand> = (message: Message, failures: number) => Result;

/** These hide any property of the same name. */
const HEADERS = new Map<string, Evaluator>([
  ["JMSDeliveryMode", (message) => (message.persistent ? "PERSISTENT" : "NON_PERSISTENT")],
  ["JMSPriority", (message) => exact(message.priority)],
  ["JMSMessageID", (message) => message.headers.messageId ?? message.id],
  ["JMSTimestamp", (message) => exact(message.timestamp)],
  ["JMSExpiration", (message) => exact(message.expiration)],
  [
    "JMSCorrelationID",
    ({ headers: { correlationId } }) => (correlationId === undefined ? null : correlationIdToText(correlationId)),
  ],
  ["JMSType", (message) => message.headers.type ?? null],
  ["JMSReplyTo", (message) => message.headers.replyTo?.key ?? null],
  ["JMSDestination", (message) => message.details.originalDestinations?.join(",") ?? message.destination.key],
  ["JMSRedelivered", (_message, failures) => failures > 0],
  ["JMSXDeliveryCount", (_message, failures) => exact(failures + 1)],
  ["JMSXGroupID", (message) => message.details.groupId ?? null],
  ["JMSXGroupSeq", (message) => exact(message.details.groupSequence ?? 0)],
  ["JMSXUserID", (message) => message.details.user ?? null],
]);

/** What the broker adds. Where it added nothing, the sender's property of that name shows. */
const ADDED_PROPERTIES = new Map<string, Evaluator>([
  ["dlqDeliveryFailureCause", (message) => message.details.deadLetterCause ?? null],
  ["originalExpiration", (message) => exact(message.details.originalExpiration)],
  ["scheduledJobId", (message) => message.details.scheduledJobId ?? null],
]);

export function compileIdentifier(name: string): Evaluator {
  const header = HEADERS.get(name);
  if (header !== undefined) return header;

  const property: Evaluator = (message) => operandOf(message.headers.properties.get(name) ?? null);
  const added = ADDED_PROPERTIES.get(name);
  if (added === undefined) return property;
  return (message, failures) => added(message, failures) ?? property(message, failures);
}

function exact(value: number | undefined): Operand {
  return value === undefined ? null : BigInt(Math.trunc(value));
}

function operandOf(value: Value): Operand {
  if (value === null || typeof value !== "object") return value;
  switch (value.type) {
    case "byte":
    case "short":
    case "int":
      return BigInt(value.value);
    case "long":
    case "float":
    case "double":
    case "char":
      return value.value;
    default:
      return UNCOMPARABLE;
  }
}
