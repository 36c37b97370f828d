import { DEFAULT_POLICY, DEFAULT_REDELIVERY_POLICY } from "@ferrymq/core/settings";
import { z } from "zod";
import { timeStamping } from "./message-rules.ts";
import {
  decimal,
  destinationName,
  duration,
  durationText,
  exactlyOneOf,
  flag,
  historyAge,
  integer,
  oneOf,
  patterns,
  size,
  text,
  textOrEmpty,
} from "./values.ts";

const DEFAULT_DEAD_LETTER = DEFAULT_POLICY.deadLetter;

const deadLetterKeys = z.strictObject({
  strategy: oneOf("shared", "individual", "discard")
    .prefault(DEFAULT_DEAD_LETTER.strategy)
    .describe("One queue for all dead letters, one for each destination, or none: they are only counted."),
  deadLetterQueue: destinationName("queue").prefault(DEFAULT_DEAD_LETTER.queue).describe("The `shared` queue."),
  queuePrefix: textOrEmpty
    .prefault(DEFAULT_DEAD_LETTER.queuePrefix)
    .describe("With `individual`: goes before a queue's name."),
  queueSuffix: textOrEmpty
    .prefault(DEFAULT_DEAD_LETTER.queueSuffix)
    .describe("With `individual`: goes after a queue's name."),
  topicPrefix: textOrEmpty
    .prefault(DEFAULT_DEAD_LETTER.topicPrefix)
    .describe("With `individual`: goes before a topic's name."),
  topicSuffix: textOrEmpty
    .prefault(DEFAULT_DEAD_LETTER.topicSuffix)
    .describe("With `individual`: goes after a topic's name."),
  destinationPerDurableSubscriber: flag
    .prefault(DEFAULT_DEAD_LETTER.destinationPerDurableSubscriber)
    .describe("With `individual`: add the client id and the name of the durable subscription."),
  processExpired: flag.prefault(DEFAULT_DEAD_LETTER.processExpired).describe("Dead-letter messages that expire."),
  processNonPersistent: flag
    .optional()
    .describe("Dead-letter messages that are not persistent. Unset: those that fail, but not those that expire."),
  expiration: duration
    .prefault(durationText(DEFAULT_DEAD_LETTER.expirationMs))
    .describe("How long a dead letter lives; 0 is for ever."),
});

const UNSET_DEAD_LETTER_KEYS = deadLetterKeys.parse({});
const STRATEGY_OF_KEY = [
  ["deadLetterQueue", "shared"],
  ["queuePrefix", "individual"],
  ["queueSuffix", "individual"],
  ["topicPrefix", "individual"],
  ["topicSuffix", "individual"],
  ["destinationPerDurableSubscriber", "individual"],
] as const;

/** Refuses a key that the chosen strategy ignores: dead letters would go to another queue than the one that it names. */
const deadLetterStrategy = deadLetterKeys.check(({ value: keys, issues }) => {
  for (const [key, strategy] of STRATEGY_OF_KEY) {
    if (keys.strategy === strategy || String(keys[key]) === String(UNSET_DEAD_LETTER_KEYS[key])) continue;
    issues.push({ code: "custom", message: `needs strategy: ${strategy}`, input: keys, path: [key] });
  }
});

const redeliveryPolicy = z.strictObject({
  maximumRedeliveries: integer(-1)
    .prefault(DEFAULT_REDELIVERY_POLICY.maximumRedeliveries)
    .describe("After these the message is dead-lettered; -1 is no limit."),
  initialRedeliveryDelay: duration
    .prefault(durationText(DEFAULT_REDELIVERY_POLICY.initialDelayMs))
    .describe("The wait before the first retry."),
  backOffMultiplier: decimal(1)
    .prefault(DEFAULT_REDELIVERY_POLICY.backOffMultiplier)
    .describe("Each wait is this many times the one before."),
  maximumRedeliveryDelay: duration.optional().describe("The longest wait."),
  keepOrder: flag
    .prefault(DEFAULT_REDELIVERY_POLICY.keepOrder)
    .describe("Later messages wait for one that is backing off, instead of passing it."),
});

const slowConsumerStrategy = z.strictObject({
  maxSlowDuration: duration
    .prefault("30s")
    .describe("Abort a consumer that has had no credit, and has settled nothing, for this long while messages wait."),
  checkPeriod: duration.prefault("30s").describe("How often to look."),
  whenNotAcknowledging: flag
    .prefault(false)
    .describe("Also abort one that has credit left but has settled nothing that it holds."),
  abortConnection: flag.prefault(false).describe("Close its whole connection."),
});

const clientIdFilter = z.strictObject({
  property: text.prefault("PTP_CLIENTID").describe("The property that names a client id."),
  suffix: textOrEmpty
    .prefault(".PTP")
    .describe("On a topic whose name does not end so, such a message goes to nobody."),
});

const history = z
  .strictObject({
    maxAge: historyAge
      .refine((ms) => ms > 0, "must be more than 0; for no limit on age, leave it out")
      .optional()
      .describe("How long a message is kept."),
    maxBytes: size.optional().describe("The most that the messages may take together."),
    maxMessages: integer(1).optional().describe("The most messages that are kept."),
    perTopic: flag.prefault(false).describe("The limits are for each topic, and not for all of a pattern's together."),
  })
  .refine(({ maxAge, maxBytes, maxMessages }) => (maxAge ?? maxBytes ?? maxMessages) !== undefined, {
    error: "needs at least one of maxAge, maxBytes and maxMessages",
  });

const advisory = (byDefault: boolean, when: string): z.ZodPrefault<typeof flag> =>
  flag.prefault(byDefault).describe(`Send an advisory when ${when}.`);

export const policyEntry = z
  .strictObject({
    queue: patterns("queue").optional().describe("The queues that this entry is for."),
    topic: patterns("topic").optional().describe("The topics that this entry is for."),
    tempQueue: flag.optional().describe("This entry is for all temporary queues."),
    tempTopic: flag.optional().describe("This entry is for all temporary topics."),
    queuePrefetch: integer(0)
      .prefault(DEFAULT_POLICY.queuePrefetch)
      .describe("Unacknowledged messages for a queue consumer that sets none."),
    queueBrowserPrefetch: integer(0).prefault(DEFAULT_POLICY.queueBrowserPrefetch).describe("The same for a browser."),
    topicPrefetch: integer(0).prefault(DEFAULT_POLICY.topicPrefetch).describe("The same for a topic subscriber."),
    durableTopicPrefetch: integer(0)
      .prefault(DEFAULT_POLICY.durableTopicPrefetch)
      .describe("The same for a durable subscriber."),
    prioritizedMessages: flag
      .prefault(DEFAULT_POLICY.prioritizedMessages)
      .describe("Deliver messages of a higher priority first."),
    useConsumerPriority: flag
      .prefault(DEFAULT_POLICY.useConsumerPriority)
      .describe("Prefer consumers of a higher priority."),
    strictOrderDispatch: flag
      .prefault(DEFAULT_POLICY.strictOrderDispatch)
      .describe("Fill one consumer's prefetch before turning to the next."),
    allConsumersExclusiveByDefault: flag
      .prefault(DEFAULT_POLICY.allConsumersExclusiveByDefault)
      .describe("Treat every consumer as exclusive."),
    consumersBeforeDispatchStarts: integer(0)
      .prefault(DEFAULT_POLICY.consumersBeforeDispatchStarts)
      .describe("When a queue gets its first consumer, dispatch waits until it has this many."),
    timeBeforeDispatchStarts: duration
      .prefault(durationText(DEFAULT_POLICY.timeBeforeDispatchStartsMs))
      .describe("Or for this long at most. With only a count, it is a second."),
    clientIdFilter: clientIdFilter
      .optional()
      .describe("A topic's message that names a client id goes only to that client."),
    timeStamping: timeStamping.optional().describe("Replaces the broker's setting, and has the same keys."),
    forcePersistent: flag.optional().describe("Replaces the broker's setting."),
    memoryLimit: size
      .optional()
      .describe("How much of a backlog stays in memory. With `vmQueueCursor`, how much a queue may hold."),
    vmQueueCursor: flag
      .prefault(DEFAULT_POLICY.vmQueueCursor)
      .describe("Never page this queue to disk, so that `memoryLimit` bounds it."),
    storeLimit: size.optional().describe("How much a queue may hold in the store."),
    tempLimit: size.optional().describe("How much a queue, or one subscription, may hold in temporary space."),
    sendFailIfNoSpace: flag.optional().describe("Replaces the setting in `systemUsage`."),
    sendFailIfNoSpaceAfterTimeout: duration.optional().describe("Replaces the setting in `systemUsage`."),
    pendingMessageLimit: integer(-1)
      .optional()
      .describe("Drop the oldest once this many messages wait for a plain topic subscriber; -1 is no limit."),
    pendingMessageLimitMultiplier: decimal(0)
      .optional()
      .describe("Instead of `pendingMessageLimit`: that limit as a multiple of the subscriber's prefetch."),
    messageEvictionStrategy: oneOf("oldest", "lowestPriority", "uniqueProperty")
      .prefault("oldest")
      .describe(
        "What the pending limit drops: the oldest, the oldest of the lowest priority, or all but the newest for each value of `evictionProperty`.",
      ),
    evictionProperty: text.optional().describe("With `uniqueProperty`: the property's name."),
    offlineMessageLimit: integer(1)
      .optional()
      .describe("At most this many messages wait for one offline subscriber; the oldest is dropped. Unset, none is."),
    offlineSizeLimit: size.optional().describe("The same as a size."),
    slowConsumerStrategy: slowConsumerStrategy.optional().describe("Aborts slow consumers. Unset, none is aborted."),
    history: history.optional().describe("Keeps these topics' messages, so that a subscriber can start in the past."),
    recoveredMessageCount: integer(0)
      .prefault(DEFAULT_POLICY.recoveredMessageCount)
      .describe("How many of each topic's last messages are kept in memory for retroactive consumers."),
    alwaysRetroactive: flag
      .prefault(DEFAULT_POLICY.alwaysRetroactive)
      .describe("Treat every new subscription as retroactive."),
    expireMessagesPeriod: duration
      .prefault(durationText(DEFAULT_POLICY.expireMessagesPeriodMs))
      .describe("How often to sweep for expired messages; 0 is never."),
    deadLetterStrategy: deadLetterStrategy.prefault({}).describe("Where failed and expired messages go."),
    redeliveryPolicy: redeliveryPolicy
      .optional()
      .describe(
        `Retries with back-off. Unset, there are at most ${DEFAULT_REDELIVERY_POLICY.maximumRedeliveries}, at once, and a rejected message gets none.`,
      ),
    gcInactiveDestinations: flag
      .prefault(DEFAULT_POLICY.gcInactiveDestinations)
      .describe("Delete a destination that stays empty and unused."),
    inactiveTimeoutBeforeGC: duration
      .prefault(durationText(DEFAULT_POLICY.inactiveTimeoutBeforeGcMs))
      .describe("How long it must stay so."),
    bytesAsText: flag
      .prefault(DEFAULT_POLICY.bytesAsText)
      .describe("A body that its sender's protocol left as bytes, such as an MQTT payload, is text if it is UTF-8."),
    sendAdvisoryIfNoConsumers: advisory(DEFAULT_POLICY.sendAdvisoryIfNoConsumers, "a message finds no consumer"),
    advisoryForDelivery: advisory(DEFAULT_POLICY.advisoryForDelivery, "a message reaches the broker"),
    advisoryForDispatched: advisory(DEFAULT_POLICY.advisoryForDispatched, "a message is sent to a consumer"),
    advisoryForConsumed: advisory(DEFAULT_POLICY.advisoryForConsumed, "a message is acknowledged"),
    advisoryForDiscardingMessages: advisory(
      DEFAULT_POLICY.advisoryForDiscardingMessages,
      "the pending limit drops a message",
    ),
    advisoryForSlowConsumers: advisory(DEFAULT_POLICY.advisoryForSlowConsumers, "a consumer is slow"),
    advisoryWhenFull: advisory(DEFAULT_POLICY.advisoryWhenFull, "the destination is full"),
    advisoryForFastProducers: advisory(DEFAULT_POLICY.advisoryForFastProducers, "a producer outruns the consumers"),
    includeBodyForAdvisory: flag
      .prefault(DEFAULT_POLICY.includeBodyForAdvisory)
      .describe("An advisory about a message carries that message's body too."),
  })
  .check(exactlyOneOf("queue", "topic", "tempQueue", "tempTopic"))
  .refine((entry) => entry.history === undefined || entry.topic !== undefined, {
    path: ["history"],
    error: "is only for an entry with the key topic",
  })
  .refine((entry) => entry.history === undefined || entry.recoveredMessageCount === 0, {
    path: ["recoveredMessageCount"],
    error: "cannot be set together with history, from which retroactive consumers then start",
  })
  .refine((entry) => entry.pendingMessageLimit === undefined || entry.pendingMessageLimitMultiplier === undefined, {
    path: ["pendingMessageLimitMultiplier"],
    error: "cannot be set together with pendingMessageLimit",
  })
  .refine((entry) => (entry.messageEvictionStrategy === "uniqueProperty") === (entry.evictionProperty !== undefined), {
    path: ["evictionProperty"],
    error: "goes with messageEvictionStrategy: uniqueProperty, and each needs the other",
  });

export type PolicyEntryConfig = z.output<typeof policyEntry>;
