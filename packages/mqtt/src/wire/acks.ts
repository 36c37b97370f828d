import type { Pipe } from "@ferrymq/commands";
import { type AckType, Reason, type Version } from "./constants.ts";
import { requiredFlags } from "./control-packets.ts";
import type { FieldReader } from "./field-reader.ts";
import { PropertiesOf, readProperties } from "./properties.ts";

/** Reads what follows the packet identifier in a PUBACK, PUBREC, PUBREL or PUBCOMP, and returns the reason code. */
export function readAckReason(fields: FieldReader, version: Version): number {
  let reasonCode: number = Reason.success;
  if (version === 5 && fields.remaining > 0) {
    reasonCode = fields.byte();
    if (fields.remaining > 0) readProperties(fields, PropertiesOf.ack);
  }
  fields.expectEnd();
  return reasonCode;
}

/** MQTT 5 §3.4.2.1 allows the reason code of a success to be left out, so it is four bytes in every version. */
export function writeAck(pipe: Pipe, type: AckType, packetId: number, reason: Reason): void {
  const buffer = pipe.reserve(5);
  let at = pipe.offset;
  buffer[at++] = (type << 4) | requiredFlags(type);
  buffer[at++] = reason === Reason.success ? 2 : 3;
  buffer[at++] = packetId >> 8;
  buffer[at++] = packetId & 0xff;
  if (reason !== Reason.success) buffer[at++] = reason;
  pipe.commit(at);
}
