import { Destination } from "@ferrymq/commands";
import type { SubscriptionView, TopicView } from "@ferrymq/core";
import { badRequest } from "../errors.ts";
import { parseNewDestination } from "../new-destination.ts";
import { pageOf } from "../paging.ts";
import { backlogOf, done, type Operations, operatorOf, queueNamed, subscriptionWithId } from "./call.ts";

function isSystemTopic({ name }: TopicView): boolean {
  return name.startsWith("ActiveMQ.Advisory.") || name.startsWith("$SYS.");
}

/** A search matches a name with dots or, as MQTT spells it, with slashes. */
export function bothSpellings(name: string): string[] {
  return [name, name.replaceAll(".", "/")];
}

function textsOfSubscription({ label, name, clientId, user, filters }: SubscriptionView): (string | undefined)[] {
  return [label, name, clientId, user, ...filters.flatMap(({ destination }) => bothSpellings(destination))];
}

/** Queues, topics, subscriptions and the clients that use them. */
export const destinationOperations = {
  listQueues: (input, call) =>
    pageOf(call.slices, input, {
      read: () => operatorOf(call).queues(),
      idOf: ({ id }) => id,
      textsOf: ({ name }) => bothSpellings(name),
    }),

  getQueue: ({ queue }, call) => queueNamed(call, queue),

  listTopics: (input, call) =>
    pageOf(call.slices, input, {
      read: () => operatorOf(call).topics(),
      idOf: ({ destination }) => destination,
      textsOf: ({ name }) => bothSpellings(name),
      isListed: (topic) => input.system === "show" || !isSystemTopic(topic),
    }),

  createDestination: ({ destination }, call) =>
    done(operatorOf(call).createDestination(parseNewDestination(destination))),
  deleteDestination: ({ destination }, call) =>
    done(operatorOf(call).deleteDestination(Destination.parse(destination))),

  listSubscriptions: (input, call) =>
    pageOf(call.slices, input, {
      read: () => operatorOf(call).subscriptions(),
      idOf: ({ id }) => id,
      textsOf: textsOfSubscription,
      isListed: ({ lifetime, orphaned }) =>
        (input.lifetime ?? lifetime) === lifetime && (orphaned || input.orphaned === "show"),
    }),

  getSubscription: ({ id }, call) => subscriptionWithId(call, id),
  deleteSubscription: ({ id }, call) => done(operatorOf(call).deleteSubscription(id)),

  async restoreOwner({ user, all }, call) {
    if ((user === undefined) === (all === undefined)) throw badRequest("Name either a user or all");
    return { count: await operatorOf(call).restoreOwner(user) };
  },

  listConsumers: (input, call) =>
    pageOf(call.slices, input, {
      read: () => operatorOf(call).consumersOf(backlogOf(call, input).id),
      idOf: ({ id }) => id,
      textsOf: ({ id, clientId, protocol, selector }) => [id, clientId, protocol, selector],
    }),

  setPaused: (input, call) => done(operatorOf(call).setPaused(backlogOf(call, input).id, input.paused)),

  listConnections(input, call) {
    const wanted = input.protocol?.toLowerCase();
    return pageOf(call.slices, input, {
      read: () => operatorOf(call).connections(),
      idOf: ({ id }) => id,
      textsOf: ({ id, clientId, user, address, protocol }) => [id, clientId, user, address, protocol],
      isListed: ({ protocol }) => wanted === undefined || protocol.toLowerCase() === wanted,
    });
  },

  closeConnection: ({ id }, call) => done(operatorOf(call).closeConnection(id)),
} satisfies Partial<Operations>;
