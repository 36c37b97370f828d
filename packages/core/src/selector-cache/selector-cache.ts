import { Destination, type Filter, type Message } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import { z } from "zod";
import type { Consumers } from "../clients/consumers.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { type HeapBudget, heapBytesOfText } from "../kernel/heap-budget.ts";
import type { Job } from "../kernel/jobs.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { Queue } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import { compileFilter } from "../routing/filter.ts";
import type { VirtualDestinations } from "../routing/virtual-destinations.ts";

/** By the queue's key, oldest first. A consumer that wants everything has no text. */
const SELECTORS_RECORD = recordType(
  "selectors",
  z.array(z.object({ text: z.string().optional(), convertStrings: z.boolean().optional() })),
);
/** Each is tried on every message. Beyond this many for one queue, the oldest is forgotten. */
const MAX_SELECTORS = 1000;
const HEAP_BYTES_EACH = 400;

type Stored = z.infer<typeof SELECTORS_RECORD.schema>[number];

interface Remembered extends Stored {
  readonly selector: Selector | undefined;
}

interface Parts {
  readonly config: Configuration;
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly heap: HeapBudget;
  readonly store: GroupCommit;
  readonly virtual: VirtualDestinations;
}

/** Applies `selectorCache`: a virtual topic's queue goes on collecting what its absent consumers have asked for. */
export class SelectorCache {
  readonly #parts: Parts;
  readonly #byQueue = new Map<string, readonly Remembered[]>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.virtual.isRemembered = (queue, message) => this.#isWanted(queue, message);
    parts.consumers.changed.listen(({ isBrowser, queueFilters }, removed) => {
      if (parts.config.settings.selectorCache === undefined || isBrowser) return;
      for (const { destination } of queueFilters) {
        if (destination.isPattern || !parts.virtual.isSelectorAwareQueue(destination)) continue;
        if (removed) this.#onLeft(destination, queueFilters[0]);
        else this.#onSubscribed(destination, queueFilters[0]);
      }
    });
    parts.destinations.changed.listen(({ name }, removed) => {
      if (removed && this.#byQueue.has(name.key)) this.#save(name, []);
    });
  }

  *restore(recovered: Recovered): Job {
    for (const [key, stored] of recovered.all(SELECTORS_RECORD)) {
      const queue = Destination.parse(key);
      this.#set(
        queue,
        stored.map((each) => compiled(queue, each)),
      );
      yield;
    }
  }

  #isWanted({ name }: Queue, message: Message): boolean {
    if (this.#parts.config.settings.selectorCache === undefined) return false;
    return this.#byQueue.get(name.key)?.some(({ selector }) => selector?.(message, 0) ?? true) ?? false;
  }

  #onSubscribed(queue: Destination, { selector, convertStrings }: Filter): void {
    const { ignoreWildcardSelectors, singleSelectorPerDestination } = this.#parts.config.settings.selectorCache ?? {};
    const text = selector?.trim() || undefined;
    const known = this.#byQueue.get(queue.key) ?? [];
    if (known.some((each) => each.text === text) || (ignoreWildcardSelectors && hasWildcard(text))) return;
    if (this.#parts.heap.isSpent) return;
    const replacesOthers = singleSelectorPerDestination && text !== undefined;
    const kept = replacesOthers ? known.filter((each) => each.text === undefined) : known.slice(1 - MAX_SELECTORS);
    this.#save(queue, [...kept, compiled(queue, { text, convertStrings })]);
  }

  /** Where a queue is to have one selector, a consumer without any, such as a tool, must not open it for good. */
  #onLeft(queue: Destination, { selector }: Filter): void {
    if (selector?.trim() || !this.#parts.config.settings.selectorCache?.singleSelectorPerDestination) return;
    const others = this.#byQueue.get(queue.key)?.filter(({ text }) => text !== undefined) ?? [];
    if (others.length > 0) this.#save(queue, others);
  }

  #save(queue: Destination, selectors: readonly Remembered[]): void {
    const stored = selectors.map(({ text, convertStrings }) => ({ text, convertStrings }));
    this.#set(queue, selectors);
    this.#parts.store.setRecord(
      recordKey(SELECTORS_RECORD, queue.key),
      stored.length > 0 ? JSON.stringify(stored) : undefined,
    );
  }

  #set({ key }: Destination, selectors: readonly Remembered[]): void {
    this.#parts.heap.add(heapBytesOf(selectors) - heapBytesOf(this.#byQueue.get(key) ?? []));
    if (selectors.length > 0) this.#byQueue.set(key, selectors);
    else this.#byQueue.delete(key);
  }
}

function compiled(destination: Destination, stored: Stored): Remembered {
  const { selector } = compileFilter({ destination, selector: stored.text, convertStrings: stored.convertStrings });
  return { ...stored, selector };
}

function hasWildcard(text: string | undefined): boolean {
  const patterns = text?.matchAll(/\blike\s*'((?:[^']|'')*)'(?:\s*escape\s*'(.)')?/gi) ?? [];
  return [...patterns].some(([, pattern, mark]) => {
    const unescaped = mark === undefined ? pattern : pattern.replaceAll(`${mark}%`, "").replaceAll(`${mark}_`, "");
    return /[%_]/.test(unescaped);
  });
}

function heapBytesOf(selectors: readonly Stored[]): number {
  return selectors.reduce((bytes, { text }) => bytes + HEAP_BYTES_EACH + heapBytesOfText(text), 0);
}
