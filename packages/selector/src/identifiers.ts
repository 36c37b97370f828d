import { correlationIdToText, idToJms, type Message, type Value } from "@ferrymq/commands";
import { type Operand, UNCOMPARABLE } from "./operands.ts";

export type Evaluator<Result = Operand> = (message: Message, failures: number) => Result;

/** These hide any property of the same name. */
const HEADERS = new Map<string, Evaluator>([
  ["JMSDeliveryMode", (message) => (message.persistent ? "PERSISTENT" : "NON_PERSISTENT")],
  ["JMSPriority", (message) => exact(message.priority)],
  ["JMSTimestamp", (message) => exact(message.timestamp)],
  ["JMSExpiration", (message) => exact(message.expiration)],
  ["JMSType", (message) => message.headers.type ?? null],
  ["JMSReplyTo", (message) => message.headers.replyTo?.key ?? null],
  ["JMSDestination", (message) => message.details.originalDestinations?.join(",") ?? message.destination.key],
  ["JMSRedelivered", (_message, failures) => failures > 0],
  ["JMSXDeliveryCount", (_message, failures) => exact(failures + 1)],
  ["JMSXGroupID", (message) => message.details.groupId ?? null],
  ["JMSXGroupSeq", (message) => exact(message.details.groupSequence ?? 0)],
  ["JMSXUserID", (message) => message.details.user ?? null],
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
  readonly #quoted: ReadonlySet<string>;
  readonly #evaluators = new Map<string, Evaluator>();
  readonly #values: (Operand | undefined)[] = [];

  /** `quoted` are the selector's string literals. */
  constructor(quoted: ReadonlySet<string>) {
    this.#quoted = quoted;
  }

  compile(name: string): Evaluator {
    const known = this.#evaluators.get(name);
    if (known !== undefined) return known;

    const read = compileIdentifier(name, this.#quoted);
    const values = this.#values;
    const index = values.push(undefined) - 1;
    const evaluator: Evaluator = (message, failures) => {
      if (values[index] === undefined) values[index] = read(message, failures);
      return values[index];
    };
    this.#evaluators.set(name, evaluator);
    return evaluator;
  }

  /** To be called after each message. */
  forget(): void {
    for (let index = 0; index < this.#values.length; index++) this.#values[index] = undefined;
  }
}

/** An id is read in the spelling that the selector quotes, so that a consumer finds the one that it was shown. */
function compileIdentifier(name: string, quoted: ReadonlySet<string>): Evaluator {
  const header = HEADERS.get(name);
  if (header !== undefined) return header;

  const spellingsOf = ID_SPELLINGS.get(name);
  if (spellingsOf !== undefined) {
    return (message) => {
      const spellings = spellingsOf(message);
      // The sender's spelling is tried last, since the selector may quote that for one of the properties.
      return spellings.findLast((spelling) => quoted.has(spelling)) ?? spellings[0] ?? null;
    };
  }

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
