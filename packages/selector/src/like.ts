import { MAX_COMPARED_CHARACTERS, type Truth } from "./operands.ts";

/** The part of a pattern between two `%`: one regular expression atom for each character. */
type Run = string[];

/**
 * Finds each run in turn, as far to the left as it occurs, and never goes back. A run has no repetition in it,
 * so the work is at most the text's length times the longest run's. Past its share of that work, a search is unknown.
 */
export function compileLike(
  pattern: string,
  escapeMark: string | undefined,
  likeCount: number,
): (text: string) => Truth {
  const [first, ...inner] = splitIntoRuns(pattern, escapeMark);
  const last = inner.pop();
  if (last === undefined) {
    const whole = new RegExp(`^${first.join("")}$`, "su");
    return (text) => whole.test(text);
  }

  const prefix = new RegExp(first.join(""), "suy");
  const searches = inner.filter((run) => run.length > 0).map((run) => new RegExp(run.join(""), "sug"));
  const suffix = new RegExp(`${last.join("")}$`, "sug");
  const longestSearch = Math.max(0, ...inner.map((run) => run.length));
  return (text) => {
    if (text.length * longestSearch * likeCount > MAX_COMPARED_CHARACTERS) return null;
    let position = endOfMatch(prefix, text, 0);
    for (const search of searches) {
      if (position < 0) return false;
      position = endOfMatch(search, text, position);
    }
    // A character takes at most two UTF-16 units, so the suffix cannot start further back than this.
    return position >= 0 && endOfMatch(suffix, text, Math.max(position, text.length - 2 * last.length)) >= 0;
  };
}

function endOfMatch(expression: RegExp, text: string, from: number): number {
  expression.lastIndex = from;
  return expression.test(text) ? expression.lastIndex : -1;
}

function splitIntoRuns(pattern: string, escapeMark: string | undefined): Run[] {
  const characters = [...pattern];
  let run: Run = [];
  const runs = [run];
  for (let index = 0; index < characters.length; index++) {
    const character = characters[index];
    if (character === escapeMark && index + 1 < characters.length) {
      const next = characters[index + 1];
      // As in ActiveMQ, a mark in front of an ordinary character is itself ordinary.
      const escapes = next === "%" || next === "_" || next === escapeMark;
      run.push(literalAtom(escapes ? characters[++index] : character));
    } else if (character === "%") {
      run = [];
      runs.push(run);
    } else {
      run.push(character === "_" ? "." : literalAtom(character));
    }
  }
  return runs;
}

function literalAtom(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
