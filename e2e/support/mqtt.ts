import mqtt, { type IClientOptions, type MqttClient } from "mqtt";
import type { IConnackPacket, IPublishPacket } from "mqtt-packet";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { MessageInbox } from "./inbox.ts";

export type MqttVersion = 3 | 4 | 5;

/** A PUBLISH that a client received, with its payload also as text. */
export type MqttMessage = IPublishPacket & { payload: Buffer; text: string };

export function withText(packet: IPublishPacket): MqttMessage {
  return { ...packet, payload: packet.payload as Buffer, text: packet.payload.toString() };
}

export function protocolOf(version: MqttVersion) {
  return { protocolVersion: version, protocolId: version === 3 ? "MQIsdp" : "MQTT" } as const;
}

export interface MqttJsClient {
  client: MqttClient;
  connack: IConnackPacket;
  messages: MessageInbox<MqttMessage>;
}

/** MQTT.js, connected to a port on loopback or to a URL. It speaks 3.1.1 and does not reconnect, unless told to. */
export async function connectMqtt(target: number | string, options: IClientOptions = {}): Promise<MqttJsClient> {
  const url = typeof target === "number" ? `mqtt://127.0.0.1:${target}` : target;
  const client = mqtt.connect(url, { reconnectPeriod: 0, ...protocolOf(options.protocolVersion ?? 4), ...options });
  cleanUpLater(() => void client.end(true));
  const messages = new MessageInbox<MqttMessage>("an MQTT.js client");
  client.on("message", (_topic, _payload, packet) => messages.push(withText(packet)));
  const connack = await new Promise<IConnackPacket>((resolve, reject) => {
    client.once("connect", resolve);
    client.on("error", reject);
    client.once("close", () => reject(new Error("The connection closed before CONNACK")));
  });
  return { client, connack, messages };
}
