import { splitNames } from "../schema/values.ts";
import type { Draft, Element, Sourced } from "./element.ts";

export function readRouting(broker: Element): Draft {
  const destinations = broker.readEach("destinations", DESTINATION_READERS).flat();
  // As in ActiveMQ, naming any interceptor replaces the built-in `VirtualTopic.>`.
  const replacesBuiltIn =
    broker.flag("useVirtualTopics") === false || broker.beansOf("destinationInterceptors").length > 0;
  const virtualTopics: Sourced[] = [];
  const composites: Sourced[] = [];
  for (const interceptor of broker.nested("destinationInterceptors", "virtualDestinationInterceptor")) {
    interceptor.readEach("virtualDestinations", {
      virtualTopic: (topic) => virtualTopics.push(readVirtualTopic(topic)),
      compositeQueue: (queue) => composites.push(readComposite(queue, "queue")),
      compositeTopic: (topic) => composites.push(readComposite(topic, "topic")),
    });
  }
  return {
    destinations: destinations.length > 0 ? destinations : undefined,
    virtualTopics: replacesBuiltIn ? virtualTopics : undefined,
    compositeDestinations: composites.length > 0 ? composites : undefined,
    mirroredQueues: readMirroredQueues(broker),
  };
}

function readMirroredQueues(broker: Element): Draft | undefined {
  const includeTemporary = broker.setting("useTempMirroredQueues");
  const isBuiltIn = broker.flag("useMirroredQueues") && broker.beansOf("destinationInterceptors").length === 0;
  const [mirror, second] = broker.nested("destinationInterceptors", "mirroredQueue");
  second?.fail("a queue has one mirror; make the other with a compositeTopic on the first");
  mirror?.skip("copyMessage");
  if (mirror === undefined && !isBuiltIn) return undefined;
  return { ...mirror?.settings("prefix", "postfix"), includeTemporary };
}

/** If an element has both `physicalName` and `name`, the first names the destination. */
export function physicalName(destination: Element): string {
  destination.skip("DLQ");
  const beanName = destination.text("name");
  return (
    destination.text("physicalName") ??
    destination.text("constructor-arg") ??
    beanName ??
    destination.fail("expected a physicalName")
  );
}

function entriesFor(element: Element, kind: "queue" | "topic", list: string, more: Draft = {}): Sourced[] {
  const [names, options] = list.split("?");
  if (options !== undefined) element.note("skipped", "options after ? only concern a client that uses that name");
  return splitNames(names).map((name) => {
    const prefixed = /^(queue|topic):\/\/(.*)$/.exec(name);
    return element.entry({ [prefixed?.[1] ?? kind]: prefixed?.[2] ?? name, ...more });
  });
}

export const DESTINATION_READERS = {
  queue: (queue: Element): Sourced[] => entriesFor(queue, "queue", physicalName(queue)),
  topic: (topic: Element): Sourced[] => entriesFor(topic, "topic", physicalName(topic)),
};

function readVirtualTopic(topic: Element): Sourced {
  topic.skip("concurrentSend", "transactedSend", "local");
  topic.remark("dropOnResourceLimit", "differs", "a full queue holds the sender; its copy is not dropped", "false");
  topic.remark("setOriginalDestination", "differs", "each copy names its original destination", "true");
  return topic.entry(topic.settings("name", "prefix", "postfix", "selectorAware"));
}

function readComposite(composite: Element, kind: "queue" | "topic"): Sourced {
  composite.skip("concurrentSend", "copyMessage");
  const targets = composite.readEach("forwardTo", {
    ...DESTINATION_READERS,
    filteredDestination(filtered) {
      const targetKind = filtered.attributes.has("topic") ? "topic" : "queue";
      const list = filtered.text(targetKind) ?? filtered.fail("expected a queue or a topic");
      return entriesFor(filtered, targetKind, list, filtered.settings("selector"));
    },
  });
  return composite.entry({
    [kind]: composite.setting("name"),
    ...composite.settings("forwardOnly", "sendWhenNotMatched"),
    forwardTo: targets.flat(),
  });
}
