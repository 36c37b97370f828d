import type { Message } from "../model/message.ts";

/** A message that a session has taken out of a shared subscription, and keeps in a record until its client has it. */
export interface SessionMessage {
  /** The subscription's name, if the record has it. */
  readonly subscription: string | undefined;
  readonly message: Message;
  /** What the record must say once the message has been deleted. */
  readonly valueWithout: string;
}

/** Lets operators see into an adapter's session records. It gives undefined for a record that holds no message. */
export type SessionMessageReader = (key: string, value: string) => SessionMessage | undefined;
