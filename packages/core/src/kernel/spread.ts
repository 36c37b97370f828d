/** A summary of some measurements. All four are 0 while there are none. */
export interface Spread {
  readonly count: number;
  readonly total: number;
  readonly min: number;
  readonly max: number;
}

export class SpreadCounter implements Spread {
  count = 0;
  total = 0;
  min = 0;
  max = 0;

  add(value: number): void {
    if (value < this.min || this.count === 0) this.min = value;
    if (value > this.max) this.max = value;
    this.count++;
    this.total += value;
  }

  snapshot(): Spread {
    return { count: this.count, total: this.total, min: this.min, max: this.max };
  }
}

export function meanOf({ count, total }: Spread): number {
  return count === 0 ? 0 : total / count;
}
