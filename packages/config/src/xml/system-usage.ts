import type { Draft, Element, Sourced } from "./element.ts";

/** ActiveMQ writes "no limit" as 0. */
const NO_LIMIT = "1024tb";

export function readSystemUsage(broker: Element): Draft {
  broker.skip("adjustUsageLimits", "schedulePeriodForDiskUsageCheck", "diskUsageCheckRegrowThreshold");
  broker.skip("splitSystemUsageForProducersConsumers", "producerSystemUsagePortion", "consumerSystemUsagePortion");
  for (const name of ["producerSystemUsage", "consumerSystemUsage"]) {
    broker.remark(name, "differs", "producers and consumers share the limits of systemUsage");
  }
  const usage = broker.nested("systemUsage").at(-1);
  if (usage === undefined) return {};
  usage.skip(
    "name",
    "checkLimitsLogLevel",
    "sendFailIfNoSpaceExplicitySet",
    "tempStore",
    "jobSchedulerStore",
    "executor",
  );
  usage.remark("jobSchedulerUsage", "differs", "scheduled messages count against storeUsage");
  return {
    systemUsage: {
      memoryUsage: limitOf(usage, "memoryUsage"),
      storeUsage: limitOf(usage, "storeUsage"),
      tempUsage: limitOf(usage, "tempUsage"),
      ...usage.settings("sendFailIfNoSpace", "sendFailIfNoSpaceAfterTimeout"),
    },
  };
}

function limitOf(usage: Element, name: string): Sourced | undefined {
  const part = usage.nested(name).at(-1);
  part?.skip(
    "name",
    "percentUsageMinDelta",
    "pollingTime",
    "total",
    "portion",
    "usagePortion",
    "store",
    "executor",
    "parent",
    "usage",
    "percentUsage",
  );
  part?.remark("percentOfJvmHeap", "differs", "there is no JVM heap; `limit` applies, or else 256mb");
  part?.remark("percentLimit", "differs", "a share of the disk is not read; `limit` applies, or else the default");
  return part?.setting("limit", (limit) => (limit.trim() === "0" ? NO_LIMIT : limit));
}
