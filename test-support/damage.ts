type Change = [position: number, byte: number];

/** A copy with some bytes replaced. A position past the end wraps round. */
export function damage(bytes: Buffer, changes: Change[]): Buffer {
  const damaged = Buffer.from(bytes);
  for (const [position, byte] of changes) damaged[position % bytes.length] = byte;
  return damaged;
}

/** The pieces between these positions, which may come in any order. */
export function splitAt(bytes: Buffer, positions: number[]): Buffer[] {
  const starts = [0, ...positions.toSorted((first, second) => first - second)];
  return starts.map((start, index) => bytes.subarray(start, starts[index + 1]));
}
