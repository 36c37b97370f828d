// What ActiveMQ's stock plugins and interceptors do to messages.

import { z } from "zod";
import { duration, flag, text, textOrEmpty, wholeNameExpressions } from "./values.ts";

export const timeStamping = z.strictObject({
  zeroExpirationOverride: duration.prefault(0).describe("The time to live of a message that has none; 0 leaves it so."),
  ttlCeiling: duration.prefault(0).describe("The longest time to live; 0 is no limit."),
  futureOnly: flag.prefault(false).describe("Leave a message alone unless it would then expire later."),
  processNetworkMessages: flag.prefault(false).describe("Also stamp the messages that an ActiveMQ forwards."),
});

const discardDeadLetters = z.strictObject({
  dropAll: flag.optional().describe("Those of every destination. Unset, it is true unless `dropOnly` is given."),
  dropOnly: wholeNameExpressions("spaces")
    .optional()
    .describe("Those of the destinations whose whole name matches one of these expressions, with spaces between."),
  dropTemporaryQueues: flag.prefault(true).describe("Those of temporary queues."),
  dropTemporaryTopics: flag.prefault(true).describe("Those of temporary topics."),
});

const virtualSelectorCache = z.strictObject({
  singleSelectorPerDestination: flag.prefault(false).describe("A new selector replaces a queue's earlier ones."),
  ignoreWildcardSelectors: flag.prefault(false).describe("Do not remember a selector that has a `LIKE` pattern."),
});

const mirroredQueues = z.strictObject({
  prefix: textOrEmpty.prefault("VirtualTopic.Mirror.").describe("Goes before the queue's name in the topic's."),
  postfix: textOrEmpty.prefault("").describe("Goes after it."),
  includeTemporary: flag.prefault(false).describe("Mirror temporary queues too."),
});

/** Top-level keys. */
export const messageRules = {
  timeStamping: timeStamping
    .optional()
    .describe(
      "Give each message the broker's time, and move its expiration with it. Unset, the sender's clock counts.",
    ),
  forcePersistent: flag.optional().describe("Make every message persistent, or none. Unset, the sender decides."),
  discardDeadLetters: discardDeadLetters.optional().describe("Dead letters that are only counted. Unset, none is."),
  mirroredQueues: mirroredQueues.optional().describe("Copy what is sent to each queue to a topic."),
  virtualSelectorCache: virtualSelectorCache
    .optional()
    .describe("Make `selectorAware` virtual topics remember the selectors of consumers that have left."),
  rejectDurableConsumers: flag.prefault(false).describe("Refuse durable subscriptions."),
  statisticsRequests: flag.prefault(false).describe("Answer the requests that are sent to `ActiveMQ.Statistics.*`."),
  pathSeparator: text
    .optional()
    .describe("Characters that separate the levels of a destination's name, as a dot does."),
};
