import { correlationIdToText, idToJms, type Message, type Value } from "@ferrymq/commands";
import { type Operand, UNCOMPARABLE } from "./operands.ts";

export type Evaluator<Result = Operand> = (message: Message, earlierDeliveries: number) => Result;

/** These hide any property of the same name. */
const HEADERS = new Map<string, Evaluator>([
  ["JMSDeliveryMode", (message) => (message.persistent ? "PERSISTENT" : "NON_PERSISTENT")],
  ["JMSPriority", (message) => exact(message.priority)],
  ["JMSTimestamp", (message) => exact(message.timestamp)],
  ["JMSExpiration", (message) => exact(message.expiration)],
  ["JMSType", (message) => message.headers.type ?? null],
  ["JMSReplyTo", (message) => message.headers.replyTo?.key ?? null],
  ["JMSDestination", (message) => message.details.originalDestinations?.join(",") ?? message.destination.key],
  ["JMSRedelivered", (_message, earlierDeliveries) => earlierDeliveries > 0],
  ["JMSXDeliveryCount", (_message, earlierDeliveries) => exact(earlierDeliveries + 1)],
  ["JMSXGroupID", (message) => message.details.groupId ?? null],
  ["JMSXGroupSeq", (message) => exact(message.details.groupSequence ?? 0)],
  ["JMSActiveMQBrokerInTime", (message) => exact(message.details.arrivedAt ?? message.timestamp)],
  ["JMSXUserID", (message) => message.details.user ?? null],
  ["JMSActiveMQBrokerPath", ({ details: { brokerPath } }) => (brokerPath ? `[${brokerPath.join(", ")}]` : "null")],
]);

/** Protocols show one id in different ways. The sender's own spelling comes first. */
const ID_SPELLINGS = new Map<string, (message: Message) => string[]>([
  [
    "JMSMessageID",
    ({ id, headers: { messageId } }) => (messageId === undefined ? [id] : [messageId, idToJms(messageId), id]),
  ],
  [
    "JMSCorrelationID",
    ({ headers: { correlationId } }) => {
      if (correlationId === undefined) return [];
      const text = correlationIdToText(correlationId);
      return [text, idToJms(text)];
    },
  ],
]);

/** What the broker adds. Where it added nothing, the sender's property of that name shows. */
const ADDED_PROPERTIES = new Map<string, Evaluator>([
  ["dlqDeliveryFailureCause", (message) => message.details.deadLetterCause ?? null],
  ["originalExpiration", (message) => exact(message.details.originalExpiration)],
  ["scheduledJobId", (message) => message.details.scheduledJobId ?? null],
]);

/** The names in one selector. Each is read once for a message, however often it occurs: spelling a long id is slow. */
export class Identifiers {
  readonly #values = new Readings<Operand>();
  readonly #spellings = new Readings<string[]>();

  /** An id is read in whichever spelling is `sought`, so that a consumer finds the one that it was shown. */
  compile(name: string, sought: readonly Operand[] = []): Evaluator {
    const spellingsOf = ID_SPELLINGS.get(name);
    if (spellingsOf === undefined) return this.#values.once(name, compileIdentifier(name));

    const read = this.#spellings.once(name, spellingsOf);
    const wanted = new Set(sought);
    return (message, earlierDeliveries) => {
      const spellings = read(message, earlierDeliveries);
      return spellings.find((spelling) => wanted.has(spelling)) ?? spellings[0] ?? null;
    };
  }

  /** To be called after each message. */
  forget(): void {
    this.#values.forget();
    this.#spellings.forget();
  }
}

/** What has been read from the current message, by name. */
class Readings<Result> {
  readonly #evaluators = new Map<string, Evaluator<Result>>();
  readonly #results: (Result | undefined)[] = [];

  once(name: string, read: Evaluator<Result>): Evaluator<Result> {
    const known = this.#evaluators.get(name);
    if (known !== undefined) return known;

    const results = this.#results;
    const index = results.push(undefined) - 1;
    const evaluator: Evaluator<Result> = (message, earlierDeliveries) => {
      const earlier = results[index];
      if (earlier !== undefined) return earlier;
      const result = read(message, earlierDeliveries);
      results[index] = result;
      return result;
    };
    this.#evaluators.set(name, evaluator);
    return evaluator;
  }

  forget(): void {
    for (let index = 0; index < this.#results.length; index++) this.#results[index] = undefined;
  }
}

function compileIdentifier(name: string): Evaluator {
  const header = HEADERS.get(name);
  if (header !== undefined) return header;

  const property: Evaluator = (message) => operandOf(message.headers.properties.get(name) ?? null);
  const added = ADDED_PROPERTIES.get(name);
  if (added === undefined) return property;
  return (message, earlierDeliveries) => added(message, earlierDeliveries) ?? property(message, earlierDeliveries);
}

/** Null if the message has no list of that name. `onLength` may throw, to spare the work of reading a long one. */
export function listProperty(message: Message, name: string, onLength: (length: number) => void): Operand[] | null {
  const value = message.headers.properties.get(name);
  if (typeof value !== "object" || value?.type !== "list") return null;
  onLength(value.value.length);
  return value.value.map(operandOf);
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
