import { type Clock, type Demand, Destination, type Handover, Message, NO_BYTES, Persistence } from "@ferrymq/commands";
import { z } from "zod";
import type { Backlog } from "../backlog/backlog.ts";
import { type Entry, historyOf } from "../backlog/entry.ts";
import type { Lane } from "../backlog/lane.ts";
import { walk } from "../backlog/walk.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import { REPLAY_LANE } from "../kernel/layout.ts";
import { recordKey, recordType } from "../kernel/records.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Grant } from "./grant.ts";
import type { Announcer, Membership } from "./membership.ts";
import type { Migrated } from "./migration-state.ts";
import type { MovingGaps } from "./moving-gaps.ts";
import type { Outboxes } from "./outboxes.ts";

export const DEPARTURE_RECORD = recordType(
  "departure",
  z.object({
    id: z.string(),
    clientId: z.string(),
    to: z.string(),
    /**
     * - `offered`: the client's state has been sent.
     * - `sending`: the backlogs follow. Had they left sooner, they could have overtaken the state by another way.
     * - `sent`: they have gone, and a `done` behind them.
     * - `confirmed`: the new owner has said that the move has taken effect.
     * - `flushed`: what was on its way here then has been passed on too, and a last `done` behind it.
     * - `retired`: it is over, and has no record.
     */
    stage: z.enum(["offered", "sending", "sent", "confirmed", "flushed", "retired"]),
  }),
);

export type DepartureRecord = z.infer<typeof DEPARTURE_RECORD.schema>;

const HANDOVER_TOPIC = Destination.named("topic", "$SYS.handover");
/** A history may be as large as the store, so its replay enters the outbox only as fast as that empties. */
const REPLAY_BYTES_IN_OUTBOX = 4 * 1024 * 1024;
const OUTBOX_CHECK_MS = 50;

export interface DepartureParts {
  readonly clock: Clock;
  readonly gaps?: MovingGaps;
  readonly jobs: Jobs;
  readonly membership: Membership;
  readonly outboxes: Outboxes;
  readonly sequencer: Sequencer;
  readonly store: GroupCommit;
  readonly turns: Turns;
}

/** The old owner's side of one client's move: it sends the client's state and backlogs, and then the stragglers. */
export class Departure implements Announcer {
  readonly record: DepartureRecord;
  readonly stubs: Migrated[] = [];
  /** Shared subscriptions that the client was a member of, held until it is one again on the new broker. */
  readonly groups: Subscription[] = [];
  readonly #parts: DepartureParts;
  readonly #onFlushed: (departure: Departure) => void;
  #isForwarding = false;
  #bytesSinceWait = 0;
  #isAnnounced: boolean;
  #flush: "unasked" | "asked" | "done" = "unasked";

  constructor(parts: DepartureParts, record: DepartureRecord, onFlushed: (departure: Departure) => void) {
    this.#parts = parts;
    this.record = record;
    this.#onFlushed = onFlushed;
    this.#isAnnounced = !this.isConfirmed;
  }

  get hasStubs(): boolean {
    return this.stubs.some(({ backlog }) => !backlog.isDestroyed);
  }

  get isConfirmed(): boolean {
    return this.record.stage === "confirmed" || this.record.stage === "flushed";
  }

  demand(): Demand[] {
    const { id, clientId, to } = this.record;
    return this.#isAnnounced ? [{ kind: "leaving", handover: id, clientId, to }] : [];
  }

  setStage(stage: DepartureRecord["stage"]): void {
    const { membership, store } = this.#parts;
    this.record.stage = stage;
    store.setRecord(
      recordKey(DEPARTURE_RECORD, this.record.id),
      stage === "retired" ? undefined : JSON.stringify(this.record),
    );
    membership.announced.emit(this);
    if (stage !== "confirmed" && stage !== "retired") return;
    // The new owner stops saying that the client has arrived once this is withdrawn, so a crash must not bring it back.
    store.afterWrites(() => {
      this.#isAnnounced = false;
      membership.announced.emit(this);
    });
  }

  sendGrant(grant: Grant): void {
    this.#sendNotice({ id: this.record.id, kind: "grant" }, Buffer.from(JSON.stringify(grant)));
  }

  /** Moves all that waits in the stubs to the new owner's outbox. */
  forward(): void {
    if (this.#isForwarding || this.record.stage === "offered" || this.record.stage === "retired") return;
    const stubs = this.stubs.filter(({ backlog }) => backlog.hasWaiting);
    if (stubs.length === 0) this.#announceBacklogsSent();
    if (this.record.stage === "confirmed") this.#announceFlushed(stubs.length === 0);
    if (stubs.length === 0) return;
    this.#isForwarding = true;
    this.#parts.jobs.start(this.#forwardAll(stubs), () => {
      this.#isForwarding = false;
      this.#announceBacklogsSent();
      this.forward();
    });
  }

  /** In the order in which the client would have had them, with the replayed messages that it is still owed. */
  *#forwardAll(stubs: readonly Migrated[]): Job {
    const { jobs, sequencer, store } = this.#parts;
    for (const stub of stubs) {
      const { backlog } = stub;
      for (let replay = backlog.replays?.current; replay !== undefined; replay = backlog.replays?.current) {
        yield* this.#forwardLanes(stub, lanesOf(backlog, "ordinary"), replay.follows);
        backlog.replays?.feed();
        yield* this.#forwardLanes(stub, lanesOf(backlog, "replay"), sequencer.last);
        yield (resume) => store.afterWrites(() => jobs.later({ run: resume }));
        if (this.#bytesSinceWait >= REPLAY_BYTES_IN_OUTBOX) yield* this.#waitForOutbox();
      }
      yield* this.#forwardLanes(stub, backlog.lanes, sequencer.last);
    }
  }

  /** Until all that is in it now has left. */
  *#waitForOutbox(): Job {
    const { jobs, outboxes } = this.#parts;
    this.#bytesSinceWait = 0;
    const backlog = outboxes.byBrokerId.get(this.record.to)?.backlog;
    if (backlog === undefined) return;
    const { counters } = backlog;
    const { enqueued } = counters;
    while (!backlog.isDestroyed && counters.enqueued - counters.waiting - counters.inFlight < enqueued) {
      yield (resume) => jobs.after(OUTBOX_CHECK_MS, resume);
    }
  }

  #forwardLanes(stub: Migrated, lanes: readonly Lane[], last: number): Job {
    const take = (entry: Entry): void => this.#send(entry, stub);
    return walk(stub.backlog, { range: { after: 0, last }, lanes, picks: () => true, take, goesOn: () => true });
  }

  #announceBacklogsSent(): void {
    if (this.record.stage !== "sending") return;
    this.#sendDone();
    this.setStage("sent");
  }

  #announceFlushed(isEmpty: boolean): void {
    const { membership, turns } = this.#parts;
    const { network } = membership;
    if (this.#flush === "unasked" && network !== undefined) {
      this.#flush = "asked";
      network.flush(() => {
        this.#flush = "done";
        turns.run(() => this.forward());
      });
    }
    const isHeld = this.stubs.some(({ migration }) => migration.heldFor !== undefined);
    if (this.#flush !== "done" || !isEmpty || isHeld) return;
    this.#sendDone(true);
    this.setStage("flushed");
    this.#onFlushed(this);
  }

  #sendDone(isLast?: true): void {
    const gaps: [subscription: string, missed: number][] = [];
    for (const { backlog, key } of this.stubs) {
      const missed = this.#parts.gaps?.takeRest(backlog);
      if (missed !== undefined) gaps.push([key as string, missed]);
    }
    this.#sendNotice({ id: this.record.id, kind: "done", isLast, gaps: gaps.length > 0 ? gaps : undefined }, NO_BYTES);
  }

  #sendNotice(handover: Handover, body: Buffer): void {
    const { clock, outboxes } = this.#parts;
    const message = new Message({
      destination: HANDOVER_TOPIC,
      persistence: Persistence.requested,
      timestamp: clock.now(),
      body,
      details: { handover },
    });
    outboxes.open(this.record.to).append(message, 1);
  }

  #send(entry: Entry, stub: Migrated): void {
    const { dropReason, message, qos } = entry;
    if (dropReason !== undefined) {
      stub.backlog.drop(entry, dropReason);
      return;
    }
    const handover: Handover = {
      id: this.record.id,
      kind: "message",
      subscription: stub.key as string,
      lineage: stub.migration.lineages?.[0],
    };
    const missed = this.#parts.gaps?.takeBefore(message, stub.backlog);
    const copy = message.with({ details: { ...message.details, hops: undefined, handover, missed } });
    this.#bytesSinceWait += message.size;
    stub.backlog.consume(entry, "broker");
    this.#parts.outboxes.open(this.record.to).append(copy, qos, historyOf(entry));
  }
}

function lanesOf({ lanes }: Backlog, kind: "ordinary" | "replay"): Lane[] {
  return lanes.filter(({ number }) => (number === REPLAY_LANE) === (kind === "replay"));
}
