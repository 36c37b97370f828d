import { RE2JS, RE2JSException } from "re2js";

/** For all the literal patterns of one selector. Compiling takes time and memory in proportion to both. */
export const MAX_PATTERN_CHARACTERS = 4096;
export const MAX_PATTERN_SIZE = 20_000;

/** A step is one instruction of a pattern, tried at one character. */
const MAX_STEPS = 2 ** 21;
/** Before each search, the engine scans the rest of the text for the literal parts of the pattern. */
const CHARACTERS_SCANNED_PER_STEP = 256;

const COUNTED_REPEAT = /(\)|\\E)?\{(\d+)(?:,(\d*))?\}/g;
/** The engine refuses more, even as the product of nested repeats. */
const MAX_REPEAT = 1000;

/** A pattern or a replacement is malformed, or the steps have run out. */
export class PatternError extends Error {
  override readonly name = "PatternError";
}

/** The steps that one selector's functions may still take on the current message. */
export class StepBudget {
  #left = MAX_STEPS;

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new PatternError("the search is too long");
  }

  renew(): void {
    this.#left = MAX_STEPS;
  }
}

/** At least its length with every counted repeat written out, known without compiling it. */
export function expandedSize(source: string): number {
  let size = source.length;
  let factor = 1;
  for (const [, endOfGroup, least, most] of source.matchAll(COUNTED_REPEAT)) {
    const count = Math.min(MAX_REPEAT, Math.max(1, Number(most || least)));
    if (endOfGroup === undefined) size += count;
    else factor = Math.min(MAX_REPEAT, factor * count);
  }
  return size * factor;
}

/** A regular expression on an engine that never backtracks, so that the cost of a search is known beforehand. */
export class Pattern {
  readonly #program: RE2JS;
  readonly #size: number;
  /** Otherwise a search tries only a few characters past the match that it finds. */
  readonly #hasRepeats: boolean;

  constructor(source: string) {
    // The engine would read Java's intersection of classes as two ampersands.
    if (/\[[^\]]*&&/.test(source)) throw new PatternError("&& in a character class is not supported");
    this.#program = orPatternError(() => RE2JS.compile(RE2JS.translateRegExp(source), RE2JS.LOOKBEHINDS));
    this.#size = this.#program.programSize();
    this.#hasRepeats = /[*+{]/.test(source);
  }

  occursIn(text: string, budget: StepBudget): boolean {
    budget.spend(this.#size * (text.length + 1));
    // `test` is quicker, but keeps a table of up to 8 MB for each pattern.
    return this.#program.matcher(text).find();
  }

  /** As Java's `String.replaceAll`. */
  replaceIn(text: string, replacement: string, budget: StepBudget): string {
    const references = replacement.split("$").length - 1;
    const matches = this.#payForAllMatches(text, budget);
    budget.spend(matches * replacement.length + references * text.length);
    if (references > 0) budget.spend(this.#size * this.#program.groupCount() * text.length);
    return orPatternError(() => this.#program.matcher(text).replaceAll(replacement, true));
  }

  /** As Java's `String.split`. */
  split(text: string, limit: number, budget: StepBudget): string[] {
    this.#payForAllMatches(text, budget);
    return this.#program.split(text, limit);
  }

  /** Each search may read on to the end of the text, so all of them together may take far longer than one. */
  #payForAllMatches(text: string, budget: StepBudget): number {
    const matcher = this.#program.matcher(text);
    budget.spend(this.#size * (text.length + 1));
    let matches = 0;
    for (; matcher.find(); matches++) {
      const rest = text.length - matcher.end() + 1;
      budget.spend(this.#hasRepeats ? this.#size * rest : this.#size ** 2 + rest / CHARACTERS_SCANNED_PER_STEP);
    }
    return matches;
  }
}

function orPatternError<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RE2JSException ? new PatternError(error.message.slice(0, 200)) : error;
  }
}
