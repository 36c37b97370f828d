import { RefusalError, type RefusalReason } from "@ferrymq/commands";
import { WireError } from "@ferrymq/openwire/stored-form";
import { ImportError, type Problems } from "../problems.ts";

/** These are about one record. The others, such as a full disk or a limit, would cost many if they were skipped. */
const SKIPPABLE: readonly RefusalReason[] = [
  "invalid-destination",
  "invalid-selector",
  "invalid-message",
  "not-authorized",
];

/** For `catch`: reports a record that cannot be read, or that the core will not take. Any other error is thrown on. */
export function reportUnusable(problems: Problems, where: string, error: unknown, lostMessages = 1): void {
  if (error instanceof WireError || (error instanceof RefusalError && SKIPPABLE.includes(error.reason))) {
    problems.report(where, error.message, lostMessages);
  } else if (error instanceof RefusalError) {
    throw new ImportError(`${where}: ${error.message}. Make room or raise that limit, and run the import again`);
  } else {
    throw error;
  }
}
