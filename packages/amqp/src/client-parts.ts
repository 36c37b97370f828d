/// <reference path="./wire/rhea-modules.d.ts" />
// What a bridge needs to convert messages exactly as this adapter does.
import { BrokerAnnotation } from "./message/names.ts";
import { findSections } from "./message/sections.ts";

export { IncomingMessage } from "./message/incoming.ts";
export { encodeDelivery } from "./message/outgoing.ts";

/** Where a FerryMQ says that the message was, as it does for a link with a wildcard. */
export function annotatedDestination(bytes: Buffer): string | undefined {
  const name = BrokerAnnotation.destination;
  for (const entries = findSections(bytes).annotations; entries !== undefined && !entries.done; entries.skip()) {
    if (entries.textStartingWith(name) === name) return entries.text();
  }
  return undefined;
}
