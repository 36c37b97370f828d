import type { Want } from "@ferrymq/commands";

/** Both products show selectors the brokers that a message has passed as this text, which is `null` if there are none. */
const PATH = "JMSActiveMQBrokerPath";
/** ActiveMQ puts this before a STOMP client's selector. */
const CONVERT_STRINGS = "convert_string_expressions:";

export const NEVER_ON_ACTIVEMQ = `${PATH} = 'null'`;
export const FROM_ACTIVEMQ = `${PATH} <> 'null'`;

export type Selection = Pick<Want, "selector" | "convertStrings">;

export function from(brokerId: string): string {
  return `${PATH} LIKE '%${brokerId}%'`;
}

export function notFrom(brokerId: string): string {
  return `${PATH} NOT LIKE '%${brokerId}%'`;
}

export function isOfLink(selector: string | null): boolean {
  return selector?.includes(PATH) ?? false;
}

export function narrowed({ selector, convertStrings }: Selection, condition: string): Selection {
  return { selector: selector === undefined ? condition : `(${selector}) AND ${condition}`, convertStrings };
}

export function toWireSelector({ selector, convertStrings }: Selection): string | null {
  if (selector === undefined) return null;
  return convertStrings ? CONVERT_STRINGS + selector : selector;
}

export function fromWireSelector(text: string | null): Selection {
  const convertStrings = text?.startsWith(CONVERT_STRINGS) || undefined;
  const selector = text?.slice(convertStrings ? CONVERT_STRINGS.length : 0);
  return selector?.trim() ? { selector, convertStrings } : {};
}
