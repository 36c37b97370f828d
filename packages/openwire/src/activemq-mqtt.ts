// How ActiveMQ keeps what MQTT needs: a session as one durable subscription for each filter, named by its QoS and the
// filter, and the QoS of a message as a property.

import {
  type Destination,
  Encoding,
  type Message,
  type Qos,
  type SubscriptionRequest,
  type Value,
  valueToText,
} from "@ferrymq/commands";

/** The MQTT adapter keeps all of a session's filters in one subscription of this name. */
export const MQTT_SESSION: SubscriptionRequest = { name: "mqtt", lifetime: "session" };

const QOS_NAMES = { 1: "AT_LEAST_ONCE", 2: "EXACTLY_ONCE" } as const;
const QOS_PROPERTY = "ActiveMQ.MQTT.QoS";

export function mqttSubscriptionName(filter: Destination, qos: 1 | 2): string {
  return `${QOS_NAMES[qos]}:${filter.path}`;
}

/** Undefined unless it is an MQTT client's. */
export function mqttQosOf(subscriptionName: string): 1 | 2 | undefined {
  return ([1, 2] as const).find((qos) => subscriptionName.startsWith(`${QOS_NAMES[qos]}:`));
}

/** Of a message that comes from an ActiveMQ. */
export function publishedQosOf(message: Message): Qos {
  const mayBeExactlyOnce = message.persistent && message.head.includes(QOS_PROPERTY);
  const isExactlyOnce = mayBeExactlyOnce && valueToText(message.headers.properties.get(QOS_PROPERTY) ?? null) === "2";
  return isExactlyOnce ? 2 : message.qos;
}

/** For a message that goes to an ActiveMQ, which would otherwise send a device's publish to its own devices at QoS 0. */
export function qosProperties({ destination, encoding, qos }: Message): [string, Value][] {
  const mayBeOfMqtt = destination.kind === "topic" && (encoding === Encoding.plain || encoding === Encoding.mqtt5);
  return mayBeOfMqtt && qos > 0 ? [[QOS_PROPERTY, { type: "int", value: qos }]] : [];
}
