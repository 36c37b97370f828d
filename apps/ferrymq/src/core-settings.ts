import { ALL_LEVELS, Destination } from "@ferrymq/commands";
import type { Config, PolicyEntryConfig } from "@ferrymq/config";
import { DEFAULT_SETTINGS } from "@ferrymq/core";
import {
  type CoreSettings,
  DEFAULT_POLICY,
  DEFAULT_REDELIVERY_POLICY,
  type DeadLetterPolicy,
  type DestinationPolicy,
  type RedeliveryPolicy,
  type SlowConsumerPolicy,
} from "@ferrymq/core/settings";

/** `brokerUrl` is the address that advisories name. */
export function coreSettings(config: Config, brokerUrl = `vm://${config.brokerName}`): CoreSettings {
  const { systemUsage } = config;
  const { heldSendDeadline, ...limits } = config.limits;
  return {
    ...DEFAULT_SETTINGS,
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

/** Keys that the core knows by the same name pass through. */
function policyOf(entry: PolicyEntryConfig): DestinationPolicy {
  const { queue, topic, tempQueue, tempTopic, pendingMessageLimit, pendingMessageLimitMultiplier, ...keys } = entry;
  const { sendFailIfNoSpaceAfterTimeout, expireMessagesPeriod, inactiveTimeoutBeforeGC, ...others } = keys;
  const { deadLetterStrategy, redeliveryPolicy, slowConsumerStrategy, ...sameNamed } = others;
  return {
    ...DEFAULT_POLICY,
    ...sameNamed,
    storeLimit: entry.storeLimit ?? DEFAULT_POLICY.storeLimit,
    sendFailIfNoSpaceAfterTimeoutMs: sendFailIfNoSpaceAfterTimeout,
    expireMessagesPeriodMs: expireMessagesPeriod,
    inactiveTimeoutBeforeGcMs: inactiveTimeoutBeforeGC,
    pendingMessageLimit: pendingMessageLimitOf(entry),
    deadLetter: deadLetterOf(deadLetterStrategy),
    redelivery: redeliveryPolicy && redeliveryOf(redeliveryPolicy),
    slowConsumer: slowConsumerStrategy && slowConsumerOf(slowConsumerStrategy),
  };
}

type Keys = Required<PolicyEntryConfig>;

function deadLetterOf({ deadLetterQueue, expiration, ...sameNamed }: Keys["deadLetterStrategy"]): DeadLetterPolicy {
  return { ...DEFAULT_POLICY.deadLetter, ...sameNamed, queue: deadLetterQueue.name, expirationMs: expiration };
}

function redeliveryOf(keys: Keys["redeliveryPolicy"]): RedeliveryPolicy {
  const { initialRedeliveryDelay, maximumRedeliveryDelay, ...sameNamed } = keys;
  const maximumDelayMs = maximumRedeliveryDelay ?? DEFAULT_REDELIVERY_POLICY.maximumDelayMs;
  return { ...sameNamed, initialDelayMs: initialRedeliveryDelay, maximumDelayMs };
}

function slowConsumerOf(keys: Keys["slowConsumerStrategy"]): SlowConsumerPolicy {
  const { maxSlowDuration, checkPeriod, ...sameNamed } = keys;
  return { ...sameNamed, maxSlowMs: maxSlowDuration, checkPeriodMs: checkPeriod };
}

function pendingMessageLimitOf(entry: PolicyEntryConfig): DestinationPolicy["pendingMessageLimit"] {
  if (entry.pendingMessageLimit !== undefined) return { constant: entry.pendingMessageLimit };
  const prefetchMultiplier = entry.pendingMessageLimitMultiplier;
  return prefetchMultiplier === undefined ? undefined : { prefetchMultiplier };
}
