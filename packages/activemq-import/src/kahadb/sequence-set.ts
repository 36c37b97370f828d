/** Whole numbers, kept as ranges, since a subscription mostly waits for a few long runs of its topic's messages. */
export class SequenceSet {
  /** In order, and apart. `end` is one past the last. */
  readonly #ranges: { start: number; end: number }[] = [];

  static union(sets: readonly SequenceSet[]): SequenceSet {
    const union = new SequenceSet();
    const ranges = sets.flatMap((set) => set.#ranges).sort((first, second) => first.start - second.start);
    for (const { start, end } of ranges) union.append(start, end - 1);
    return union;
  }

  /** `first` may not be below that of any earlier range. */
  append(first: number, last = first): void {
    const previous = this.#ranges.at(-1);
    if (previous !== undefined && first <= previous.end) previous.end = Math.max(previous.end, last + 1);
    else this.#ranges.push({ start: first, end: last + 1 });
  }

  has(sequence: number): boolean {
    return this.#indexOf(sequence) !== undefined;
  }

  delete(sequence: number): void {
    const index = this.#indexOf(sequence);
    if (index === undefined) return;
    const { start, end } = this.#ranges[index];
    const parts = [
      { start, end: sequence },
      { start: sequence + 1, end },
    ];
    this.#ranges.splice(index, 1, ...parts.filter((part) => part.start < part.end));
  }

  #indexOf(sequence: number): number | undefined {
    let [low, high] = [0, this.#ranges.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const { start, end } = this.#ranges[middle];
      if (sequence < start) high = middle;
      else if (sequence >= end) low = middle + 1;
      else return middle;
    }
    return undefined;
  }
}
