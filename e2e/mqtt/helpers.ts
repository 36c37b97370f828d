import type { Packet } from "mqtt-packet";
import type { BrokerProcess } from "../support/broker.ts";
import { type RawConnectOptions, RawMqtt } from "../support/raw-mqtt.ts";

let count = 0;

/** A topic level or client id that no other test uses. */
export function unique(prefix = "t"): string {
  return `${prefix}${++count}`;
}

/** Ways to connect raw clients to a broker that a test file starts later. */
export function clientsOf(broker: () => BrokerProcess) {
  const connect = (options: RawConnectOptions = {}) => RawMqtt.connect(broker().ports.mqtt, options);
  const connect5 = (options: RawConnectOptions = {}) => connect({ protocolVersion: 5, ...options });
  /** An MQTT 5 session that outlives the test. */
  const resume5 = (clientId: string, properties: RawConnectOptions["properties"] = {}) =>
    connect5({ clientId, clean: false, properties: { sessionExpiryInterval: 3600, ...properties } });
  return { connect, connect5, resume5 };
}

/** Publishes at QoS 1 without waiting in between, then waits for every PUBACK. */
export async function publishAll(client: RawMqtt, topic: string, payloads: (string | Buffer)[]): Promise<void> {
  client.send(...payloads.map((payload) => client.publishPacket(topic, payload, { qos: 1 })));
  for (const _ of payloads) await client.expect("puback");
}

/** Waits for the broker to close the connection, and returns the reason code of its last packet. */
export async function closingReason(client: RawMqtt): Promise<number | undefined> {
  await client.closed;
  const last: (Packet & { reasonCode?: number }) | undefined = client.packets.at(-1);
  return last?.cmd === "disconnect" || last?.cmd === "connack" ? last.reasonCode : undefined;
}

/** A packet from its first byte and its fields, for what no library would send. A string gets its length. */
export function rawPacket(firstByte: number, ...fields: (string | number[] | Buffer)[]): Buffer {
  const body = Buffer.concat(fields.map((field) => (typeof field === "string" ? prefixed(field) : Buffer.from(field))));
  if (body.length > 127) throw new Error("Only packets with a one-byte length are built here");
  return Buffer.concat([Buffer.of(firstByte, body.length), body]);
}

export function prefixed(text: string): Buffer {
  return Buffer.concat([Buffer.of(0, Buffer.byteLength(text)), Buffer.from(text)]);
}
