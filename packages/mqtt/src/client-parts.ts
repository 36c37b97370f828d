// What a bridge needs to be an MQTT client that converts messages exactly as this adapter does.
export { createMessage, timeToLiveMs } from "./incoming-message.ts";
export { payloadOf, propertiesOf } from "./outgoing-message.ts";
export { decodeTopic, encodeTopic } from "./topic-cache.ts";
export { topicNameOf } from "./topics.ts";
export { readAckReason, writeAck } from "./wire/acks.ts";
export * from "./wire/constants.ts";
export { encodeControl } from "./wire/control-packets.ts";
export { PacketReader } from "./wire/packet-reader.ts";
export { NO_PROPERTIES, PropertiesOf, readProperties } from "./wire/properties.ts";
export { Publish, publishBytes, writePublish } from "./wire/publish.ts";
