import type { Message } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { Leg, Route } from "../routing/router.ts";
import { pairName, type Recovered, recordKey } from "../storage/layout.ts";

/** Beyond this many runs, the oldest are forgotten. A producer that sends to one destination needs one for each target. */
const MAX_RUNS = 100_000;

/** Consecutive sequences of one producer that have reached one destination. */
interface Run {
  readonly name: string;
  readonly first: number;
  last: number;
}

/**
 * An ActiveMQ forwards both a message and the copies that its forwarding rules made of it, all under one id, in any
 * order and any time apart. This broker may have the same rules, so it remembers where each such id has been.
 */
export class ForwardedCopies {
  readonly #broker: Broker;
  /** By producer id and destination key, in order of sequence. */
  readonly #byName = new Map<string, Run[]>();
  readonly #oldestFirst = new Set<Run>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    const runs = [...recovered.pairs<number>("copies")].map(([first, name, last]) => ({
      name,
      first,
      last: Number(last),
    }));
    for (const run of runs.sort((one, other) => one.first - other.first)) this.#insert(run, Infinity);
  }

  /** The route, less the destinations that the message has reached already. The rest now count as reached. */
  withoutRepeats(message: Message, route: Route): Route {
    const { originalDestinations = [], producerId, producerSequence } = message.details;
    const isCopy = originalDestinations.some((original) => this.#broker.router.hasRuleFor(original));
    if ((route.isDirect && !isCopy) || producerSequence === undefined) return route;
    const isNew = ({ place, selector }: Leg): boolean =>
      (place === route.named[0] && !isCopy) ||
      ((selector?.(message, 0) ?? true) &&
        this.#add(`${producerId} ${place.destination.key}`, producerSequence, message.persistent));
    return { ...route, legs: route.legs.filter(isNew) };
  }

  /** Returns false if it was there already. */
  #add(name: string, sequence: number, isStored: boolean): boolean {
    const runs = this.#byName.get(name) ?? [];
    const index = indexAfter(runs, sequence);
    let run = runs[index - 1];
    if (run !== undefined && sequence <= run.last) return false;
    if (run?.last !== sequence - 1) run = this.#insert({ name, first: sequence, last: sequence }, index);
    run.last = sequence;
    this.#oldestFirst.delete(run);
    this.#oldestFirst.add(run);
    if (isStored) this.#save(run, String(sequence));
    if (this.#oldestFirst.size > MAX_RUNS) this.#forgetOldest();
    return true;
  }

  #insert(run: Run, index: number): Run {
    const runs = this.#byName.get(run.name) ?? [];
    runs.splice(index, 0, run);
    this.#byName.set(run.name, runs);
    this.#oldestFirst.add(run);
    return run;
  }

  #forgetOldest(): void {
    const [run] = this.#oldestFirst;
    const runs = this.#byName.get(run.name) as Run[];
    this.#oldestFirst.delete(run);
    runs.splice(indexAfter(runs, run.first) - 1, 1);
    if (runs.length === 0) this.#byName.delete(run.name);
    this.#save(run, undefined);
  }

  #save({ name, first }: Run, value: string | undefined): void {
    this.#broker.store.setRecord(recordKey("copies", pairName(first, name)), value);
  }
}

/** Where the first run that begins after the sequence is. */
function indexAfter(runs: readonly Run[], sequence: number): number {
  let [low, high] = [0, runs.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (runs[middle].first <= sequence) low = middle + 1;
    else high = middle;
  }
  return low;
}
