import type { Backlog } from "../backlog/backlog.ts";
import { Consumer } from "../clients/consumer.ts";
import { consumersOf } from "../clients/consumers.ts";
import { Subscription } from "../routing/subscription.ts";
import { count, type Finding } from "./findings.ts";

const MAX_CONSUMERS_EXPLAINED = 10;

/** Why this backlog's messages wait, and what its limits have cost it. */
export function explainBacklog(backlog: Backlog): Finding[] {
  return [...explainWaiting(backlog), ...explainSubscription(backlog)];
}

function explainWaiting(backlog: Backlog): Finding[] {
  const { dispatcher, owner } = backlog;
  const { inFlight: takenCount, waiting: waitingCount } = backlog.counters;
  const consumers = consumersOf(backlog);
  const waiting = `${count(waitingCount, "message")} ${waitingCount === 1 ? "waits" : "wait"} in ${owner.label}`;
  const withConsumers = consumers
    .flatMap(({ unsettled }) => unsettled.toArray())
    .filter(({ entry }) => entry?.backlog === backlog);
  const findings: Finding[] = [];
  if (takenCount > withConsumers.length) {
    const text = `${count(takenCount - withConsumers.length, "message")} of ${owner.label} must wait for an open transaction, a retry's delay or another broker's receipt.`;
    findings.push({ code: "held-by-transaction-or-retry", text });
  }
  if (waitingCount === 0) return findings;
  if (dispatcher.isPaused) {
    return [...findings, { code: "paused", text: `${waiting}, which is paused by an operator or for a retry.` }];
  }
  if (consumers.length === 0) {
    const isQueue = owner.kind === "queue";
    const text = `${waiting}, ${isQueue ? "which has no consumer on this broker" : "whose client is not connected"}.`;
    return [...findings, { code: isQueue ? "no-consumer" : "subscriber-offline", text }];
  }

  const exclusive = consumers.find((consumer) => consumer === dispatcher.ring.exclusive?.receiver);
  const eligible = exclusive === undefined ? consumers : [exclusive];
  const reasons = eligible
    .filter(({ isBehind }) => isBehind)
    .slice(0, MAX_CONSUMERS_EXPLAINED)
    .map((consumer) => explainConsumer(consumer, backlog.parts.clock.monotonic()));
  if (exclusive !== undefined && consumers.length > 1) {
    reasons.push({
      code: "held-by-exclusive-consumer",
      text: `${waiting}, and only the exclusive consumer ${nameOf(exclusive)} may have them.`,
    });
  }
  reasons.push(...explainOldest(backlog, eligible, waiting));
  if (backlog.lanes.some(({ paged }) => paged?.isReading) && backlog.parts.memory.isSpent) {
    reasons.push({
      code: "memory-full",
      text: `${waiting}, on disk, until consumers acknowledge enough to free memory.`,
    });
  }
  if (reasons.length === 0) reasons.push({ code: "flowing", text: `${waiting}, and they are being delivered.` });
  return [...findings, ...reasons];
}

function explainConsumer(consumer: Consumer, now: number): Finding {
  const name = `Consumer ${nameOf(consumer)}`;
  if (consumer.connection.isCongested) return { code: "not-reading", text: `${name} is not reading from its socket.` };
  if (consumer.isShortOfMemory) {
    const text = `${name} holds ${count(consumer.unsettledBytes, "byte")} unacknowledged, which is its share while memory is short.`;
    return { code: "memory-full", text };
  }
  if (consumer.inWindow === 0) {
    return { code: "no-credit", text: `${name} has given no credit: it has not asked for a message.` };
  }
  const seconds = Math.floor((now - consumer.stalledSince) / 1000);
  const text = `${name} has a full prefetch: it holds ${count(consumer.inWindow, "message")} and has acknowledged none for ${count(seconds, "second")}.`;
  return { code: "prefetch-full", text };
}

/** Consumers that have room and still take nothing have turned down all that waits. */
function explainOldest(backlog: Backlog, consumers: readonly Consumer[], waiting: string): Finding[] {
  const idle = consumers.filter(({ isBehind }) => !isBehind);
  if (idle.length === 0) return [];
  const oldest = backlog.lanes.map(({ window }) => window.at(0)).find((entry) => entry !== undefined);
  const groupOwner = oldest && backlog.dispatcher.groups?.ownerOf(oldest.message)?.receiver;
  if (oldest !== undefined && groupOwner !== undefined) {
    const name = groupOwner instanceof Consumer ? nameOf(groupOwner) : `${groupOwner.view.clientId} (link)`;
    const text = `${waiting}. The oldest is in group "${oldest.message.details.groupId}", which belongs to consumer ${name}.`;
    return [{ code: "held-by-group", text }];
  }
  if (idle.some(({ selector }) => selector === undefined)) return [];
  const selectors = [...new Set(idle.map(({ filters }) => filters[0].selector))].slice(0, MAX_CONSUMERS_EXPLAINED);
  return [
    {
      code: "no-selector-matches",
      text: `${waiting}, and no selector of an idle consumer matches them: ${selectors.join("; ")}`,
    },
  ];
}

function explainSubscription({ counters, owner }: Backlog): Finding[] {
  const findings: Finding[] = [];
  const dropped = counters.dropped["offline-limit"];
  if (owner instanceof Subscription && owner.principal.removed) {
    const text = `The ${owner.label} belongs to the removed user ${owner.principal.name}, so nobody can use it until an operator restores or deletes it.`;
    findings.push({ code: "owner-removed", text });
  }
  if (dropped !== undefined) {
    const text = `The ${owner.label} has lost ${count(dropped, "message")}, the oldest, to its policy's limit on what waits for an offline subscriber.`;
    findings.push({ code: "offline-limit", text });
  }
  return findings;
}

function nameOf({ connection, label }: Consumer): string {
  const { protocol, peer } = connection.client;
  return `${connection.clientId ?? label} (${protocol}, ${peer.address}:${peer.port})`;
}
