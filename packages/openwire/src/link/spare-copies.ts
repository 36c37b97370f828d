// This broker fills a virtual topic's consumer queues and forwards them on demand. When it also forwards the topic to a
// plain subscriber, ActiveMQ fills them a second time, and no message can tell it not to. So such a message is marked,
// and a consumer of the highest priority takes the spare copies out again.

import { type Destination, MAX_CONSUMER_PRIORITY } from "@ferrymq/commands";
import { toWireDestination } from "../names.ts";
import type { Wire } from "../wire/structures.ts";
import type { LinkHost } from "./host.ts";
import { consumerQueuesOf } from "./lists.ts";
import { LARGEST_PREFETCH, type RemoteClient } from "./remote-client.ts";
import { from } from "./selectors.ts";

/** Ends this broker's id in the message's path, and the connection's id in the message's own. */
export const MARK = "+topic";

export function withoutMark(id: string): string {
  return id.endsWith(MARK) ? id.slice(0, -MARK.length) : id;
}

/** Under the same id ActiveMQ would drop the real copy as a repeat of the spare one. */
export function markedId(id: Wire<"messageId">): Wire<"messageId"> {
  const producerId = id.producerId as Wire<"producerId">;
  return { ...id, producerId: { ...producerId, connectionId: producerId.connectionId + MARK } };
}

/** A marked message that ActiveMQ has put in any other queue, as a dead letter is, has no other copy. */
export function isSpareCopy(host: LinkHost, queue: Destination, path: readonly string[]): boolean {
  return path.some((id) => id.endsWith(MARK)) && consumerQueuesOf(host).some((pattern) => pattern.covers(queue));
}

export function removeSpareCopies(remote: RemoteClient, host: LinkHost): void {
  const { brokerId } = host.federation;
  for (const queues of consumerQueuesOf(host)) {
    const settings = {
      destination: toWireDestination(queues),
      selector: from(brokerId + MARK),
      priority: MAX_CONSUMER_PRIORITY,
      prefetch: LARGEST_PREFETCH,
      dispatchAsync: true,
      brokerPath: [{ kind: "brokerId", value: brokerId }] as const,
    };
    const consumer = remote.newConsumer(settings, (copy) => copy !== null && consumer.acknowledge(copy));
    // A user who may not read these queues has no virtual topics to link.
    remote.wire.request(consumer.info, () => {});
  }
}
