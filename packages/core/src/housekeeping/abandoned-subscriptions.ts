import type { Clock, Log } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import { OWNER_HOLDER } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

const MAX_PERIOD_MS = 10_000;

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly jobs: Jobs;
  readonly log: Log;
  readonly subscriptions: Subscriptions;
}

/** Applies `offlineDurableSubscriberTimeout` to durable subscriptions. Sessions count their own time down. */
export function deleteAbandonedSubscriptions(parts: Parts): void {
  const { config, jobs } = parts;
  jobs.every(
    () => Math.min(config.settings.offlineDurableSubscriberTimeoutMs || MAX_PERIOD_MS, MAX_PERIOD_MS),
    () => sweep(parts),
  );
}

function* sweep({ clock, config, log, subscriptions }: Parts): Job {
  const timeoutMs = config.settings.offlineDurableSubscriberTimeoutMs;
  if (timeoutMs === 0) return;
  const cutOff = clock.monotonic() - timeoutMs;
  for (const subscription of subscriptions.all) {
    const { holders, offlineAt, offlineSince } = subscription;
    if (holders.length === 1 && holders[0] === OWNER_HOLDER && offlineSince !== undefined && offlineAt <= cutOff) {
      log.info({ subscription: subscription.label }, "Deleting a durable subscription that has been offline too long");
      subscriptions.delete(subscription);
    }
    yield;
  }
}
