// With its `mqtt-virtual-topic-subscriptions` strategy, ActiveMQ keeps an MQTT session as one queue for each filter.

import { Destination, type Qos } from "@ferrymq/commands";
import { mqttQosOf } from "@ferrymq/openwire/stored-form";

const QUEUE_NAME = /^Consumer\.([^.]+):([A-Z_]+)\.VirtualTopic\.(.+)$/s;

export interface SessionQueue {
  readonly clientId: string;
  readonly filter: Destination;
  readonly qos: Qos;
}

/** Undefined unless it is an MQTT client's. */
export function sessionQueueNamed(name: string): SessionQueue | undefined {
  const [, client, qosName, filter] = QUEUE_NAME.exec(name) ?? [];
  const qos = mqttQosOf(`${qosName}:`);
  if (qos === undefined) return undefined;
  // The client id is spelt like a topic's name.
  return { clientId: Destination.named("topic", client).path, filter: Destination.named("topic", filter), qos };
}

/** The topic that a client published to, without the prefix that the strategy gave it. */
export function withoutVirtualPrefix(topic: Destination): Destination {
  return topic.levels[0] === "VirtualTopic" ? new Destination("topic", topic.levels.slice(1)) : topic;
}
