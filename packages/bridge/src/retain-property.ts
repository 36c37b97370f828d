import { encodeContent, type Message } from "@ferrymq/commands";

const RETAIN = "ActiveMQ.Retain";

/** AMQP and OpenWire have no retained flag, and ask for it with a property. */
export function withRetainProperty(message: Message): Message {
  if (!message.retain || message.headers.properties.has(RETAIN)) return message;
  const properties = new Map(message.headers.properties).set(RETAIN, true);
  return message.with(encodeContent({ ...message.headers, properties }, message.readBody()));
}
