import { correlationIdFromText } from "@ferrymq/commands";

// Ids from other protocols, spelt as ActiveMQ shows them to Java. A responder that copies one into its reply's
// JMSCorrelationID gives the requester back exactly what it sent.

const NO_PREFIX = "ID:AMQP_NO_PREFIX:";
const TYPED_ID = /^AMQP_(?:UUID|ULONG|BINARY|STRING):/;

/** JMS requires that a message id start with `ID:`. */
export function writeMessageId(id: string | undefined): string | undefined {
  if (id === undefined) return undefined;
  if (TYPED_ID.test(id)) return `ID:${id}`;
  return id.startsWith("ID:") && !id.startsWith("ID:AMQP_") ? id : NO_PREFIX + id;
}

export function readCorrelationId(text: string | null): string | Buffer | undefined {
  if (text === null) return undefined;
  if (text.startsWith(NO_PREFIX)) return text.slice(NO_PREFIX.length);
  const id = text.startsWith("ID:") && TYPED_ID.test(text.slice(3)) ? text.slice(3) : text;
  return correlationIdFromText(id);
}
