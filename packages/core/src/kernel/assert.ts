/** The core's own state is wrong. Nothing that it would do next can be trusted, so this halts the broker. */
export class InvariantError extends Error {
  override readonly name = "InvariantError";
}

export function assert(holds: boolean, invariant: string): asserts holds {
  if (!holds) throw new InvariantError(`An invariant is broken: ${invariant}`);
}
