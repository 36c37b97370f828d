import { type ActiveMqLink, RefusalError } from "@ferrymq/commands";
import type { CoreClient } from "../core-client.ts";
import { LARGEST_PREFETCH } from "../remote-client.ts";
import { topicsOf } from "../remote-subscriptions.ts";
import { type Counterparts, counterpartsOfPlan } from "./counterparts.ts";
import { Holdings, keyOfDelivery, keyOfMessage } from "./holdings.ts";
import type { MoveParts } from "./parts.ts";
import { RemoteReader } from "./remote-reader.ts";

/** What stays in a copy stays in its reader's prefetch. */
const MAX_WAITING = LARGEST_PREFETCH - 1;

/**
 * Gives a client's durable subscriptions back to an ActiveMQ. Nothing can be put into one subscription there, so each
 * gets a copy that fills by itself. Once the client has consumed all that is older than the copies and has stopped,
 * what it has consumed is taken out of them, and the subscriptions here are deleted.
 */
export async function handBack(parts: MoveParts): ReturnType<ActiveMqLink["handBack"]> {
  const { clientId, subscriptions } = parts;
  await parts.catchUp();
  const all = counterpartsToHandBack(parts);
  await makeCopies(parts, all);
  const core = parts.openCore();
  const isConnected = await core.request({ kind: "connect", clientId }).then(
    () => false,
    (error: RefusalError) => (error.reason === "client-id-in-use" ? true : Promise.reject(error)),
  );
  if (isConnected) {
    const text = `ActiveMQ now collects messages for ${clientId} too. Let the client catch up, stop it, and run this again.`;
    return { done: false, text };
  }
  let lacking = 0;
  for (const counterparts of all) lacking += await trimCopies(parts, core, counterparts);
  if (lacking > 0) {
    const text = `${clientId} has ${lacking} messages here that ActiveMQ's copy cannot take. Let the client consume them here, stop it, and run this again.`;
    return { done: false, text };
  }
  await deleteHere(parts, core, all);
  subscriptions.setAreCopies(clientId, false);
  return { done: true, text: `The subscriptions of ${clientId} are on ActiveMQ. Start the client there.` };
}

function counterpartsToHandBack({ clientId, host, lists, subscriptions }: MoveParts): Counterparts[] {
  const plans = host.federation.durableSubscriptionsOf(clientId).filter(({ filters }) => filters.length > 0);
  if (plans.length === 0) throw new RefusalError("not-found", `Client ${clientId} has no durable subscription here`);
  const all = plans.map(counterpartsOfPlan);
  for (const subscription of all.flatMap(({ remote }) => remote)) {
    const barred = topicsOf(subscription).find((topic) => !lists.carriesAllOf(topic));
    if (barred !== undefined)
      throw new RefusalError("invalid-destination", `The link does not carry all of ${barred.key}`);
  }
  if (subscriptions.movableOf(clientId).length > 0 && !subscriptions.areCopies(clientId)) {
    const message = `Client ${clientId} has subscriptions on both brokers. Connect it here once, which merges them`;
    throw new RefusalError("in-use", message);
  }
  return all;
}

async function makeCopies(parts: MoveParts, all: readonly Counterparts[]): Promise<void> {
  const { clientId, remote, subscriptions } = parts;
  subscriptions.setAreCopies(clientId, true);
  for (const subscription of all.flatMap((counterparts) => counterparts.remote)) {
    subscriptions.add(clientId, subscription);
    await parts.settle();
    (await RemoteReader.open(remote, subscription, 0)).close();
  }
}

/** Returns how many of the messages that wait here the copies lack. */
async function trimCopies(parts: MoveParts, core: CoreClient, counterparts: Counterparts): Promise<number> {
  const holdings = new Holdings(core);
  const lacking = new Set<string>();
  await holdings.watch(counterparts.filters);
  await holdings.browse(counterparts.identity, (copy) => {
    const { message, qos } = copy;
    const counts = message.persistent && qos > 0 && !message.hasExpired(parts.host.clock.now());
    if (counts) lacking.add(keyOfDelivery(copy));
  });
  if (lacking.size > MAX_WAITING) return lacking.size;
  await parts.settle();
  for (const subscription of counterparts.remote) {
    const reader = await RemoteReader.open(parts.remote, subscription, LARGEST_PREFETCH);
    for (let consumed = 1; consumed > 0; ) {
      const batch = await reader.next();
      await parts.catchUp();
      const gone = batch.filter((message) => !holdings.keys.has(keyOfMessage(message)));
      for (const message of batch) lacking.delete(keyOfMessage(message));
      for (const message of gone) reader.acknowledge(message);
      consumed = gone.length;
    }
    reader.close();
  }
  return lacking.size;
}

async function deleteHere(parts: MoveParts, core: CoreClient, all: readonly Counterparts[]): Promise<void> {
  // ActiveMQ has acted on the acknowledgements once it answers.
  await parts.remote.wire.ask({ kind: "flushCommand" });
  const durables = all.filter(({ identity }) => identity.lifetime === "durable");
  await Promise.all(
    durables.map(({ identity }) => core.request({ kind: "deleteSubscription", subscription: identity })),
  );
  if (durables.length === all.length) return;
  core.close();
  const session = { resume: false, keepForMs: 0 };
  await parts.openCore().request({ kind: "connect", clientId: parts.clientId, session });
}
