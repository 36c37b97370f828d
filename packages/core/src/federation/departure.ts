import { type Demand, Destination, type Handover, Message, NO_BYTES, Persistence } from "@ferrymq/commands";
import { type Entry, historyOf } from "../backlog/entry.ts";
import { walk } from "../backlog/walk.ts";
import type { Broker } from "../broker.ts";
import type { Subscription } from "../routing/subscription.ts";
import { recordKey } from "../storage/layout.ts";
import type { Announcer } from "./demand-feed.ts";

export interface DepartureRecord {
  readonly id: string;
  readonly clientId: string;
  readonly to: string;
  /**
   * It has `offered` the state; is `sending` the backlogs, which could overtake that by another way if they left sooner;
   * has `sent` them and said so; is `confirmed` by the new owner; has `flushed`, which is to pass on what was on its way
   * here then, and said so; is `retired`, and so no more.
   */
  stage: "offered" | "sending" | "sent" | "confirmed" | "flushed" | "retired";
}

const HANDOVER_TOPIC = Destination.named("topic", "$SYS.handover");

/** The old owner's side of a client's move: it sends the client's state and backlogs, and then the stragglers. */
export class Departure implements Announcer {
  readonly record: DepartureRecord;
  readonly subscriptions: Subscription[] = [];
  /** Shared subscriptions that the client was a member of, kept alive until it is one again on the new broker. */
  readonly groups: Subscription[] = [];
  readonly #broker: Broker;
  #walksUnderWay = 0;
  #isAnnounced: boolean;
  #flush: "unasked" | "asked" | "done" = "unasked";

  constructor(broker: Broker, record: DepartureRecord) {
    this.#broker = broker;
    this.record = record;
    this.#isAnnounced = !this.isConfirmed;
  }

  get hasStubs(): boolean {
    return this.subscriptions.some(({ backlog }) => !backlog.destroyed);
  }

  get isConfirmed(): boolean {
    return this.record.stage === "confirmed" || this.record.stage === "flushed";
  }

  demand(): Demand[] {
    const { id, clientId, to } = this.record;
    return this.#isAnnounced ? [{ kind: "leaving", handover: id, clientId, to }] : [];
  }

  setStage(stage: DepartureRecord["stage"]): void {
    const { hooks, store } = this.#broker;
    this.record.stage = stage;
    store.setRecord(
      recordKey("departure", this.record.id),
      stage === "retired" ? undefined : JSON.stringify(this.record),
    );
    hooks.changed.emit(this);
    if (stage !== "confirmed" && stage !== "retired") return;
    // The new owner stops saying that the client has arrived once this is withdrawn, so a crash must not bring it back.
    store.whenDurable(store.lastWritten, {
      run: () => {
        this.#isAnnounced = false;
        hooks.changed.emit(this);
      },
    });
  }

  sendNotice(kind: "grant" | "done", body: Buffer = NO_BYTES, isLast?: true): void {
    const { clock, outboxes, sequencer } = this.#broker;
    const details = { handover: { id: this.record.id, kind, isLast } };
    const message = new Message({
      destination: HANDOVER_TOPIC,
      persistence: Persistence.requested,
      timestamp: clock.now(),
      body,
      details,
    });
    outboxes.open(this.record.to).add(sequencer.stamp(message), 1, 0);
  }

  /** Moves all that waits in the subscriptions to the new owner's outbox. */
  forward(): void {
    if (this.#walksUnderWay > 0 || this.record.stage === "offered" || this.record.stage === "retired") return;
    const backlogs = this.subscriptions.filter(({ backlog }) => backlog.waitingCount > 0);
    this.#walksUnderWay = backlogs.length;
    if (backlogs.length === 0) this.#announceBacklogsSent();
    if (this.record.stage === "confirmed") this.#announceFlushed(backlogs.length === 0);
    for (const subscription of backlogs) {
      walk(subscription.backlog, {
        picks: () => true,
        take: (entry) => this.#send(entry, subscription),
        goesOn: () => true,
        onDone: () => {
          if (--this.#walksUnderWay > 0) return;
          this.#announceBacklogsSent();
          this.forward();
        },
      });
    }
  }

  #announceBacklogsSent(): void {
    if (this.record.stage !== "sending") return;
    this.sendNotice("done");
    this.setStage("sent");
  }

  #announceFlushed(isEmpty: boolean): void {
    const { network, roaming, turns } = this.#broker;
    if (this.#flush === "unasked" && network !== undefined) {
      this.#flush = "asked";
      network.flush(() => {
        this.#flush = "done";
        turns.run(() => this.forward());
      });
    }
    const isHeld = this.subscriptions.some(({ journey }) => journey?.heldFor !== undefined);
    if (this.#flush !== "done" || !isEmpty || isHeld) return;
    this.sendNotice("done", NO_BYTES, true);
    this.setStage("flushed");
    roaming.onFlushed(this);
  }

  #send(entry: Entry, subscription: Subscription): void {
    const { deadLetters, outboxes, sequencer } = this.#broker;
    const dropReason = subscription.screen(entry);
    if (dropReason !== undefined) {
      deadLetters.dispose(entry, dropReason);
      return;
    }
    const handover: Handover = {
      id: this.record.id,
      kind: "message",
      subscription: subscription.key as string,
      lineage: subscription.journey?.lineages?.[0],
    };
    const copy = entry.message.with({ details: { ...entry.message.details, hops: undefined, handover } });
    subscription.backlog.consume(entry);
    outboxes.open(this.record.to).add(sequencer.stamp(copy), entry.qos, 0, historyOf(entry));
  }
}
