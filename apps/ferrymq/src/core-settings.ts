import { ALL_LEVELS, Destination } from "@ferrymq/commands";
import type { Config, PolicyEntryConfig } from "@ferrymq/config";
import type { CoreSettings, DestinationPolicy } from "@ferrymq/core";

/** `brokerUrl` is the address that advisories name. */
export function coreSettings(config: Config, brokerUrl = `vm://${config.brokerName}`): CoreSettings {
  const { systemUsage } = config;
  const { heldSendDeadline, ...limits } = config.limits;
  return {
    brokerName: config.brokerName,
    brokerUrl,
    advisorySupport: config.advisorySupport,
    populateJMSXUserID: config.populateJMSXUserID,
    memoryLimit: systemUsage.memoryUsage,
    storeLimit: systemUsage.storeUsage,
    tempLimit: systemUsage.tempUsage,
    sendFailIfNoSpace: systemUsage.sendFailIfNoSpace,
    sendFailIfNoSpaceAfterTimeoutMs: systemUsage.sendFailIfNoSpaceAfterTimeout,
    destinationPurgePeriodMs: config.schedulePeriodForDestinationPurge,
    offlineDurableSubscriberTimeoutMs: config.offlineDurableSubscriberTimeout,
    destinations: config.destinations.flatMap(({ queue, topic }) => queue ?? topic ?? []),
    policies: config.destinationPolicy.flatMap((entry) =>
      patternsOf(entry).map((pattern) => ({ pattern, policy: policyOf(entry) })),
    ),
    virtualTopics: config.virtualTopics.flatMap((topic) => topic.name.map((name) => ({ ...topic, name }))),
    compositeDestinations: config.compositeDestinations.flatMap((composite) => {
      const forwardTo = composite.forwardTo.flatMap(({ queue, topic, selector }) =>
        [queue ?? topic ?? []].flat().map((destination) => ({ destination, selector })),
      );
      const names = composite.queue ?? composite.topic ?? [];
      return names.map((name) => ({ name, forwardOnly: composite.forwardOnly, forwardTo }));
    }),
    limits: { ...limits, heldSendDeadlineMs: heldSendDeadline },
  };
}

function patternsOf(entry: PolicyEntryConfig): Destination[] {
  return entry.queue ?? entry.topic ?? [new Destination(entry.tempQueue ? "temp-queue" : "temp-topic", [ALL_LEVELS])];
}

function policyOf(entry: PolicyEntryConfig): DestinationPolicy {
  const { deadLetterQueue, expiration, ...deadLetter } = entry.deadLetterStrategy;
  const { redeliveryPolicy: redelivery, slowConsumerStrategy: slow } = entry;
  return {
    queuePrefetch: entry.queuePrefetch,
    queueBrowserPrefetch: entry.queueBrowserPrefetch,
    topicPrefetch: entry.topicPrefetch,
    durableTopicPrefetch: entry.durableTopicPrefetch,
    prioritizedMessages: entry.prioritizedMessages,
    useConsumerPriority: entry.useConsumerPriority,
    strictOrderDispatch: entry.strictOrderDispatch,
    allConsumersExclusiveByDefault: entry.allConsumersExclusiveByDefault,
    memoryLimit: entry.memoryLimit,
    vmQueueCursor: entry.vmQueueCursor,
    storeLimit: entry.storeLimit ?? Infinity,
    tempLimit: entry.tempLimit,
    sendFailIfNoSpace: entry.sendFailIfNoSpace,
    sendFailIfNoSpaceAfterTimeoutMs: entry.sendFailIfNoSpaceAfterTimeout,
    pendingMessageLimit: pendingMessageLimitOf(entry),
    offlineMessageLimit: undefined,
    offlineSizeLimit: undefined,
    slowConsumer: slow && {
      maxSlowMs: slow.maxSlowDuration,
      checkPeriodMs: slow.checkPeriod,
      whenNotAcknowledging: slow.whenNotAcknowledging,
      abortConnection: slow.abortConnection,
    },
    recoveredMessageCount: entry.recoveredMessageCount,
    expireMessagesPeriodMs: entry.expireMessagesPeriod,
    deadLetter: {
      ...deadLetter,
      queue: deadLetterQueue.name,
      processNonPersistent: deadLetter.processNonPersistent,
      expirationMs: expiration,
    },
    redelivery: redelivery && {
      maximumRedeliveries: redelivery.maximumRedeliveries,
      initialDelayMs: redelivery.initialRedeliveryDelay,
      backOffMultiplier: redelivery.backOffMultiplier,
      maximumDelayMs: redelivery.maximumRedeliveryDelay ?? Infinity,
      keepOrder: redelivery.keepOrder,
    },
    gcInactiveDestinations: entry.gcInactiveDestinations,
    inactiveTimeoutBeforeGcMs: entry.inactiveTimeoutBeforeGC,
    bytesAsText: entry.bytesAsText,
    sendAdvisoryIfNoConsumers: entry.sendAdvisoryIfNoConsumers,
    advisoryForDelivery: entry.advisoryForDelivery,
    advisoryForConsumed: entry.advisoryForConsumed,
    advisoryForDiscardingMessages: entry.advisoryForDiscardingMessages,
    advisoryForSlowConsumers: entry.advisoryForSlowConsumers,
    advisoryWhenFull: entry.advisoryWhenFull,
  };
}

function pendingMessageLimitOf(entry: PolicyEntryConfig): DestinationPolicy["pendingMessageLimit"] {
  if (entry.pendingMessageLimit !== undefined) return { constant: entry.pendingMessageLimit };
  const prefetchMultiplier = entry.pendingMessageLimitMultiplier;
  return prefetchMultiplier === undefined ? undefined : { prefetchMultiplier };
}
