/** The import cannot go on. The message says why, and needs no stack. */
export class ImportError extends Error {
  override readonly name = "ImportError";
}

/** The bytes are not what the format says. Whoever catches this knows where they were. */
export class FormatError extends Error {
  override readonly name = "FormatError";
}

const MAX_LISTED = 1000;

/** What went wrong on the way, or is worth knowing. The first problem stops the import, unless it is to be skipped. */
export class Problems {
  /** The first 1,000. */
  readonly skipped: string[] = [];
  skippedCount = 0;
  /** Messages that are known to have been left out with what was skipped. */
  lostMessages = 0;
  readonly notes: string[] = [];
  readonly #skips: boolean;

  constructor({ skips }: { readonly skips: boolean }) {
    this.#skips = skips;
  }

  /** Throws, unless problems are skipped. */
  report(where: string, problem: string, lostMessages = 0): void {
    const text = `${where}: ${problem}`;
    if (!this.#skips) throw new ImportError(`${text}. To leave it out and import the rest, add --skip-damaged`);
    this.lostMessages += lostMessages;
    if (this.skippedCount++ < MAX_LISTED) this.skipped.push(text);
  }

  note(text: string): void {
    if (this.notes.length < MAX_LISTED) this.notes.push(text);
  }
}
