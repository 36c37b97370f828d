import { Destination, type Filter, type SubscriptionPlan, type SubscriptionRequest } from "@ferrymq/commands";
import { MQTT_SESSION, mqttQosOf, mqttSubscriptionName } from "../../activemq-mqtt.ts";
import { toWireDestinations } from "../../names.ts";
import { type RemoteSubscription, topicsOf } from "../remote-subscriptions.ts";
import { fromWireSelector, toWireSelector } from "../selectors.ts";

/** A subscription as this broker has it, and the same on an ActiveMQ. */
export interface Counterparts {
  readonly identity: SubscriptionRequest;
  readonly filters: readonly Filter[];
  readonly remote: readonly RemoteSubscription[];
}

export function counterpartsOfRemote(subscriptions: readonly RemoteSubscription[]): Counterparts[] {
  const ofMqtt = subscriptions.filter(({ name }) => mqttQosOf(name) !== undefined);
  const durables = subscriptions
    .filter((subscription) => !ofMqtt.includes(subscription))
    .map((subscription): Counterparts => {
      const identity = { name: subscription.name, lifetime: "durable" } as const;
      return { identity, filters: filtersOf(subscription), remote: [subscription] };
    });
  const session = { identity: MQTT_SESSION, filters: ofMqtt.flatMap(filtersOf), remote: ofMqtt };
  return ofMqtt.length === 0 ? durables : [...durables, session];
}

export function counterpartsOfPlan({ identity, filters: interests }: SubscriptionPlan): Counterparts {
  const filters = interests.map((interest) => ({ ...interest, destination: Destination.parse(interest.destination) }));
  if (identity.lifetime === "session") {
    const remote = filters.flatMap(({ destination, maxQos = 2 }) => {
      if (maxQos === 0) return [];
      return {
        name: mqttSubscriptionName(destination, maxQos),
        topics: destination.name,
        selector: null,
        noLocal: false,
      };
    });
    return { identity, filters, remote };
  }
  const topics = toWireDestinations(filters.map(({ destination }) => destination)).name as string;
  const [first] = filters;
  const remote = [{ name: identity.name, topics, selector: toWireSelector(first), noLocal: first.noLocal ?? false }];
  return { identity, filters, remote };
}

function filtersOf(subscription: RemoteSubscription): Filter[] {
  const { noLocal, selector } = subscription;
  const maxQos = mqttQosOf(subscription.name);
  return topicsOf(subscription).map((destination) => ({ destination, ...fromWireSelector(selector), noLocal, maxQos }));
}
