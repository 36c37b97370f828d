import type { Protocol } from "@ferrymq/commands";
import { MqttConnection } from "./connection.ts";
import { PacketType } from "./wire/constants.ts";

export { mqttCodec } from "./incoming-message.ts";
export { readSessionMessage } from "./session-messages.ts";

export const mqttProtocol: Protocol = {
  name: "mqtt",
  subprotocols: ["mqttv3.1", "mqtt"],
  prefersText: false,
  // No other protocol starts with this byte: OpenWire's would announce a first frame of 256 MiB.
  recognizes: (firstBytes) => (firstBytes.length === 0 ? undefined : firstBytes[0] === PacketType.connect << 4),
  accept: (pipe, context) => new MqttConnection(pipe, context),
};
