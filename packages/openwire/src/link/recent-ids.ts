import type { Message, RecordChange } from "@ferrymq/commands";

/** Many times what an ActiveMQ has on its way at once. */
const REMEMBERED_MESSAGES = 16_384;

/** As it is stored. `enteredAt` is when the message entered the ActiveMQ; the first release did not keep it. */
type Remembered = readonly [number: number, id: string, enteredAt?: number];

/**
 * The latest queue messages from an ActiveMQ. After a cut or a crash it sends again whatever it saw no answer to, and
 * not in its producers' order, so each message's id is stored with it, in a ring of session records.
 */
export class RecentIds {
  readonly #ring: (Remembered | undefined)[] = [];
  readonly #byId = new Map<string, Remembered>();
  #count = 0;

  constructor(records: ReadonlyMap<string, string>) {
    const stored = [...records.values()].map((record): Remembered => JSON.parse(record));
    for (const remembered of stored.sort(([first], [second]) => first - second)) this.#put(remembered);
  }

  /** A message that has entered ActiveMQ anew under its old id, as a retried dead letter does, is no repeat. */
  has(message: Message, enteredAt: number): boolean {
    const remembered = this.#byId.get(idOf(message));
    return remembered !== undefined && (remembered[2] ?? enteredAt) === enteredAt;
  }

  /** Returns what to store with the message. */
  add(message: Message, enteredAt: number): RecordChange {
    const remembered = [this.#count, idOf(message), enteredAt] as const;
    this.#put(remembered);
    return { key: String(slotOf(remembered)), value: JSON.stringify(remembered) };
  }

  /** Returns what to store, if it was remembered. */
  forget(message: Message): RecordChange | undefined {
    const remembered = this.#byId.get(idOf(message));
    this.#byId.delete(idOf(message));
    return remembered && { key: String(slotOf(remembered)) };
  }

  #put(remembered: Remembered): void {
    const oldest = this.#ring[slotOf(remembered)];
    if (oldest !== undefined && this.#byId.get(oldest[1]) === oldest) this.#byId.delete(oldest[1]);
    this.#ring[slotOf(remembered)] = remembered;
    this.#byId.set(remembered[1], remembered);
    this.#count = remembered[0] + 1;
  }
}

function idOf({ id, destination }: Message): string {
  return `${id} ${destination.key}`;
}

function slotOf([number]: Remembered): number {
  return number % REMEMBERED_MESSAGES;
}
