import type { Destination } from "@ferrymq/commands";
import { type CoreSettings, DEFAULT_POLICY, type DeadLetterPolicy } from "../settings.ts";

/** Whether some policy sends dead letters there. */
export function isDeadLetterQueue({ policies }: CoreSettings, { kind, name }: Destination): boolean {
  if (kind !== "queue") return false;
  const isUsedBy = ({ deadLetter }: { readonly deadLetter?: DeadLetterPolicy }): boolean =>
    deadLetter !== undefined && names(deadLetter, name);
  return isUsedBy(DEFAULT_POLICY) || policies.some(({ policy }) => isUsedBy(policy));
}

function names(policy: DeadLetterPolicy, name: string): boolean {
  if (name === policy.queue) return true;
  if (policy.strategy !== "individual") return false;
  const isBetween = (prefix: string, suffix: string): boolean =>
    prefix + suffix !== "" && name.startsWith(prefix) && name.endsWith(suffix);
  // With `destinationPerDurableSubscriber`, the subscription's name follows the suffix.
  const topicSuffix = policy.destinationPerDurableSubscriber && policy.topicPrefix !== "" ? "" : policy.topicSuffix;
  return isBetween(policy.queuePrefix, policy.queueSuffix) || isBetween(policy.topicPrefix, topicSuffix);
}
