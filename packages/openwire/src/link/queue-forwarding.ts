import { type Destination, PatternTrie, type Want } from "@ferrymq/commands";
import { FROM_ACTIVEMQ, NEVER_ON_ACTIVEMQ, narrowed } from "./selectors.ts";
import { Sender, type SenderParts } from "./sender.ts";
import { keyOf } from "./wants.ts";

/** By then ActiveMQ has stopped sending the queue here, and has heard that we have what it sent. */
const RETURN_DELAY_MS = 1000;

interface Forwarded {
  readonly want: Want;
  readonly sender: Sender;
  /** For the messages that came from an ActiveMQ. It is `due` during the delay. */
  returns: Sender | { readonly due: true } | undefined;
}

/**
 * Forwards queues to an ActiveMQ's consumers. What came from there goes back only while nobody here consumes from its
 * queue, or the two brokers would pass it to and fro.
 */
export class QueueForwarding {
  readonly #parts: SenderParts;
  readonly #byKey = new Map<string, Forwarded>();
  readonly #byPattern = new PatternTrie<Forwarded>();
  readonly #wantedHere = new PatternTrie<Want>();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  isWanted(queue: Destination): boolean {
    return this.#byPattern.covering(queue.levels).length > 0;
  }

  set(want: Want, isWanted: boolean): void {
    const key = keyOf(want);
    const { levels } = want.destination;
    if (isWanted) {
      const forwarded = { want, sender: this.#open(want, NEVER_ON_ACTIVEMQ), returns: undefined };
      this.#byKey.set(key, forwarded);
      this.#byPattern.add(levels, forwarded);
      this.#reviewReturns(forwarded);
      return;
    }
    const forwarded = this.#byKey.get(key) as Forwarded;
    this.#byKey.delete(key);
    this.#byPattern.delete(levels, forwarded);
    forwarded.sender.close();
    this.#stopReturns(forwarded);
  }

  /** The FerryMQ brokers' own clients have begun, or ceased, to want it. It is the same object both times. */
  setWantedHere(want: Want, isWanted: boolean): void {
    const { destination } = want;
    if (isWanted) this.#wantedHere.add(destination.levels, want);
    else this.#wantedHere.delete(destination.levels, want);
    for (const forwarded of overlapping(this.#byPattern, destination)) this.#reviewReturns(forwarded);
  }

  #reviewReturns(forwarded: Forwarded): void {
    const { after, lists } = this.#parts;
    const { destination } = forwarded.want;
    if (lists.isStatic(destination) || overlapping(this.#wantedHere, destination).length > 0) {
      this.#stopReturns(forwarded);
    } else if (forwarded.returns === undefined) {
      const waiting = { due: true } as const;
      forwarded.returns = waiting;
      after(RETURN_DELAY_MS, () => {
        if (forwarded.returns === waiting) forwarded.returns = this.#open(forwarded.want, FROM_ACTIVEMQ);
      });
    }
  }

  #stopReturns(forwarded: Forwarded): void {
    if (forwarded.returns instanceof Sender) forwarded.returns.close();
    forwarded.returns = undefined;
  }

  #open(want: Want, condition: string): Sender {
    return new Sender(this.#parts).open({ destination: want.destination, ...narrowed(want, condition) }, condition);
  }
}

function overlapping<Item extends object>(trie: PatternTrie<Item>, { levels, isPattern }: Destination): Item[] {
  return [...trie.covering(levels), ...(isPattern ? trie.coveredBy(levels) : [])];
}
