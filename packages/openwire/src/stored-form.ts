// What an importer needs of OpenWire. ActiveMQ's stores hold structures in the loose encoding, each behind its size.

import { WireError } from "./wire/bytes.ts";
import { decodeFields, SIZE_BYTES } from "./wire/decoder.ts";
import { BOOLEAN, type Layout, layout, nested, type Of, STRING, since } from "./wire/schema.ts";
import { DESTINATIONS, MESSAGES, type WireMessage } from "./wire/structures.ts";

export { MQTT_SESSION, mqttQosOf } from "./activemq-mqtt.ts";
export { destinationsOf } from "./names.ts";
export { fromActiveMq } from "./stored-message.ts";
export { transactionIdOf } from "./transactions.ts";
export { ByteReader, WireError } from "./wire/bytes.ts";
export type { WireMessage } from "./wire/structures.ts";

/** Stores are written in version 6 up to ActiveMQ 5.11, and in 11 or 12 since. The others lay these out as one of them does. */
const VERSIONS = [12, 6];

const SUBSCRIPTION_INFO = layout(55, "subscriptionInfo", {
  clientId: STRING,
  topic: nested(...DESTINATIONS),
  selector: STRING,
  name: STRING,
  subscribedTo: nested(...DESTINATIONS),
  noLocal: since(11, BOOLEAN),
});

export type StoredSubscriptionInfo = Of<typeof SUBSCRIPTION_INFO>;

/** Most stores do not say which version they hold, and one that was upgraded may hold both. */
export class StoredMessageDecoder {
  #versions = VERSIONS;

  /** Throws a `WireError`. */
  decode(bytes: Buffer): WireMessage {
    const described = layoutOf(bytes, MESSAGES);
    for (const version of this.#versions) {
      const message = tryDecoding(described, bytes, version);
      // Version 10 put a field in front of the producer's id, so the wrong version does not find that.
      if (!message?.messageId?.producerId) continue;
      if (version !== this.#versions[0]) this.#versions = this.#versions.toReversed();
      return message;
    }
    throw new WireError("its bytes are not an OpenWire message");
  }
}

/** Throws a `WireError`. */
export function decodeSubscriptionInfo(bytes: Buffer): StoredSubscriptionInfo {
  const described = layoutOf(bytes, [SUBSCRIPTION_INFO]);
  for (const version of VERSIONS) {
    const info = tryDecoding(described, bytes, version);
    if (info !== undefined) return info;
  }
  throw new WireError("its bytes are not an OpenWire subscription");
}

function layoutOf<Described extends Layout>(bytes: Buffer, allowed: readonly Described[]): Described {
  const found = allowed.find(({ code }) => code === bytes[SIZE_BYTES]);
  if (found !== undefined && bytes.readUInt32BE(0) === bytes.length - SIZE_BYTES) return found;
  throw new WireError("its bytes have the wrong length or type");
}

function tryDecoding<Described extends Layout>(
  described: Described,
  bytes: Buffer,
  version: number,
): Of<Described> | undefined {
  try {
    return decodeFields(described, bytes.subarray(SIZE_BYTES + 1), version);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
