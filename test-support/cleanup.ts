const actions: (() => unknown)[] = [];

/** Runs the action when the test file ends, passed or failed. The last one registered runs first. */
export function cleanUpLater(action: () => unknown): void {
  actions.push(action);
}

export async function cleanUp(): Promise<void> {
  const failures: unknown[] = [];
  for (const action of actions.splice(0).reverse()) {
    try {
      await action();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, "Clean-up failed");
}
