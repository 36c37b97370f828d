import type { Message } from "@ferrymq/commands";
import { Descriptor } from "../wire/codes.ts";
import { Cursor } from "../wire/cursor.ts";
import { INSTRUCTION_PREFIX, Property } from "./names.ts";
import { mapSection } from "./sections.ts";
import { asTimestamp } from "./values.ts";

const FIELDS_BEFORE_EXPIRY_TIME = 8;
const SCHEDULE_PROPERTIES: readonly string[] = [Property.delay, Property.period, Property.repeat, Property.cron];

/**
 * The head of an AMQP sender's message, as its receiver should see it. A dead letter, and a message that the scheduler
 * releases, are new messages of the broker's. With the old expiry time, a client would discard them unread; with the
 * old schedule, one that is sent on would be scheduled again. `timeStamping` likewise replaces a sender's times.
 */
export function currentHead({ head, details, expiration, timestamp }: Message): Buffer {
  const isReleased = details.scheduledJobId !== undefined && details.browsedSchedule === undefined;
  const isRestamped = details.arrivedAt !== undefined && details.scheduledJobId === undefined;
  if (details.deadLetterCause === undefined && !isReleased && !isRestamped) return head;
  const copy = Buffer.from(head);
  for (const cursor = new Cursor(copy); !cursor.done; ) {
    const start = cursor.offset;
    const descriptor = cursor.descriptor() ?? Descriptor.data;
    if (descriptor === Descriptor.applicationProperties) {
      const section = withoutSchedule(cursor.map());
      if (section === undefined) break;
      return Buffer.concat([copy.subarray(0, start), section, copy.subarray(cursor.offset)]);
    }
    // The head may end in the middle of the body's section.
    if (descriptor >= Descriptor.data) break;
    if (descriptor === Descriptor.properties)
      overwriteTimes(cursor.list(), isRestamped ? [expiration, timestamp] : [expiration]);
    else cursor.skip();
  }
  return copy;
}

/** The expiry time, then the creation time, where the sender gave them. Clients take a time of 0 for none. */
function overwriteTimes(fields: Cursor, times: readonly number[]): void {
  fields.skip(FIELDS_BEFORE_EXPIRY_TIME);
  for (const time of times) {
    if (fields.timestamp() === undefined) continue;
    fields.bytes.writeBigInt64BE(BigInt(Math.floor(asTimestamp(time) ?? 0)), fields.contentStart);
  }
}

/** Undefined if there is no schedule to remove. */
function withoutSchedule(entries: Cursor): Buffer | undefined {
  const kept: Buffer[] = [];
  let hasSchedule = false;
  while (!entries.done) {
    const start = entries.offset;
    const name = entries.textStartingWith(INSTRUCTION_PREFIX) ?? "";
    entries.skip();
    if (SCHEDULE_PROPERTIES.includes(name)) hasSchedule = true;
    else kept.push(entries.bytes.subarray(start, entries.offset));
  }
  return hasSchedule ? mapSection(Descriptor.applicationProperties, kept, 2 * kept.length) : undefined;
}
