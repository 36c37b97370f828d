import type { Qos } from "@ferrymq/commands";
import { PacketType, Reason, type Version } from "./constants.ts";
import { checkText, FieldReader } from "./field-reader.ts";
import type { PacketReader } from "./packet-reader.ts";
import { NO_PROPERTIES, PropertiesOf, readProperties } from "./properties.ts";
import { malformed, ProtocolError, violation } from "./protocol-error.ts";

/** As many as a session may have. A packet of the largest size could name millions. */
const MAX_FILTERS = 100_000;

// MQTT 5 §3.8.3.1. Earlier versions have only the QoS.
const QOS_BITS = 0b11;
const NO_LOCAL = 0b100;
const RETAIN_AS_PUBLISHED = 0b1000;
const RETAIN_HANDLING_SHIFT = 4;

/** One topic filter as the client wrote it. In an UNSUBSCRIBE it has no options. */
export interface FilterRequest {
  readonly text: string;
  readonly qos: Qos;
  readonly noLocal: boolean;
  readonly retainAsPublished: boolean;
  readonly retainHandling: number;
}

/** A SUBSCRIBE or UNSUBSCRIBE. */
export interface FilterList {
  readonly packetId: number;
  readonly subscriptionId: number | undefined;
  readonly count: number;
  /** Each is decoded when it is asked for, so that a long list can be worked through in slices. */
  readonly filters: Iterable<FilterRequest>;
}

/** Checks the form of the whole packet before any filter is used. */
export function readFilterList(packet: PacketReader, version: Version): FilterList {
  const hasOptions = packet.type === PacketType.subscribe;
  const packetId = packet.packetId();
  const allowed = hasOptions ? PropertiesOf.subscribe : PropertiesOf.unsubscribe;
  const { subscriptionId } = version === 5 ? readProperties(packet, allowed) : NO_PROPERTIES;
  // MQTT 5 [MQTT-3.8.3-2], [MQTT-3.10.3-2].
  if (packet.remaining === 0 && !packet.isLenient) throw violation("The packet names no topic filter");
  const list = new FieldReader(packet.bytes.subarray(packet.at, packet.end));
  list.isLenient = packet.isLenient;
  let count = 0;
  while (packet.remaining > 0) {
    if (++count > MAX_FILTERS) {
      throw new ProtocolError(Reason.quotaExceeded, `A packet may name at most ${MAX_FILTERS} topic filters`);
    }
    const start = packet.skipBinary();
    const end = packet.endOfTopic(start, packet.at);
    checkText(packet.bytes, start, end);
    if (hasOptions) checkOptions(packet.byte(), version, packet.bytes, start, end);
  }
  return { packetId, subscriptionId, count, filters: filtersIn(list, hasOptions) };
}

function checkOptions(options: number, version: Version, bytes: Buffer, filterStart: number, filterEnd: number): void {
  // MQTT 3.1.1 [MQTT-3-8.3-4], MQTT 5 [MQTT-3.8.3-5]: reserved bits are 0, and neither two-bit field is 3.
  const hasReservedBits = version === 5 ? options >> RETAIN_HANDLING_SHIFT > 2 : options > QOS_BITS;
  if (hasReservedBits || (options & QOS_BITS) === 3) throw malformed("A topic filter's options are not valid");
  // MQTT 5 [MQTT-3.8.3-4].
  if (options & NO_LOCAL && bytes.toString("latin1", filterStart, filterEnd).startsWith("$share/")) {
    throw violation("A shared subscription cannot have the No Local option");
  }
}

function* filtersIn(fields: FieldReader, hasOptions: boolean): Generator<FilterRequest> {
  while (fields.remaining > 0) {
    const text = fields.topic();
    const options = hasOptions ? fields.byte() : 0;
    yield {
      text,
      qos: (options & QOS_BITS) as Qos,
      noLocal: (options & NO_LOCAL) !== 0,
      retainAsPublished: (options & RETAIN_AS_PUBLISHED) !== 0,
      retainHandling: options >> RETAIN_HANDLING_SHIFT,
    };
  }
}
