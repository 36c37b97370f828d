import type { Backlog } from "../backlog/backlog.ts";
import { consumersOf } from "../clients/consumers.ts";
import { Subscription } from "../routing/subscription.ts";

/** Applies `pendingMessageLimit`: of what a plain subscriber has no room for, only the newest are kept. */
export function trimPending(backlog: Backlog): void {
  const { counters, durable, lanes, owner } = backlog;
  const rule = owner.policy.pendingMessageLimit;
  if (rule === undefined || durable || !(owner instanceof Subscription) || owner.isShared) return;
  const [consumer] = consumersOf(backlog);
  if (!consumer?.isBehind) return;
  const prefetch = consumer.creditMode === "window" ? consumer.credit : owner.policy.topicPrefetch;
  const limit = "constant" in rule ? rule.constant : Math.floor(rule.prefetchMultiplier * prefetch);
  if (limit < 0) return;
  for (const lane of lanes.toReversed()) {
    while (counters.waiting > limit && lane.window.length > 0) {
      if ((lane.window.at(0)?.message.sequence ?? 0) > (lane.paged?.frontier ?? Infinity)) break;
      backlog.drop(backlog.take(lane, lane.removeAt(0)), "pending-limit");
    }
    if (counters.waiting > limit && lane.paged !== undefined) lane.load();
  }
}
