import type { Message, Send } from "@ferrymq/commands";
import { z } from "zod";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job } from "../kernel/jobs.ts";
import { pairName, type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import type { Route, RouteTarget } from "../routing/destination.ts";
import { type Stages, Trait } from "../routing/stages.ts";
import type { VirtualDestinations } from "../routing/virtual-destinations.ts";

const RUN_RECORD = recordType("copies", z.number());

interface Parts {
  readonly stages: Stages;
  readonly store: GroupCommit;
  readonly virtual: VirtualDestinations;
  readonly work: UnitOfWork;
}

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
  readonly #parts: Parts;
  /** By producer id and destination key, in order of sequence. */
  readonly #byName = new Map<string, Run[]>();
  readonly #oldestFirst = new Set<Run>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.stages.accept.attach(Trait.forwarded, (publication) => {
      const { message, route, send } = publication;
      publication.route = this.#withoutRepeats(message, this.#withoutTheirCopies(route, send?.hasCopyFor));
      // The first copy may still be on its way to the disk.
      if (publication.route.targets.length < route.targets.length) parts.work.dependOn(parts.store.lastWritten);
    });
  }

  *restore(recovered: Recovered): Job {
    for (const [pair, last] of recovered.all(RUN_RECORD)) {
      const [first, name] = recovered.splitPair(RUN_RECORD, pair);
      this.#insert({ name, first: Number(first), last }, indexAfter(this.#byName.get(name) ?? [], Number(first)));
      yield;
    }
  }

  /** The route, less the queues of a virtual topic that the other broker fills itself. */
  #withoutTheirCopies(route: Route, hasCopyFor: Send["hasCopyFor"]): Route {
    if (hasCopyFor === undefined || route.isDirect) return route;
    const isTheirs = ({ destination: { name } }: RouteTarget): boolean =>
      name.isQueue && hasCopyFor(name) && this.#parts.virtual.isConsumerQueueOf(route.named[0].name, name);
    return { ...route, targets: route.targets.filter((target) => !isTheirs(target)) };
  }

  /** The route, less the destinations that the message has reached already. The rest now count as reached. */
  #withoutRepeats(message: Message, route: Route): Route {
    const { originalDestinations = [], producerId, producerSequence } = message.details;
    const isCopy = originalDestinations.some((original) => this.#parts.virtual.hasRuleFor(original));
    // It also sends a topic's message once for each subscription that wants it.
    const mayRepeat = isCopy || message.destination.kind === "topic";
    if ((route.isDirect && !mayRepeat) || producerSequence === undefined) return route;
    const isNew = ({ destination, selector }: RouteTarget): boolean =>
      (destination === route.named[0] && !mayRepeat) ||
      ((selector?.(message, 0) ?? true) &&
        this.#add(`${producerId} ${destination.name.key}`, producerSequence, message.persistent));
    return { ...route, targets: route.targets.filter(isNew) };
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
    this.#parts.store.setRecord(recordKey(RUN_RECORD, pairName(first, name)), value);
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
