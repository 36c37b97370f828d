import { FormatError, type Problems } from "../problems.ts";
import { Journal } from "./journal.ts";
import { IndexDamage, PageFile } from "./page-file.ts";

export interface Reading {
  readonly problems: Problems;
  /** Told the size of each journal file once it has been checked. */
  onChecked(bytes: number): void;
}

/**
 * Checks a journal, and builds its state with the help of its index. As in ActiveMQ, the journal alone serves if the
 * index cannot. Both are left closed, so that a thousand stores need no thousand descriptors.
 */
export function recover<State>(
  { directory, indexPath }: { readonly directory: string; readonly indexPath: string },
  { problems, onChecked }: Reading,
  build: (journal: Journal, pages: PageFile | undefined) => State,
): State {
  const reportIndex = (error: unknown): undefined => {
    if (error instanceof IndexDamage) problems.report(error.where, error.message);
    else if (error instanceof FormatError)
      problems.report(`${indexPath}.data`, "it points to no record of the journal");
    else throw error;
  };
  const journal = new Journal(directory, problems);
  let pages: PageFile | undefined;
  try {
    pages = PageFile.open(indexPath);
  } catch (error) {
    reportIndex(error);
  }
  try {
    journal.check(pages?.wasClosedCleanly ?? false, onChecked);
    try {
      if (pages !== undefined) return build(journal, pages);
    } catch (error) {
      reportIndex(error);
    }
    problems.note(
      `${directory} has no usable index, so its whole journal was replayed. What was deleted long ago may be back`,
    );
    return build(journal, undefined);
  } finally {
    journal.close();
    pages?.close();
  }
}
