// One message inside another: the length of some JSON, that JSON with the message's fields, its head, and its body.
import { NO_BYTES } from "./content.ts";
import { Destination } from "./destination.ts";
import { detailsFromJson, detailsToJson } from "./details.ts";
import { Message } from "./message.ts";

const LENGTH_BYTES = 4;

export function enclose(message: Message, withBody: boolean): Buffer {
  const { bodyKind, encoding, expiration, head, origin, originSequence, persistence, priority, qos, timestamp } =
    message;
  const json = JSON.stringify({
    fields: { bodyKind, encoding, expiration, persistence, priority, qos, timestamp },
    stamp: { origin, originSequence },
    destination: message.destination.key,
    details: detailsToJson(message.details),
    headLength: head.length,
  });
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(Buffer.byteLength(json));
  return Buffer.concat([length, Buffer.from(json), head, withBody ? message.body : NO_BYTES]);
}

export function takeOut(bytes: Buffer): Message {
  const headStart = LENGTH_BYTES + bytes.readUInt32BE();
  const { destination, details, fields, headLength, stamp } = JSON.parse(
    bytes.toString("utf8", LENGTH_BYTES, headStart),
  );
  const message = new Message({
    ...fields,
    destination: Destination.parse(destination),
    details: detailsFromJson(details),
    head: bytes.subarray(headStart, headStart + headLength),
    body: bytes.subarray(headStart + headLength),
  });
  return Object.assign(message, stamp);
}
