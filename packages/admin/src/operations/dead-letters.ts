import type { QueueView } from "@ferrymq/core";
import type { DeadLetterGroup } from "../api/models.ts";
import { pageOf } from "../paging.ts";
import { type Call, coreOf, type Operations, operatorOf, parseQueue, queueNamed } from "./call.ts";

/** Each read waits for the disk, and a policy may give thousands of destinations a queue each. */
const QUEUES_READ_AT_ONCE = 32;

/** Messages that could not be delivered. */
export const deadLetterOperations = {
  async listDeadLetters(input, call) {
    const groups: DeadLetterGroup[] = [];
    const queues = await queuesToRead(call, input.queue);
    for (let start = 0; start < queues.length; start += QUEUES_READ_AT_ONCE) {
      const reading = queues.slice(start, start + QUEUES_READ_AT_ONCE).map((queue) => groupsIn(call, queue));
      groups.push(...(await Promise.all(reading)).flat());
      await call.slices.next();
    }
    return pageOf(call.slices, input, {
      read: () => groups,
      textsOf: ({ cause, refusedBy }) => [cause, refusedBy],
      destinationsOf: ({ queue, origin }) => [queue, origin],
    });
  },

  listDrops(input, call) {
    const { recentDrops } = coreOf(call).statistics();
    return pageOf(call.slices, input, {
      read: () => recentDrops,
      textsOf: (drop) => [drop.reason, drop.messageId, drop.backlog],
      destinationsOf: ({ destination }) => [destination],
    });
  },
} satisfies Partial<Operations>;

async function queuesToRead(call: Call, name: string | undefined): Promise<QueueView[]> {
  const operator = operatorOf(call);
  if (name === undefined) {
    const queues: QueueView[] = [];
    await call.slices.forEach(
      operator.deadLetterQueues(),
      (queue) => queue && depthOf(queue) > 0 && queues.push(queue),
    );
    return queues;
  }
  // A shared one is made with its first dead letter. Any other name that is not there may well be mistyped.
  const destination = parseQueue(name);
  const isShared = operator.policyOf(destination).deadLetter.queue === destination.name;
  return isShared && operator.queue(destination) === undefined ? [] : [queueNamed(call, name)];
}

async function groupsIn(call: Call, { id, destination }: QueueView): Promise<DeadLetterGroup[]> {
  const operator = operatorOf(call);
  const before = operator.queue(parseQueue(destination));
  if (before?.id !== id) return [];
  const groups = await operator.deadLetterGroups(id, call.context.req.raw.signal);
  const after = operator.queue(parseQueue(destination)) ?? before;
  // Such as those that a client sent here itself. Without them, a queue that holds messages could look empty.
  const otherCount = groups.reduce((rest, { count }) => rest - count, Math.min(depthOf(before), depthOf(after)));
  const others = otherCount > 0 ? [{ cause: "", count: otherCount }] : [];
  return [...groups, ...others].map((group) => ({ queue: destination, ...group }));
}

function depthOf({ waiting, inFlight }: QueueView): number {
  return waiting + inFlight;
}
