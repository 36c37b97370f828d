import type { Message } from "@ferrymq/commands";

export function versionOf({ details, timestamp }: Message): number {
  return details.retainedVersion ?? timestamp;
}

/** Every broker puts any two messages in the same order, so all of them end up with the same one. */
export function compareVersions(first: Message, second: Message): number {
  if (versionOf(first) !== versionOf(second)) return versionOf(first) - versionOf(second);
  if (first.origin === second.origin) return first.originSequence - second.originSequence;
  return first.origin < second.origin ? -1 : 1;
}

export function hopCount({ details }: Message): number {
  return details.hops?.length ?? 0;
}
