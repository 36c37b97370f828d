import type { MqttVersion } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { rawPacket, unique } from "./helpers.ts";

/** What the specification forbids, real clients send, and Mosquitto or ActiveMQ lets pass. */
export interface NearMiss {
  title: string;
  version: MqttVersion;
  toleratedBy: "Mosquitto" | "ActiveMQ";
  /** In place of a proper CONNECT. */
  connect?: (name: string) => Buffer;
  packets?: (name: string) => Buffer[];
  /** The packets that come back after CONNACK, in any order. */
  answers?: string[];
}

const ID = [0, 1];
const subscribe = (firstByte: number, filter: string, id = ID) => rawPacket(firstByte, id, filter, [0]);
const publish = (firstByte: number, topic: string, id: number[] = []) => rawPacket(firstByte, topic, id, [120]);
const connect31 = (flags: number, ...strings: string[]) => rawPacket(0x10, "MQIsdp", [3, flags, 0, 0], ...strings);
const connect311 = (flags: number, ...strings: string[]) => rawPacket(0x10, "MQTT", [4, flags, 0, 0], ...strings);

const ON_MOSQUITTO: Omit<NearMiss, "toleratedBy">[] = [
  {
    title: "SUBSCRIBE and UNSUBSCRIBE with no flags",
    version: 3,
    packets: (name) => [subscribe(0x80, name), publish(0x30, name), rawPacket(0xa0, ID, "other")],
    answers: ["suback", "publish", "unsuback"],
  },
  {
    title: "PUBREL with no flags",
    version: 3,
    packets: (name) => [publish(0x34, name, ID), rawPacket(0x60, ID)],
    answers: ["pubrec", "pubcomp"],
  },
  { title: "UNSUBSCRIBE with no filter", version: 3, packets: () => [rawPacket(0xa2, ID)], answers: ["unsuback"] },
  { title: "a will's QoS and the reserved flag, with no will", version: 3, connect: (name) => connect31(0x2b, name) },
  { title: "flags for a user and a password that are missing", version: 3, connect: (name) => connect31(0xc2, name) },
  { title: "a PUBACK with flags and a reason code", version: 4, packets: () => [rawPacket(0x42, ID, [0])] },
  {
    title: "a PINGREQ with flags and a body",
    version: 4,
    packets: () => [rawPacket(0xc2, [0])],
    answers: ["pingresp"],
  },
  { title: "a PINGRESP", version: 4, packets: () => [rawPacket(0xd0)] },
  {
    title: "DUP at QoS 0",
    version: 4,
    packets: (name) => [subscribe(0x82, name), publish(0x38, name)],
    answers: ["suback", "publish"],
  },
  {
    title: "DUP at QoS 0, and a subscription identifier in a PUBLISH",
    version: 5,
    packets: (name) => [rawPacket(0x82, ID, [0], name, [0]), rawPacket(0x38, name, [2, 0x0b, 1])],
    answers: ["suback", "publish"],
  },
];

const ON_ACTIVEMQ: Omit<NearMiss, "toleratedBy">[] = [
  { title: "an empty client id", version: 3, connect: () => connect31(0x02, "") },
  { title: "a password with no user", version: 3, connect: (name) => connect31(0x42, name, "") },
  { title: "strings that no flag announces", version: 4, connect: (name) => connect311(0x02, name, "", "") },
  { title: "a client id that ends in NUL", version: 4, connect: (name) => connect311(0x02, `${name}\0\0`) },
  { title: "a will with no topic", version: 4, connect: (name) => connect311(0x06, name, "", "") },
  {
    title: "a resent SUBSCRIBE flagged DUP, and PUBREL with no flags",
    version: 4,
    packets: (name) => [subscribe(0x8a, name), publish(0x34, name, ID), rawPacket(0x60, ID)],
    answers: ["suback", "publish", "pubrec", "pubcomp"],
  },
  {
    title: "packet id 0",
    version: 4,
    packets: (name) => [subscribe(0x82, name, [0, 0]), publish(0x32, name, [0, 0])],
    answers: ["suback", "publish", "puback"],
  },
  {
    title: "a filter that ends in a line break, and a topic that ends in NUL",
    version: 4,
    packets: (name) => [subscribe(0x82, `${name}\r\n`), publish(0x30, `${name}\0`)],
    answers: ["suback", "publish"],
  },
];

export const NEAR_MISSES: NearMiss[] = [
  ...ON_MOSQUITTO.map((each) => ({ ...each, toleratedBy: "Mosquitto" as const })),
  ...ON_ACTIVEMQ.map((each) => ({ ...each, toleratedBy: "ActiveMQ" as const })),
];

/** Returns the kinds of the answers, sorted, once the connection has shown that it is still open. */
export async function tryNearMiss(port: number, { version, connect, packets, answers = [] }: NearMiss) {
  const name = unique("near");
  const client = await RawMqtt.open(port, version);
  client.send(connect?.(name) ?? client.connectPacket());
  const { returnCode, reasonCode } = await client.expect("connack");
  if (returnCode || reasonCode) throw new Error(`CONNECT was refused with ${returnCode ?? reasonCode}`);

  client.send(...(packets?.(name) ?? []));
  const messageCount = answers.filter((kind) => kind === "publish").length;
  const heard = [
    ...(await client.messages.take(messageCount)),
    ...(await client.replies.take(answers.length - messageCount)),
  ];
  await client.ping();
  return heard.map((packet) => packet.cmd).sort();
}
