import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const actions: (() => unknown)[] = [];

/** Runs the action when the test file ends, passed or failed. The last one registered runs first. */
export function cleanUpLater(action: () => unknown): void {
  actions.push(action);
}

/** A new empty folder that is removed when the test file ends. */
export function temporaryDirectory(): string {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "ferrymq-test-")));
  cleanUpLater(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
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
