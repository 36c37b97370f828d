import type { Operator, QueueView, SubscriptionView, TopicView } from "@ferrymq/core";
import type { Hono } from "hono";
import { dequeuesOf, firstConsumerOf, NO_CONNECTION, nameInKey, sizeOf } from "./activemq-figures.ts";
import type { Env } from "./env.ts";
import { newCall, operatorOf, type Services } from "./operations/call.ts";
import type { Slices } from "./slices.ts";
import { CHUNK_CHARACTERS, streamedResponse } from "./streamed-response.ts";

/** XML cannot hold these in any form, and one of them would make a parser refuse the whole page. */
const NOT_IN_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** An entry for each item that is looked at, which is empty if the page leaves that item out. */
const PAGES: Record<string, (operator: Operator) => Iterable<string>> = {
  *queues(operator) {
    for (const queue of operator.queues()) yield queue.temporary ? "" : queueXml(queue);
  },
  *topics(operator) {
    for (const topic of operator.topics()) yield topic.temporary ? "" : topicXml(topic);
  },
  *subscribers(operator) {
    for (const each of operator.subscriptions()) yield each.stored ? subscriberXml(operator, each) : "";
  },
};

/** The pages of ActiveMQ's console that monitoring agents poll. Scripts also read them line by line. */
export function addXmlPages(app: Hono<Env>, services: Services): void {
  for (const [name, entriesOf] of Object.entries(PAGES)) {
    app.get(`/admin/xml/${name}.jsp`, async (context) => {
      const call = newCall(services, context, await services.logins.require(context, "viewer", name));
      const chunks = pageChunks(name, entriesOf(operatorOf(call)), call.slices);
      return streamedResponse(call, "text/xml; charset=utf-8", chunks);
    });
  }
}

async function* pageChunks(root: string, entries: Iterable<string>, slices: Slices): AsyncIterable<string> {
  let chunk = `<${root}>\n`;
  for (const entry of entries) {
    chunk += entry;
    if (slices.step()) await slices.next();
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  yield `${chunk}</${root}>\n`;
}

function queueXml(queue: QueueView): string {
  return entryXml(
    "queue",
    { name: queue.name },
    {
      size: sizeOf(queue),
      consumerCount: queue.consumers,
      enqueueCount: queue.enqueued,
      dequeueCount: dequeuesOf(queue),
    },
  );
}

function topicXml(topic: TopicView): string {
  return entryXml(
    "topic",
    // ActiveMQ has this space, and agents have made it part of the name of each series.
    { name: `${topic.name} ` },
    { size: 0, consumerCount: topic.consumers, enqueueCount: topic.enqueued, dequeueCount: topic.dispatched },
  );
}

function subscriberXml(operator: Operator, subscription: SubscriptionView): string {
  const { clientId = "", name = "", filters } = subscription;
  const consumer = firstConsumerOf(operator, subscription);
  return entryXml(
    "subscriber",
    {
      clientId,
      subscriptionName: name,
      connectionId: consumer?.connectionId ?? NO_CONNECTION,
      destinationName: filters.map(({ destination }) => nameInKey(destination)).join(","),
      selector: filters.at(0)?.selector ?? "",
      active: consumer === undefined ? "no" : "yes",
    },
    {
      pendingQueueSize: subscription.waiting,
      dispatchedQueueSize: subscription.inFlight,
      dispatchedCounter: subscription.dispatched,
      enqueueCounter: subscription.enqueued,
      dequeueCounter: dequeuesOf(subscription),
    },
  );
}

function entryXml(element: string, texts: Record<string, string>, figures: Record<string, number>): string {
  const about = Object.entries(texts).map(([name, text]) => `${name}="${escaped(text)}"`);
  const stats = Object.entries(figures).map(([name, figure]) => `${name}="${figure}"`);
  return `<${element} ${about.join("\n    ")}>\n  <stats ${stats.join("\n         ")}/>\n</${element}>\n`;
}

function escaped(text: string): string {
  return text
    .replace(NOT_IN_XML, "\ufffd")
    .replace(/[&<>"\t\n\r]/g, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}
