import {
  bodyToBytes,
  type Clock,
  type Destination,
  Encoding,
  type Message,
  NO_BYTES,
  PatternTrie,
  RefusalError,
  ShardedMap,
} from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget, heapBytesOfName } from "../kernel/heap-budget.ts";
import { Hook } from "../kernel/hook.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import { SystemBacklog } from "../kernel/layout.ts";
import type { Recovered } from "../kernel/records.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import { isSystemTopic } from "../routing/reserved-names.ts";
import { type Stages, Trait } from "../routing/stages.ts";
import { type Change, ChangeList } from "./change-list.ts";
import { compareVersions, hopCount, versionOf } from "./versions.ts";

/** A bridge needs no permission to report its state, so those must not crowd out other retained messages. */
const MAX_SYSTEM_TOPICS = 100_000;
const SWEEP_PERIOD_MS = 60_000;
/** In a network, a topic remembers for this long that it was cleared, so that a broker that was away clears it too. */
const CLEARING_KEPT_MS = 30 * 24 * 3_600_000;

export interface Slot {
  message: Message;
  isCleared: boolean;
  /**
   * Its place in a replay: the sequence of the message, which a filter that was there by then has had as a live one.
   * A value from another broker comes to no subscriber by itself, so it keeps the place of the one that it replaces.
   */
  rank: number;
}

interface KeptSlot extends Slot {
  change: Change<Slot> | undefined;
}

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly heap: HeapBudget;
  readonly jobs: Jobs;
  readonly sequencer: Sequencer;
  readonly stages: Stages;
  readonly store: GroupCommit;
}

/** Each topic's retained message. All are in memory, and all but the broker's own are in the store. */
export class Retained {
  /** A topic's value has been replaced or cleared. It is watched only in a network, which needs versions and clearings. */
  readonly changed = new Hook<[message: Message]>();
  count = 0;
  /** Once this batch is durable, so is every value. */
  lastBatch: BatchNumber = 0;
  readonly #parts: Parts;
  /** By destination key. */
  readonly #slots = new ShardedMap<string, KeptSlot>();
  readonly #bySequence = new ChangeList<Slot>();
  readonly #names = new PatternTrie<Slot>();
  #bytes = 0;
  #systemCount = 0;
  #isSweepSet = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.stages.check.attach(Trait.retained, ({ message }) => this.#check(message));
    parts.stages.keep.listen((message, topic, origin) => {
      if (message.retain && origin === "here" && !topic.name.isTemporary) this.#keep(message);
    });
  }

  restore(recovered: Recovered): Job {
    return recovered.readMessages(SystemBacklog.retained, (message) => this.set(message));
  }

  find(topic: Destination): Message | undefined {
    const slot = this.#slots.get(topic.key);
    return slot?.isCleared ? undefined : slot?.message;
  }

  /** Step by step: see `PatternTrie.search`. */
  search(pattern: Destination): Generator<Slot | undefined> {
    return this.#names.search(pattern.levels);
  }

  /** The last change to each topic, in order of sequence. */
  *changes(): Generator<Message> {
    for (const { message } of this.#bySequence.items()) if (!isSystemTopic(message.destination)) yield message;
  }

  /**
   * For another broker's message. The same one is taken again if it came a shorter way, as it may then go further.
   * Returns false if there is no room for it.
   */
  merge(message: Message): boolean {
    const slot = this.#slots.get(message.destination.key);
    const current = slot?.message;
    const order =
      current === undefined ? 1 : compareVersions(message, current) || hopCount(current) - hopCount(message);
    if (order <= 0) return true;
    if (!this.#hasRoomFor(message)) return false;
    this.#store(this.#parts.sequencer.stamp(message), slot?.rank);
    return true;
  }

  clear(retained: Message): void {
    const clearing = emptied(retained).with({ timestamp: this.#parts.clock.now(), details: {} });
    clearing.originSequence = 0;
    this.#keep(this.#parts.sequencer.stamp(clearing));
  }

  /** In memory only. */
  set(message: Message, isCleared = isEmpty(message), rank = message.sequence): void {
    const { destination } = message;
    let slot = this.#slots.get(destination.key);
    if (slot === undefined) {
      slot = { message, isCleared, rank, change: undefined };
      this.#slots.set(destination.key, slot);
      this.#names.add(destination.levels, slot);
      this.#parts.heap.add(heapBytesOf(destination));
      if (isSystemTopic(destination)) this.#systemCount++;
    } else {
      this.#discard(slot);
      Object.assign(slot, { message, isCleared, rank });
    }
    slot.change = this.#bySequence.append(slot);
    this.#bytes += message.size;
    if (!isCleared) this.count++;
    if (isCleared || message.expiration !== 0) this.#setSweep();
  }

  get #limitBytes(): number {
    return this.#parts.config.settings.limits.retainedBytes;
  }

  #check(message: Message): undefined {
    const { destination } = message;
    if (
      isSystemTopic(destination) &&
      this.#systemCount >= MAX_SYSTEM_TOPICS &&
      this.#slots.get(destination.key) === undefined
    ) {
      throw new RefusalError("limit-exceeded", `The broker keeps the states of at most ${MAX_SYSTEM_TOPICS} bridges`);
    }
    const isNew = this.#slots.get(message.destination.key) === undefined && message.body.length > 0;
    if (isNew) this.#parts.heap.checkRoomFor("retained message");
    if (this.#hasRoomFor(message)) return;
    throw new RefusalError("limit-exceeded", `Retained messages have reached their limit of ${this.#limitBytes} bytes`);
  }

  #hasRoomFor(message: Message): boolean {
    const growth = message.size - (this.#slots.get(message.destination.key)?.message.size ?? 0);
    return growth <= 0 || this.#bytes + growth <= this.#limitBytes || isEmpty(message);
  }

  /** The message has just been published here, so it replaces whatever its topic has. */
  #keep(message: Message): void {
    if (isSystemTopic(message.destination)) {
      message.unpin();
      if (isEmpty(message)) this.#forget(message.destination);
      else this.set(message);
      return;
    }
    const current = this.#slots.get(message.destination.key)?.message;
    const needsVersion = this.changed.isWatched && current !== undefined && compareVersions(message, current) <= 0;
    const retainedVersion = needsVersion ? versionOf(current) + 1 : undefined;
    this.#store(needsVersion ? message.with({ details: { ...message.details, retainedVersion } }) : message);
  }

  #store(message: Message, rank?: number): void {
    const { heap, store } = this.#parts;
    const isCleared = isEmpty(message);
    const remembersClearing = this.changed.isWatched && this.#bytes <= this.#limitBytes && !heap.isSpent;
    if (isCleared && !remembersClearing) {
      this.#forget(message.destination);
    } else {
      message.unpin();
      this.lastBatch = store.place(message, SystemBacklog.retained, 0);
      this.set(message, isCleared, rank);
    }
    this.changed.emit(message);
  }

  #forget(topic: Destination): void {
    const slot = this.#slots.get(topic.key);
    if (slot === undefined) return;
    this.#slots.delete(topic.key);
    this.#names.delete(topic.levels, slot);
    this.#parts.heap.add(-heapBytesOf(topic));
    if (isSystemTopic(topic)) this.#systemCount--;
    this.#discard(slot);
    // A replay may still have it on its list.
    slot.isCleared = true;
  }

  #discard({ message: { destination, sequence, size }, isCleared, change }: KeptSlot): void {
    if (change !== undefined) this.#bySequence.remove(change);
    this.#bytes -= size;
    if (!isCleared) this.count--;
    if (isSystemTopic(destination)) return;
    this.#parts.store.write({ kind: "remove", backlog: SystemBacklog.retained, sequence });
  }

  #setSweep(): void {
    if (this.#isSweepSet) return;
    this.#isSweepSet = true;
    this.#parts.jobs.after(SWEEP_PERIOD_MS, () => this.#parts.jobs.start(this.#sweep()));
  }

  *#sweep(): Job {
    const { clock, sequencer } = this.#parts;
    const [now, lastSequence] = [clock.now(), sequencer.last];
    this.#isSweepSet = false;
    for (const { message, isCleared } of this.#bySequence.items()) {
      if (message.sequence > lastSequence) return;
      if (isCleared && now - message.timestamp > CLEARING_KEPT_MS) this.#forget(message.destination);
      else if (message.hasExpired(now)) this.#store(sequencer.stamp(emptied(message)));
      else if (isCleared || message.expiration !== 0) this.#setSweep();
      yield;
    }
  }
}

function heapBytesOf(topic: Destination): number {
  return HEAP_BYTES.retained + heapBytesOfName(topic);
}

function emptied(message: Message): Message {
  return message.with({ encoding: Encoding.plain, head: NO_BYTES, body: NO_BYTES, bodyKind: "bytes", expiration: 0 });
}

function isEmpty(message: Message): boolean {
  try {
    return bodyToBytes(message.readBody()).length === 0;
  } catch {
    // Whatever a malformed body is, it is not a request to clear.
    return false;
  }
}
