import { type Client, type Federation, RefusalError } from "@ferrymq/commands";
import type { ClientConnection } from "../clients/connection.ts";
import type { Sessions } from "../clients/sessions.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs } from "../kernel/jobs.ts";
import { recordKey } from "../kernel/records.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Turns } from "../kernel/turns.ts";
import { THE_BROKER } from "../routing/access.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Arrivals } from "./arrivals.ts";
import type { BacklogDirectory } from "./backlog-directory.ts";
import type { Departures } from "./departures.ts";
import type { IncomingHandovers } from "./incoming-handovers.ts";
import type { LinkIntake } from "./link-intake.ts";
import { BatchingLinkSender, type LinkSenderParts } from "./link-sender.ts";
import type { Migrations } from "./migrations.ts";
import type { Outboxes } from "./outboxes.ts";
import type { OutgoingHandovers } from "./outgoing-handovers.ts";
import { planOf } from "./plans.ts";

// The parts of the `Federation` interface, through which a network drives the core. Each change runs in a turn.

/** The network's own records, which the core stores and does not read. */
export const NETWORK_RECORD = { kind: "network" };

export function storePort(
  store: GroupCommit,
  sequencer: Sequencer,
  turns: Turns,
): Pick<Federation, "setRecord" | "afterDurable" | "nextSequence"> {
  return {
    setRecord: (key, value) => void store.setRecord(recordKey(NETWORK_RECORD, key), value),
    afterDurable: (action) => turns.run(() => store.afterWrites(action)),
    nextSequence: () => sequencer.next(),
  };
}

export function clientPort(
  open: (client: Client) => ClientConnection,
  sessions: Sessions,
  subscriptions: Subscriptions,
): Pick<Federation, "connect" | "durableSubscriptionsOf"> {
  return {
    connect: (client, { owner = THE_BROKER, brokerName } = {}) =>
      Object.assign(open(client), { state: "logged-in", principal: owner, isInternal: true, brokerName }),
    durableSubscriptionsOf: (clientId) => {
      const ofSession = sessions.find(clientId)?.subscriptions.filter(({ isShared }) => !isShared) ?? [];
      return [...ofSession, ...subscriptions.durableOf(clientId)].map(planOf);
    },
  };
}

export function backlogPort(
  directory: BacklogDirectory,
  turns: Turns,
): Pick<Federation, "backlogKeys" | "hasBacklog" | "openQueue" | "setRemoteTemporary" | "setRemoteGroup" | "endGroup"> {
  return {
    backlogKeys: () => directory.keys(),
    hasBacklog: (key) => directory.find(key) !== undefined,
    openQueue: (queue) => turns.run(() => directory.openQueue(queue)),
    setRemoteTemporary: (destination, exists) => turns.run(() => directory.setRemoteTemporary(destination, exists)),
    setRemoteGroup: (key, plan) => turns.run(() => directory.setRemoteGroup(key, plan)),
    endGroup: (key, at) => turns.run(() => directory.endGroup(key, at)),
  };
}

export function linkPort(
  senderParts: LinkSenderParts,
  intake: LinkIntake,
): Pick<Federation, "openLinkSender" | "receive" | "hasRoomFor" | "inDoubt" | "resolve"> {
  const { batches, turns } = senderParts;
  return {
    openLinkSender: (request) => new BatchingLinkSender(senderParts, request),
    receive: (messages) => turns.run(() => intake.receive(messages)),
    hasRoomFor: (message) => intake.hasRoomFor(message),
    inDoubt: () => batches.inDoubt(),
    resolve: (linkId, upTo, peerHasRestarted) => turns.run(() => batches.resolve(linkId, upTo, peerHasRestarted)),
  };
}

interface MigrationParts {
  readonly arrivals: Arrivals;
  readonly departures: Departures;
  readonly incoming: IncomingHandovers;
  readonly jobs: Jobs;
  readonly migrations: Migrations;
  readonly outboxes: Outboxes;
  readonly outgoing: OutgoingHandovers;
  readonly turns: Turns;
}

type MigrationMethod = "ownsClient" | "handOver" | "confirmDeparture" | "forgetArrival" | "retireDepartures";
type AbsenceMethod = "goAheadWithout" | "pruneOutbox" | "stalledOutboxes";

export function migrationPort(parts: MigrationParts): Pick<Federation, MigrationMethod | AbsenceMethod> {
  const { arrivals, departures, incoming, jobs, migrations, outboxes, outgoing, turns } = parts;
  return {
    ownsClient: (clientId) => outgoing.owns(clientId),
    handOver: (claim, to, onRefused) =>
      turns.run(() => {
        try {
          if (!turns.isStopped) outgoing.handOver(claim, to);
        } catch (error) {
          if (!(error instanceof RefusalError)) throw error;
          onRefused({ reason: error.reason, message: error.message });
        }
      }),
    confirmDeparture: (id, move) => turns.run(() => departures.confirm(id, move)),
    forgetArrival: (id) => turns.run(() => arrivals.forget(id)),
    retireDepartures: (settled, knownToAbsent) =>
      turns.run(() => jobs.start(migrations.retire(settled, knownToAbsent))),
    goAheadWithout: (brokerId) => turns.run(() => incoming.goAheadWithout(brokerId)),
    pruneOutbox: (brokerId, keeps) =>
      turns.run(() => {
        if (keeps === undefined) {
          departures.abandon(brokerId);
          incoming.goAheadWithout(brokerId);
        }
        outboxes.prune(brokerId, keeps);
      }),
    stalledOutboxes: () => outboxes.stalled(),
  };
}
