import { Destination } from "@ferrymq/commands";
import type { SubscriptionView, TopicView } from "@ferrymq/core";
import { parseNewDestination } from "../new-destination.ts";
import { pageOf } from "../paging.ts";
import { backlogOf, done, type Operations, operatorOf, queueNamed, subscriptionWithId } from "./call.ts";

function isSystemTopic({ name }: TopicView): boolean {
  return name.startsWith("ActiveMQ.Advisory.") || name.startsWith("$SYS.");
}

/** Someone who knows a name from MQTT searches for it with slashes. */
export function bothSpellings(name: string): string[] {
  return [name, name.replaceAll(".", "/")];
}

function textsOfSubscription({ label, name, clientId, user, filters }: SubscriptionView): (string | undefined)[] {
  return [label, name, clientId, user, ...filters.flatMap(({ destination }) => bothSpellings(destination))];
}

/** Queues, topics, subscriptions and the clients that use them. */
export const destinationOperations = {
  listQueues: (input, call) => pageOf(operatorOf(call).queues(), input, ({ name }) => bothSpellings(name)),
  getQueue: ({ queue }, call) => queueNamed(call, queue),

  listTopics(input, call) {
    const isListed = (topic: TopicView): boolean => input.system === "show" || !isSystemTopic(topic);
    return pageOf(operatorOf(call).topics(), input, ({ name }) => bothSpellings(name), isListed);
  },

  createDestination: ({ destination }, call) =>
    done(operatorOf(call).createDestination(parseNewDestination(destination))),
  deleteDestination: ({ destination }, call) =>
    done(operatorOf(call).deleteDestination(Destination.parse(destination))),

  listSubscriptions(input, call) {
    const isListed = ({ lifetime }: SubscriptionView): boolean => (input.lifetime ?? lifetime) === lifetime;
    return pageOf(operatorOf(call).subscriptions(), input, textsOfSubscription, isListed);
  },

  getSubscription: ({ id }, call) => subscriptionWithId(call, id),
  deleteSubscription: ({ id }, call) => done(operatorOf(call).deleteSubscription(id)),

  listConsumers(input, call) {
    const consumers = operatorOf(call).consumersOf(backlogOf(call, input).id);
    return pageOf(consumers, input, ({ id, clientId, protocol, selector }) => [id, clientId, protocol, selector]);
  },

  setPaused: (input, call) => done(operatorOf(call).setPaused(backlogOf(call, input).id, input.paused)),

  listConnections(input, call) {
    const wanted = input.protocol?.toLowerCase();
    return pageOf(
      operatorOf(call).connections(),
      input,
      ({ id, clientId, user, address, protocol }) => [id, clientId, user, address, protocol],
      ({ protocol }) => wanted === undefined || protocol.toLowerCase() === wanted,
    );
  },

  closeConnection: ({ id }, call) => done(operatorOf(call).closeConnection(id)),
} satisfies Partial<Operations>;
