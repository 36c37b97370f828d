import { FormatError } from "../problems.ts";
import { decodeCommand } from "./commands.ts";
import { Journal } from "./journal.ts";
import type { OutcomeOf } from "./kahadb-store.ts";
import type { Reading } from "./recovery.ts";

/** The XA format id under which mKahaDB prepares a local transaction that spans several of its stores. */
const SPANNING_TRANSACTION = "xa:61616:";

/**
 * mKahaDB is its own coordinator for local transactions. Its `txStore` has a prepare record once it has decided to
 * commit one, and a commit record once every store has. One that it never decided on is rolled back.
 */
export function readOutcomes(directory: string | undefined, { problems, onChecked }: Reading): OutcomeOf {
  const decided = new Set<string>();
  if (directory !== undefined) {
    const journal = new Journal(directory, problems);
    journal.check(false, onChecked);
    for (const { location, data } of journal.records()) {
      try {
        const command = decodeCommand(data);
        if (command.kind === "prepare") decided.add(command.transactionId);
        else if (command.kind === "commit") decided.delete(command.transactionId);
      } catch (error) {
        if (!(error instanceof FormatError)) throw error;
        problems.report(journal.describe(location), error.message);
      }
    }
    journal.close();
  }
  return (transactionId) => {
    if (!transactionId.startsWith(SPANNING_TRANSACTION)) return undefined;
    return decided.has(transactionId) ? "commit" : "rollback";
  };
}
