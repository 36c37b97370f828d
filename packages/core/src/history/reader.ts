import { type Destination, type Message, mayReach, NO_DETAILS, type Qos } from "@ferrymq/commands";
import { z } from "zod";
import type { Replay } from "../backlog/replays.ts";
import type { Wait } from "../kernel/jobs.ts";
import { pairName, recordKey, recordType } from "../kernel/records.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import { isAddressedTo } from "../routing/client-id-filter.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import type { Router } from "../routing/router.ts";
import type { Subscription, SubscriptionFilter } from "../routing/subscription.ts";
import type { Gaps } from "./gaps.ts";
import { Scan, type ScanParts } from "./scan.ts";

/** By backlog number, and the key of the one filter that it is for, if it is: how far a replay from history has got. */
export const READER_RECORD = recordType(
  "history-reader",
  z.object({
    start: z.object({ after: z.number(), notBefore: z.number().optional(), isFirst: z.literal(true).optional() }),
    /** The subscription has been given every later message as it was published. */
    upTo: z.number(),
    follows: z.number(),
    /** What it has missed since the last message that it gave. */
    missed: z.number().optional(),
  }),
);

export type ReaderRecord = z.infer<typeof READER_RECORD.schema>;

/** A reader that is no further behind than this joins the present: it is given new messages, which wait for the rest. */
export const NEAR_COUNT = 4096;
/** In place of a filter's key. */
export const ALL_FILTERS = "";

export interface ReaderParts extends ScanParts {
  readonly generation: RouteGeneration;
  readonly gaps: Gaps;
  readonly router: Router;
  readonly sequencer: Sequencer;
  onEnded(reader: Reader): void;
}

/** Replays history into one subscription. While it is far behind, `upTo` is infinite, and it has not joined the present. */
export class Reader implements Replay {
  readonly subscription: Subscription;
  readonly key: string;
  readonly follows: number;
  /** Its subscription's, when it began. */
  readonly filtersChangedAt: number;
  maxQos: Qos = 0;
  readonly isMarked = false;
  readonly storesAll = true;
  readonly scan: Scan;
  readonly savePosition: ((isOver: boolean) => void) | undefined;
  readonly #parts: ReaderParts;
  readonly #filterKey: string;
  #upTo: number;

  constructor(
    parts: ReaderParts,
    subscription: Subscription,
    filterKey: string,
    { follows, missed = 0, start, upTo }: ReaderRecord,
  ) {
    this.#parts = parts;
    this.#filterKey = filterKey;
    this.#upTo = upTo;
    this.subscription = subscription;
    this.key = `history ${filterKey}`;
    this.follows = follows;
    this.filtersChangedAt = subscription.filtersChangedAt;
    this.scan = new Scan(parts, start);
    this.scan.missed = missed;
    this.savePosition = subscription.backlog.durable ? (isOver) => this.#save(isOver) : undefined;
    if (upTo === Infinity) this.#setFarBehind(true);
  }

  /** From now on the subscription is given new messages, unless it is already. Returns the last one that it is not. */
  joinPresent(): number {
    if (this.#upTo !== Infinity) return this.#upTo;
    this.#upTo = this.#parts.sequencer.last;
    this.#setFarBehind(false);
    return this.#upTo;
  }

  *messages(): Generator<Message | Wait | undefined, void, void> {
    const { scan } = this;
    for (let last = -1; last !== this.#upTo; ) {
      const filters = this.#filters;
      const patterns = filters.map(({ destination }) => destination);
      last = Math.min(this.#upTo, this.#parts.sequencer.last);
      for (const step of scan.upTo(last, patterns)) {
        if (typeof step !== "object") {
          yield step;
          continue;
        }
        const filter = this.#filterFor(step, filters);
        if (filter !== undefined) this.maxQos = filter.maxQos;
        yield filter && step;
      }
      if (this.#upTo === Infinity && scan.countAhead <= NEAR_COUNT) this.joinPresent();
    }
    if (scan.missed > 0) this.#parts.gaps.tellAfterReplay(this.subscription, this.#takeMissed());
  }

  copyOf(message: Message): Message {
    const missed = this.scan.missed > 0 ? this.#takeMissed() : undefined;
    const own = { offset: message.sequence, missed, replayedAfter: this.follows || undefined };
    const details = message.details === NO_DETAILS ? own : { ...message.details, ...own };
    return this.#parts.sequencer.stamp(message.with({ details }));
  }

  isOrphan({ destination }: Message): boolean {
    return !this.#parts.router.mayHave(this.subscription, destination);
  }

  onEnded(): void {
    this.joinPresent();
    this.scan.close();
    this.#parts.onEnded(this);
  }

  /** The highest QoS first. */
  get #filters(): SubscriptionFilter[] {
    const { filters } = this.subscription;
    if (this.#filterKey === ALL_FILTERS) return [...filters.values()].sort((one, other) => other.maxQos - one.maxQos);
    const only = filters.get(this.#filterKey);
    return only === undefined ? [] : [only];
  }

  /** The first that wants it, if the subscription may have it. */
  #filterFor(message: Message, filters: readonly SubscriptionFilter[]): SubscriptionFilter | undefined {
    const { clock, router } = this.#parts;
    const { destination, expiration } = message;
    if (expiration !== 0 && message.hasExpired(clock.now())) return undefined;
    for (const filter of filters) {
      if (reaches(filter.destination, destination) && (filter.selector?.(message, 0) ?? true)) {
        const isAllowed = router.mayHave(this.subscription, destination) && isAddressedTo(this.subscription, message);
        return isAllowed ? filter : undefined;
      }
    }
    return undefined;
  }

  #takeMissed(): number {
    const { missed } = this.scan;
    this.scan.missed = 0;
    this.#parts.gaps.note(this.subscription.backlog, missed);
    return missed;
  }

  #setFarBehind(isFarBehind: boolean): void {
    this.subscription.isFarBehind = isFarBehind;
    this.#parts.generation.invalidate();
  }

  #save(isOver: boolean): void {
    const { backlog } = this.subscription;
    const { missed, position } = this.scan;
    const record: ReaderRecord = { start: position, upTo: this.#upTo, follows: this.follows, missed };
    const key = recordKey(READER_RECORD, pairName(backlog.number, this.#filterKey));
    backlog.parts.store.setRecord(key, isOver ? undefined : JSON.stringify(record));
  }
}

export function reaches(filter: Destination, topic: Destination): boolean {
  return filter.covers(topic) && mayReach(filter, topic);
}
