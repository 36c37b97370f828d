import {
  type Clock,
  Destination,
  type Message,
  type PlaceJob,
  RefusalError,
  type Schedule,
  type Timer,
} from "@ferrymq/commands";
import { forEach, type Job, type Jobs } from "../kernel/jobs.ts";
import { MAX_LOOKUPS_AT_ONCE } from "../kernel/lookups.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Addressing } from "../routing/addressing.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Pressure, Resistance } from "../routing/pressure.ts";
import { type Publication, TAKEN, Trait } from "../routing/stages.ts";
import type { DueQueue } from "./due-queue.ts";
import type { ScheduledRow } from "./schedule-table.ts";
import type { ScheduledMessages } from "./scheduled-messages.ts";
import { checkSchedule, firstOccurrence, nextOccurrence, type Occurrence, recurs } from "./timetable.ts";

const ROOM_CHECK_MS = 100;

interface Parts {
  readonly addressing: Addressing;
  readonly clock: Clock;
  readonly jobs: Jobs;
  readonly messages: ScheduledMessages;
  readonly pipeline: Pipeline;
  readonly pressure: Pressure;
  readonly sequencer: Sequencer;
}

/** The message for which a line waits. */
interface HeldUp {
  readonly first: ScheduledRow;
  readonly line: DueQueue;
  isFull(): boolean;
}

/** Takes scheduled messages out of the pipeline, and puts each back in when it is due. */
export class Scheduler {
  readonly #parts: Parts;
  /** Due messages whose destination is full, and those behind them, by the destination's key. */
  readonly #lines = new Map<string, DueQueue>();
  /** Those of them that wait for room, longest first. */
  readonly #fullLines = new Map<string, HeldUp>();
  /** Those whose destination has had room since. */
  readonly #linesWithRoom = new Map<string, DueQueue>();
  /** The line whose page is being fired, until one of that page is held up. */
  #moving: DueQueue | undefined;
  /** This message goes even if a producer takes its room while it is being read, as a busy one would every time. */
  #promised: ScheduledRow | undefined;
  #timer: Timer | undefined;
  #roomTimer: Timer | undefined;
  #isLookingForRoom = false;
  #isFiring = false;

  constructor(parts: Parts) {
    const { clock, messages, pipeline } = parts;
    this.#parts = parts;
    pipeline.stages.check.attach(Trait.scheduled, ({ message }) => {
      messages.checkRoom();
      checkSchedule(message.details.schedule as Schedule, clock.now());
    });
    pipeline.stages.defer.attach(Trait.scheduled, (publication) => this.#add(publication));
  }

  start(): void {
    this.#setTimer();
  }

  lookForRoom(): void {
    if (this.#fullLines.size === 0 || this.#isLookingForRoom) return;
    this.#isLookingForRoom = true;
    const job = forEach([...this.#fullLines], ([key, heldUp]) => this.#releaseIfRoom(key, heldUp));
    this.#parts.jobs.start(job, () => {
      this.#isLookingForRoom = false;
    });
  }

  /** For an import. */
  place({ alsoTo = [], dueAt, jobId, message, repeatsLeft }: PlaceJob): undefined {
    const { clock, messages } = this.#parts;
    const { schedule } = message.details;
    if (schedule === undefined) throw new RefusalError("invalid-message", "A job's message needs a schedule");
    messages.checkRoom();
    if (schedule.cron !== undefined) checkSchedule({ cron: schedule.cron }, clock.now());
    this.#keep(message, [message.destination, ...alsoTo], { dueAt, repeatsLeft }, jobId);
  }

  #add({ message, route }: Publication): typeof TAKEN {
    const { clock, pipeline } = this.#parts;
    const first = firstOccurrence(message.details.schedule as Schedule, clock.now());
    const names = route.named.map(({ name }) => name);
    if (first === undefined) pipeline.countUndeliverable(message);
    else this.#keep(message, names, first);
    return TAKEN;
  }

  #keep(message: Message, names: readonly Destination[], occurrence: Occurrence, jobId?: string): void {
    const { messages, sequencer } = this.#parts;
    const { id, sequence, size } = sequencer.stamp(message);
    const schedule = message.details.schedule as Schedule;
    const scheduled = {
      ...occurrence,
      id: jobId ?? id,
      sequence,
      size,
      destinations: names.map(({ key }) => key),
      schedule: recurs(schedule) ? schedule : undefined,
    };
    messages.add(scheduled, message);
    if (messages.queue.nextDueAt === scheduled.dueAt) this.#setTimer();
  }

  #setTimer(): void {
    const { clock, jobs, messages } = this.#parts;
    this.#timer?.cancel();
    const dueAt = this.#linesWithRoom.size > 0 ? clock.now() : messages.queue.nextDueAt;
    if (dueAt === Infinity || this.#isFiring) return;
    this.#timer = jobs.after(dueAt - clock.now(), () => jobs.start(this.#fireAllDue()));
  }

  *#fireAllDue(): Job {
    const { clock, messages } = this.#parts;
    this.#isFiring = true;
    while (this.#linesWithRoom.size > 0 || messages.queue.nextDueAt <= clock.now()) {
      // In turns, so that neither the lines nor the others can be kept waiting for ever.
      yield* this.#firePageOf(messages.queue);
      const [withRoom] = this.#linesWithRoom;
      if (withRoom !== undefined) yield* this.#firePageOfLine(...withRoom);
    }
    this.#isFiring = false;
    this.#setTimer();
  }

  *#firePageOfLine(key: string, line: DueQueue): Job {
    this.#linesWithRoom.delete(key);
    this.#moving = line;
    yield* this.#firePageOf(line);
    if (this.#promised?.destinations[0] === key) this.#promised = undefined;
    if (this.#moving !== line) return;
    this.#moving = undefined;
    if (line.isEmpty) this.#lines.delete(key);
    else this.#linesWithRoom.set(key, line);
  }

  *#firePageOf(queue: DueQueue): Job {
    const { messages } = this.#parts;
    const due = yield* this.#takeDue(queue);
    if (due.length === 0) return;
    const page = yield* messages.read(due);
    for (const [scheduled, message] of page.found) yield* this.#fire(scheduled, message);
    page.release();
    for (const scheduled of due.slice(page.count)) messages.putInto(queue, scheduled);
  }

  *#takeDue(queue: DueQueue): Job<ScheduledRow[]> {
    const { clock, messages } = this.#parts;
    // All in a line are due, even if the clock has been put back since.
    const now = queue === messages.queue ? clock.now() : Number.MAX_VALUE;
    const due: ScheduledRow[] = [];
    while (due.length < MAX_LOOKUPS_AT_ONCE && queue.nextDueAt <= now) {
      const scheduled = messages.takeNext(queue);
      if (scheduled !== undefined && !this.#joinsLine(scheduled)) due.push(scheduled);
      yield;
    }
    return due;
  }

  *#fire(scheduled: ScheduledRow, stored: Message): Job {
    const { addressing, clock, jobs, messages, pipeline, pressure } = this.#parts;
    const now = clock.now();
    const schedule = stored.details.schedule as Schedule;
    const names = scheduled.destinations.map((key) => Destination.parse(key));
    const next =
      addressing.routeForAccepted(names).named.length > 0 ? nextOccurrence(schedule, scheduled, now) : undefined;
    const message = occurrenceOf(stored, scheduled.id, now, recurs(schedule));
    const resistance = (): Resistance | undefined => {
      const route = addressing.routeForAccepted(names);
      // The last occurrence only moves the message within the store, so a full store must not stop it.
      return route.named.length > 0 ? pressure.on(message, route, next === undefined) : undefined;
    };
    while (resistance() === "busy") yield (resume) => pressure.whenLessBusy(resume);
    if (!messages.has(scheduled) || this.#joinsLine(scheduled)) return;
    const isPromised = this.#promised?.sequence === scheduled.sequence;
    if (!isPromised && resistance() !== undefined) {
      this.#holdUp(scheduled, () => messages.has(scheduled) && typeof resistance() === "object");
      return;
    }
    if (next === undefined) messages.remove(scheduled);
    else messages.reschedule(scheduled, next, schedule);
    pipeline.release(message, names);
    jobs.charge(16);
    yield;
  }

  #joinsLine(scheduled: ScheduledRow): boolean {
    const line = this.#lines.get(scheduled.destinations[0]);
    if (line === undefined || line === this.#moving) return false;
    this.#parts.messages.putInto(line, scheduled);
    return true;
  }

  #holdUp(first: ScheduledRow, isFull: () => boolean): void {
    const { messages } = this.#parts;
    const [key] = first.destinations;
    const line = this.#lines.get(key) ?? messages.newLine();
    this.#lines.set(key, line);
    this.#moving = undefined;
    messages.putInto(line, first);
    this.#fullLines.set(key, { first, line, isFull });
    this.#setRoomTimer();
  }

  #releaseIfRoom(key: string, { first, isFull, line }: HeldUp): void {
    if (isFull()) return;
    this.#fullLines.delete(key);
    // One at a time, since many lines may have seen the same room in the store.
    this.#promised ??= first;
    this.#linesWithRoom.set(key, line);
    this.#setTimer();
  }

  #setRoomTimer(): void {
    if (this.#fullLines.size === 0) return;
    this.#roomTimer ??= this.#parts.jobs.after(ROOM_CHECK_MS, () => {
      this.#roomTimer = undefined;
      this.lookForRoom();
      this.#setRoomTimer();
    });
  }
}

/** Its time to live starts now. Each occurrence of a repeating job is a new message, or clients would drop it as a duplicate. */
function occurrenceOf(stored: Message, scheduledJobId: string, now: number, repeats: boolean): Message {
  const { schedule: _schedule, producerId, producerSequence, ...details } = stored.details;
  const identity = repeats || producerId === undefined ? {} : { producerId, producerSequence };
  const message = stored.with({
    timestamp: stored.expiration === 0 ? stored.timestamp : now,
    expiration: stored.expiration === 0 ? 0 : Math.max(now + stored.expiration - stored.timestamp, 1),
    details: { ...details, ...identity, scheduledJobId, arrivedAt: now },
  });
  if (repeats) message.originSequence = 0;
  return message;
}
