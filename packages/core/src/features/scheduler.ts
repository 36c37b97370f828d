import { Destination, type Message, RefusalError, type Schedule, type Timer } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { Route } from "../routing/router.ts";
import { type Recovered, recordKey, SystemBacklog } from "../storage/layout.ts";
import { DueHeap } from "./due-heap.ts";
import { pressureOn } from "./pressure.ts";
import { checkSchedule, firstOccurrence, nextOccurrence, type Occurrence } from "./timetable.ts";

const MAX_JOBS_AT_ONCE = 512;
const MAX_BYTES_AT_ONCE = 8 * 1024 * 1024;
const ROOM_CHECK_MS = 100;

/** A scheduled message's next occurrence. The message itself stays in the store. */
export interface Job extends Occurrence {
  readonly id: string;
  readonly sequence: number;
  readonly size: number;
  /** Keys. */
  readonly destinations: readonly string[];
}

/** Holds scheduled messages, persistent or not, in the store, and sends each on when it is due. */
export class Scheduler {
  /** By sequence. */
  readonly jobs = new Map<number, Job>();
  readonly #broker: Broker;
  /** May hold jobs that have since been cancelled or replaced. */
  readonly #heap = new DueHeap<Job>();
  readonly #byId = new Map<string, Job>();
  /** Due jobs whose destination is full, and those behind them, by the destination's key. */
  readonly #waitingForRoom = new Map<string, Job[]>();
  #timer: Timer | undefined;
  #isFiring = false;
  /** Jobs that are due before those being read have come back, so those must not go first. */
  #mustReadAgain = false;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    for (const json of recovered.records("job").values()) this.#enter(JSON.parse(json));
    this.#setTimer();
  }

  check(schedule: Schedule): void {
    const limit = this.#broker.settings.limits.scheduledMessages;
    if (this.jobs.size >= limit) {
      throw new RefusalError("limit-exceeded", `The broker holds its limit of ${limit} scheduled messages`);
    }
    this.#broker.footprint.checkRoomFor("scheduled message");
    checkSchedule(schedule, this.#broker.clock.now());
  }

  add(message: Message, route: Route): void {
    const { clock, sending, sequencer, store } = this.#broker;
    const first = firstOccurrence(message.details.schedule as Schedule, clock.now());
    if (first === undefined) {
      sending.countUndeliverable(message);
      return;
    }
    store.place(sequencer.stamp(message), SystemBacklog.scheduled, 0);
    const destinations = route.named.map(({ destination }) => destination.key);
    const job = { ...first, id: message.id, sequence: message.sequence, size: message.size, destinations };
    this.#save(job);
    if (this.#heap.peek() === job) this.#setTimer();
  }

  find(id: string): Job | undefined {
    return this.#byId.get(id);
  }

  remove({ id, sequence }: Job): void {
    const { store } = this.#broker;
    this.jobs.delete(sequence);
    if (this.#byId.get(id)?.sequence === sequence) this.#byId.delete(id);
    store.write({ kind: "remove", backlog: SystemBacklog.scheduled, sequence });
    store.setRecord(recordKey("job", sequence), undefined);
    if (this.#heap.size > this.jobs.size * 2 + MAX_JOBS_AT_ONCE) this.#heap.keepOnly((job) => this.#isCurrent(job));
  }

  /** Reads as many of the jobs' messages as is sensible at once. Those of jobs that are gone by then are left out. */
  read(jobs: readonly Job[], use: (found: (readonly [Job, Message])[], readCount: number) => void): void {
    const { store, turns } = this.#broker;
    let bytes = 0;
    const end = jobs.findIndex((job, index) => {
      bytes += job.size;
      return index > 0 && (bytes > MAX_BYTES_AT_ONCE || index === MAX_JOBS_AT_ONCE);
    });
    const chosen = end < 0 ? jobs : jobs.slice(0, end);
    const readOne = async (job: Job): Promise<readonly [Job, Message | undefined]> => {
      const page = await store.store.read({
        backlog: SystemBacklog.scheduled,
        after: job.sequence - 1,
        maxCount: 1,
        maxBytes: 1,
      });
      return [job, page.entries[0]?.message];
    };
    const reading = store.untilDurable().then(() => Promise.all(chosen.map(readOne)));
    turns.resume(reading, (pairs) => {
      const isFound = (pair: (typeof pairs)[number]): pair is [Job, Message] =>
        this.jobs.has(pair[0].sequence) && pair[1]?.sequence === pair[0].sequence;
      use(pairs.filter(isFound), chosen.length);
    });
  }

  #isCurrent(job: Job): boolean {
    return this.jobs.get(job.sequence) === job;
  }

  #enter(job: Job): void {
    this.jobs.set(job.sequence, job);
    this.#byId.set(job.id, job);
    this.#heap.push(job);
  }

  #save(job: Job): void {
    this.#enter(job);
    this.#broker.store.setRecord(recordKey("job", job.sequence), JSON.stringify(job));
  }

  #setTimer(): void {
    const { clock, turns } = this.#broker;
    const next = this.#heap.peek();
    this.#timer?.cancel();
    if (next !== undefined && !this.#isFiring) {
      this.#timer = turns.after(next.dueAt - clock.now(), () => this.#fireDue());
    }
  }

  #fireDue(): void {
    const now = this.#broker.clock.now();
    const due: Job[] = [];
    for (let job = this.#heap.peek(); job !== undefined && job.dueAt <= now; job = this.#heap.peek()) {
      this.#heap.pop();
      if (this.#isCurrent(job) && !this.#waitsItsTurn(job) && due.push(job) === MAX_JOBS_AT_ONCE) break;
    }
    this.#isFiring = true;
    this.read(due, (found, readCount) => {
      for (const [job, message] of this.#mustReadAgain ? [] : found) this.#fire(job, message);
      for (const job of due.slice(this.#mustReadAgain ? 0 : readCount)) this.#heap.push(job);
      this.#mustReadAgain = false;
      this.#isFiring = false;
      if ((this.#heap.peek()?.dueAt ?? Infinity) <= this.#broker.clock.now()) this.#fireDue();
      else this.#setTimer();
    });
  }

  #waitsItsTurn(job: Job): boolean {
    const line = this.#waitingForRoom.get(job.destinations[0]);
    line?.push(job);
    return line !== undefined;
  }

  #waitForRoom(key: string, isFull: () => boolean): void {
    this.#broker.turns.after(ROOM_CHECK_MS, () => {
      if (isFull()) {
        this.#waitForRoom(key, isFull);
        return;
      }
      for (const job of this.#waitingForRoom.get(key) ?? []) this.#heap.push(job);
      this.#waitingForRoom.delete(key);
      this.#mustReadAgain = this.#isFiring;
      this.#setTimer();
    });
  }

  #fire(job: Job, stored: Message): void {
    const { clock, sending } = this.#broker;
    const now = clock.now();
    if (this.#waitsItsTurn(job)) return;
    const schedule = stored.details.schedule as Schedule;
    const destinations = job.destinations.map((key) => Destination.parse(key));
    const route = sending.routeForAccepted(destinations);
    const next = route.named.length > 0 ? nextOccurrence(schedule, job, now) : undefined;
    const message = occurrenceOf(stored, job.id, now, schedule.cron !== undefined || (schedule.repeat ?? 0) !== 0);
    const isFull = (): boolean => {
      const current = sending.routeForAccepted(destinations);
      const pressure = current.named.length > 0 ? pressureOn(this.#broker, message, current) : undefined;
      // The last occurrence only moves the message within the store, so a full store must not stop it.
      return typeof pressure === "object" && (next !== undefined || !this.#broker.usage.isStoreFull);
    };
    if (isFull()) {
      this.#waitingForRoom.set(job.destinations[0], [job]);
      this.#waitForRoom(job.destinations[0], isFull);
      return;
    }
    if (next === undefined) this.remove(job);
    else this.#save({ ...job, ...next });
    sending.release(message, destinations, undefined);
  }
}

/** Its time to live starts now. Each occurrence of a repeating job is a new message, or clients would drop it as a duplicate. */
function occurrenceOf(stored: Message, scheduledJobId: string, now: number, repeats: boolean): Message {
  const { schedule: _schedule, producerId, producerSequence, ...details } = stored.details;
  const identity = repeats || producerId === undefined ? {} : { producerId, producerSequence };
  const message = stored.with({
    timestamp: stored.expiration === 0 ? stored.timestamp : now,
    expiration: stored.expiration === 0 ? 0 : Math.max(now + stored.expiration - stored.timestamp, 1),
    details: { ...details, ...identity, scheduledJobId },
  });
  if (repeats) message.originSequence = 0;
  return message;
}
