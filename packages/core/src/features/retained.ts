import {
  bodyToBytes,
  type Destination,
  Encoding,
  type Message,
  NO_BYTES,
  PatternTrie,
  RefusalError,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { isSystemTopic } from "../routing/reserved-names.ts";
import { type Recovered, SystemBacklog } from "../storage/layout.ts";

const SWEEP_PERIOD_MS = 60_000;
/** In a network, a topic remembers for this long that it was cleared, so that a broker that was away clears it too. */
const CLEARING_KEPT_MS = 30 * 24 * 3_600_000;

interface Slot {
  message: Message;
  isCleared: boolean;
}

/** Each topic's retained message. All are in memory, and all but the broker's own are in the store. */
export class Retained {
  count = 0;
  readonly #broker: Broker;
  /** By destination key. */
  readonly #slots = new Map<string, Slot>();
  readonly #names = new PatternTrie<Slot>();
  #bytes = 0;
  #isSweepSet = false;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  async restore(recovered: Recovered): Promise<void> {
    for (const message of (await recovered.messages(SystemBacklog.retained)).values()) this.set(message);
  }

  find(topic: Destination): Message | undefined {
    const slot = this.#slots.get(topic.key);
    return slot?.isCleared ? undefined : slot?.message;
  }

  matching(pattern: Destination): Message[] {
    return this.#names.coveredBy(pattern.levels).flatMap(({ message, isCleared }) => (isCleared ? [] : message));
  }

  changedAfter(sequence: number): Message[] {
    return [...this.#slots.values()]
      .map(({ message }) => message)
      .filter((message) => message.sequence > sequence && !isSystemTopic(message.destination))
      .sort((first, second) => first.sequence - second.sequence);
  }

  check(message: Message): void {
    const isNew = !this.#slots.has(message.destination.key) && message.body.length > 0;
    if (isNew) this.#broker.footprint.checkRoomFor("retained message");
    if (this.#hasRoomFor(message)) return;
    const limit = this.#broker.settings.limits.retainedBytes;
    throw new RefusalError("limit-exceeded", `Retained messages have reached their limit of ${limit} bytes`);
  }

  /** The message has just been published here, so it replaces whatever its topic has. */
  keep(message: Message): void {
    const current = this.#slots.get(message.destination.key)?.message;
    const needsVersion =
      this.#broker.network !== undefined && current !== undefined && compareVersions(message, current) <= 0;
    const retainedVersion = needsVersion ? versionOf(current) + 1 : undefined;
    this.#store(needsVersion ? message.with({ details: { ...message.details, retainedVersion } }) : message);
  }

  /** The message is another broker's. The same one is taken again if it came a shorter way, as it may then go further. */
  merge(message: Message): void {
    const current = this.#slots.get(message.destination.key)?.message;
    const order =
      current === undefined ? 1 : compareVersions(message, current) || hopCount(current) - hopCount(message);
    if (order <= 0) return;
    if (this.#hasRoomFor(message)) this.#store(this.#broker.sequencer.stamp(message));
    else this.#broker.sending.countUndeliverable(message);
  }

  clear(retained: Message): void {
    const clearing = emptied(retained).with({ timestamp: this.#broker.clock.now(), details: {} });
    clearing.originSequence = 0;
    this.keep(this.#broker.sequencer.stamp(clearing));
  }

  /** In memory only. */
  set(message: Message, isCleared = isEmpty(message)): void {
    const { destination } = message;
    let slot = this.#slots.get(destination.key);
    if (slot === undefined) {
      slot = { message, isCleared };
      this.#slots.set(destination.key, slot);
      this.#names.add(destination.levels, slot);
    } else {
      this.#discard(slot);
      Object.assign(slot, { message, isCleared });
    }
    this.#bytes += message.size;
    if (!isCleared) this.count++;
    if (isCleared || message.expiration !== 0) this.#setSweep();
  }

  #hasRoomFor(message: Message): boolean {
    const growth = message.size - (this.#slots.get(message.destination.key)?.message.size ?? 0);
    return growth <= 0 || this.#bytes + growth <= this.#broker.settings.limits.retainedBytes || isEmpty(message);
  }

  #store(message: Message): void {
    const { network, store } = this.#broker;
    const isCleared = isEmpty(message);
    if (isCleared && (network === undefined || this.#bytes > this.#broker.settings.limits.retainedBytes)) {
      this.#forget(message.destination);
    } else {
      message.unpin();
      store.place(message, SystemBacklog.retained, 0);
      this.set(message, isCleared);
    }
    network?.onRetained(message);
  }

  #forget(topic: Destination): void {
    const slot = this.#slots.get(topic.key);
    if (slot === undefined) return;
    this.#slots.delete(topic.key);
    this.#names.delete(topic.levels, slot);
    this.#discard(slot);
  }

  #discard({ message: { destination, sequence, size }, isCleared }: Slot): void {
    this.#bytes -= size;
    if (!isCleared) this.count--;
    if (isSystemTopic(destination)) return;
    this.#broker.store.write({ kind: "remove", backlog: SystemBacklog.retained, sequence });
  }

  #setSweep(): void {
    if (this.#isSweepSet) return;
    this.#isSweepSet = true;
    this.#broker.turns.after(SWEEP_PERIOD_MS, () => {
      const now = this.#broker.clock.now();
      this.#isSweepSet = false;
      for (const { message, isCleared } of this.#slots.values()) {
        if (isCleared && now - message.timestamp > CLEARING_KEPT_MS) this.#forget(message.destination);
        else if (message.hasExpired(now)) this.#store(this.#broker.sequencer.stamp(emptied(message)));
        else if (isCleared || message.expiration !== 0) this.#setSweep();
      }
    });
  }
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

function versionOf({ details, timestamp }: Message): number {
  return details.retainedVersion ?? timestamp;
}

/** Every broker puts any two messages in the same order, so all of them end up with the same one. */
function compareVersions(first: Message, second: Message): number {
  if (versionOf(first) !== versionOf(second)) return versionOf(first) - versionOf(second);
  if (first.origin === second.origin) return first.originSequence - second.originSequence;
  return first.origin < second.origin ? -1 : 1;
}

function hopCount({ details }: Message): number {
  return details.hops?.length ?? 0;
}
