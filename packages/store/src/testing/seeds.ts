/**
 * The seeds of a simulation: `FERRYMQ_RUNS` of them, from `FERRYMQ_SEED`. So `FERRYMQ_SEED=1234 FERRYMQ_RUNS=1` repeats
 * a failure that names that seed.
 */
export function seedsToRun(usualRuns: number): number[] {
  const firstSeed = Number(process.env.FERRYMQ_SEED ?? 1);
  const runs = Number(process.env.FERRYMQ_RUNS ?? usualRuns);
  // Otherwise a slip of the keyboard would run nothing, and pass.
  if (!Number.isSafeInteger(firstSeed) || !Number.isSafeInteger(runs) || runs < 1) {
    throw new RangeError("FERRYMQ_SEED must be a whole number, and FERRYMQ_RUNS one above 0");
  }
  return Array.from({ length: runs }, (_, index) => firstSeed + index);
}
