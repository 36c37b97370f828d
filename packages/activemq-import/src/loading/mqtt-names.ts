// How ActiveMQ keeps an MQTT session: as one durable subscription for each filter, or with its
// `mqtt-virtual-topic-subscriptions` strategy as one queue for each.

import { Destination, type Message, type Qos, valueToText } from "@ferrymq/commands";

const QOS_NAMES: Readonly<Record<string, Qos>> = { AT_LEAST_ONCE: 1, EXACTLY_ONCE: 2 };
const SUBSCRIPTION_NAME = /^(AT_LEAST_ONCE|EXACTLY_ONCE):/;
const QUEUE_NAME = /^Consumer\.([^.]+):(AT_LEAST_ONCE|EXACTLY_ONCE)\.VirtualTopic\.(.+)$/s;
const QOS_PROPERTY = "ActiveMQ.MQTT.QoS";

export interface SessionQueue {
  readonly clientId: string;
  readonly filter: Destination;
  readonly qos: Qos;
}

/** Undefined unless it is an MQTT client's. */
export function qosOfSubscription(name: string): Qos | undefined {
  return QOS_NAMES[SUBSCRIPTION_NAME.exec(name)?.[1] ?? ""];
}

/** Undefined unless it is an MQTT client's. */
export function sessionQueueNamed(name: string): SessionQueue | undefined {
  const match = QUEUE_NAME.exec(name);
  if (match === null) return undefined;
  // The client id is spelt like a topic's name.
  const clientId = Destination.named("topic", match[1]).path;
  return { clientId, filter: Destination.named("topic", match[3]), qos: QOS_NAMES[match[2]] };
}

/** The topic that a client published to, without the prefix that the strategy gave it. */
export function withoutVirtualPrefix(topic: Destination): Destination {
  return topic.levels[0] === "VirtualTopic" ? new Destination("topic", topic.levels.slice(1)) : topic;
}

export function publishedQosOf(message: Message): Qos {
  const isExactlyOnce =
    message.head.includes(QOS_PROPERTY) && valueToText(message.headers.properties.get(QOS_PROPERTY) ?? null) === "2";
  return isExactlyOnce ? 2 : message.qos;
}
