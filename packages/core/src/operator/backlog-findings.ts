import type { Backlog } from "../backlog/backlog.ts";
import type { Entry, EntryBacklog } from "../backlog/entry.ts";
import type { Receiver } from "../backlog/receiver.ts";
import { Consumer } from "../clients/consumer.ts";
import { consumersOf } from "../clients/consumers.ts";
import { Subscription } from "../routing/subscription.ts";
import { explainConsumers } from "./consumer-findings.ts";
import { type Cause, count, nameOfClient, worstFirst } from "./findings.ts";
import { explainHold, type TransactionHolds } from "./transaction-findings.ts";

const MAX_SELECTORS_SHOWN = 10;

/** What has been taken from backlogs and is with no consumer. */
export interface Taken {
  readonly byTransactions: TransactionHolds;
  /** How many were sent over a link that broke before their receipt. */
  readonly inDoubt: ReadonlyMap<EntryBacklog, number>;
}

export function needsExplaining({ counters, owner }: Backlog): boolean {
  const isOrphaned = owner instanceof Subscription && owner.principal.removed === true;
  return counters.waiting + counters.inFlight > 0 || counters.droppedFor("offline-limit") > 0 || isOrphaned;
}

/** Why this backlog's messages do not move, and what its limits have cost it. The worst comes first. */
export function explainBacklog(backlog: Backlog, taken: Taken): Cause[] {
  const { counters, dispatcher } = backlog;
  const consumers = consumersOf(backlog);
  const exclusive = dispatcher.ring.exclusive?.receiver;
  const isOffering = counters.waiting > 0 && !dispatcher.isPaused;
  const offered = isOffering ? consumers.filter((consumer) => (exclusive ?? consumer) === consumer) : [];
  const causes = [
    ...explainPause(backlog),
    ...explainConsumers(backlog, consumers, new Set(offered)),
    ...explainTaken(backlog, taken),
    ...(isOffering ? explainWaiting(backlog, offered) : []),
  ];
  if (causes.length === 0 && counters.waiting + counters.inFlight > 0) causes.push(explainFlowing(backlog));
  return [...causes, ...explainSubscription(backlog)].sort(worstFirst);
}

function waitingIn({ counters: { waiting }, owner }: Backlog): string {
  return `${count(waiting, "message")} ${waiting === 1 ? "waits" : "wait"} in ${owner.label}`;
}

function explainFlowing(backlog: Backlog): Cause {
  const { counters, owner } = backlog;
  const describe = (): string =>
    counters.waiting > 0
      ? `${waitingIn(backlog)}, and they are being delivered.`
      : `Nothing waits in ${owner.label}, and ${count(counters.inFlight, "message")} that it has just delivered may still be acknowledged.`;
  return { code: "flowing", severity: "ok", describe };
}

function explainPause(backlog: Backlog): Cause[] {
  const { backingOff, counters, dispatcher, isPausedByOperator } = backlog;
  if (!dispatcher.isPaused || counters.waiting === 0) return [];
  if (isPausedByOperator) {
    return [
      { code: "paused", severity: "warning", describe: () => `${waitingIn(backlog)}, which an operator has paused.` },
    ];
  }
  if (backingOff?.size) {
    return [
      {
        code: "paused",
        severity: "info",
        describe: () => `${waitingIn(backlog)}, behind a message that waits for its retry.`,
      },
    ];
  }
  const describe = (): string => `${waitingIn(backlog)}, whose policy gives more consumers a moment to arrive.`;
  return [{ code: "awaiting-consumers", severity: "info", describe }];
}

function explainTaken(backlog: Backlog, { byTransactions, inDoubt }: Taken): Cause[] {
  const { backingOff, owner, parts } = backlog;
  const code = "held-by-transaction-or-retry";
  const hold = byTransactions.get(backlog);
  const causes = hold === undefined ? [] : [explainHold(hold, `taken from ${owner.label}`, parts.clock.monotonic())];
  const retrying = backingOff?.size ?? 0;
  if (retrying > 0) {
    const describe = (): string =>
      `${count(retrying, "message")} of ${owner.label} must wait out the delay before a retry.`;
    causes.push({ code, severity: "info", describe });
  }
  const withLinks = inDoubt.get(backlog) ?? 0;
  if (withLinks > 0) {
    const describe = (): string =>
      `${count(withLinks, "message")} of ${owner.label} must wait for another broker's receipt.`;
    causes.push({ code, severity: "warning", describe });
  }
  return causes;
}

function explainWaiting(backlog: Backlog, offered: readonly Consumer[]): Cause[] {
  const { dispatcher, lanes, parts } = backlog;
  if (dispatcher.receiverCount === 0) return [explainNobody(backlog)];
  const exclusive = dispatcher.ring.exclusive?.receiver;
  const links =
    exclusive === undefined ? dispatcher.receivers.filter((receiver) => !(receiver instanceof Consumer)) : [];
  const causes = explainLinks(backlog, links);
  if (exclusive !== undefined && dispatcher.receiverCount > 1) {
    const describe = (): string =>
      `${waitingIn(backlog)}, and only the exclusive consumer ${nameOf(exclusive)} may have them.`;
    causes.push({ code: "held-by-exclusive-consumer", severity: "ok", describe });
  }
  const isReading = lanes.some(({ paged }) => paged?.isReading);
  if (isReading && parts.memory.waitingReads > 0 && parts.memory.isSpent) {
    const describe = (): string => `${waitingIn(backlog)}, on disk, until consumers acknowledge enough to free memory.`;
    causes.push({ code: "memory-full", severity: "warning", describe });
  }
  return isReading ? causes : [...causes, ...explainUnwanted(backlog, [...offered, ...links])];
}

function explainNobody(backlog: Backlog): Cause {
  const waiting = (): string => waitingIn(backlog);
  switch (backlog.owner.kind) {
    case "queue":
      return { code: "no-consumer", severity: "warning", describe: () => `${waiting()}, which has no consumer.` };
    case "subscription":
      return {
        code: "subscriber-offline",
        severity: "info",
        describe: () => `${waiting()}, whose client is not connected.`,
      };
    default:
      if (backlog.owner.isBrief) return explainFlowing(backlog);
      return {
        code: "link-down",
        severity: "warning",
        describe: () => `${waiting()}, and no link that is up leads there.`,
      };
  }
}

function explainLinks(backlog: Backlog, links: readonly Receiver[]): Cause[] {
  const refused = links.find(({ isRefusedByPeer }) => isRefusedByPeer);
  if (refused !== undefined) {
    const describe = (): string => `${waitingIn(backlog)}, and broker ${refused.view.clientId} has no room for more.`;
    return [{ code: "remote-full", severity: "warning", describe }];
  }
  if (!links.some(({ isBehind }) => isBehind)) return [];
  return [{ code: "flowing", severity: "ok", describe: () => `${waitingIn(backlog)}, and they are being forwarded.` }];
}

/** Receivers that have room and still take nothing have turned down all that waits. */
function explainUnwanted(backlog: Backlog, receivers: readonly Receiver[]): Cause[] {
  const { dispatcher, lanes, parts } = backlog;
  const idle = receivers.filter(({ isBehind }) => !isBehind);
  const oldest = lanes.map(({ window }) => window.at(0)).find((entry) => entry !== undefined);
  // What is still on its way to the disk has not been offered yet.
  const isOffered = (oldest?.readyAt ?? 0) <= parts.store.durable;
  if (idle.length === 0 || !isOffered) return [];
  const takesAny = idle.some((receiver) => receiver instanceof Consumer && receiver.selector === undefined);
  const groupOwner = oldest && dispatcher.groups?.ownerOf(oldest.message)?.receiver;
  const wantsOldest = (receiver: Receiver): boolean =>
    oldest !== undefined && receiver.wants(oldest.message, oldest.redeliveries);
  const isKeptByOwner = groupOwner !== undefined && (groupOwner.isBehind || idle.some(wantsOldest));
  if (isKeptByOwner || (takesAny && dispatcher.groups !== undefined)) {
    const group = (): string =>
      groupOwner === undefined
        ? "They are in groups that belong to other consumers"
        : `The oldest is in group "${oldest?.message.details.groupId}", which belongs to consumer ${nameOf(groupOwner)}`;
    const severity = receivers.some(({ isBehind }) => isBehind) ? "info" : "warning";
    return [{ code: "held-by-group", severity, describe: () => `${waitingIn(backlog)}. ${group()}.` }];
  }
  if (takesAny) return explainForbidden(backlog, idle, oldest);
  const selectors = new Set(idle.map(({ view }) => view.selector ?? `those behind the link to ${view.clientId}`));
  const shown = [...selectors].slice(0, MAX_SELECTORS_SHOWN).join("; ");
  return [
    {
      code: "no-selector-matches",
      // A busy consumer may want them, once it has room.
      severity: idle.length === receivers.length ? "warning" : "info",
      describe: () => `${waitingIn(backlog)}, and no selector of an idle consumer matches them: ${shown}`,
    },
  ];
}

/** A consumer with no selector turns down only what its user may not read. */
function explainForbidden(backlog: Backlog, idle: readonly Receiver[], oldest: Entry | undefined): Cause[] {
  const refuses = (receiver: Receiver): boolean =>
    receiver.isFiltered && !(oldest && receiver.wants(oldest.message, 0));
  if (!idle.every(refuses) || backlog.replays?.current !== undefined) return [];
  const describe = (): string =>
    `${waitingIn(backlog)}, on topics that consumer ${nameOf(idle[0])} has no permission to read.`;
  return [{ code: "not-authorized", severity: "warning", describe }];
}

function explainSubscription({ counters, owner }: Backlog): Cause[] {
  const causes: Cause[] = [];
  const dropped = counters.droppedFor("offline-limit");
  if (owner instanceof Subscription && owner.principal.removed) {
    const describe = (): string =>
      `The ${owner.label} belongs to the removed user ${owner.principal.name}, so nobody can use it until an operator restores or deletes it.`;
    causes.push({ code: "owner-removed", severity: "warning", describe });
  }
  if (dropped > 0) {
    const describe = (): string =>
      `The ${owner.label} has lost ${count(dropped, "message")}, the oldest, to its policy's limit on what waits for an offline subscriber.`;
    causes.push({ code: "offline-limit", severity: "info", describe });
  }
  return causes;
}

function nameOf(receiver: Receiver): string {
  return receiver instanceof Consumer ? nameOfClient(receiver.connection) : `${receiver.view.clientId} (link)`;
}
