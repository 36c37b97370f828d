export interface Place {
  readonly file: string;
  readonly line?: number;
}

export type KeyPath = readonly PropertyKey[];

export interface KeyProblem {
  readonly path: KeyPath;
  readonly message: string;
}

export interface Whereabouts {
  readonly place?: Place;
  /** As the file spells it, such as `transportConnectors[0].uri` or `<kahaDB directory>`. */
  readonly key?: string;
}

export interface Problem extends Whereabouts {
  readonly message: string;
}

/**
 * What became of one part of a file.
 * - `maps`: it means here what it means in ActiveMQ.
 * - `differs`: it is read, but FerryMQ behaves otherwise.
 * - `skipped`: it only concerns the JVM, or tunes something that FerryMQ does not have.
 * - `unsupported`: FerryMQ lacks it, and starts without it.
 * - `blocks`: FerryMQ lacks it, and to ignore it could change who gets in or what is kept.
 */
export type Verdict = "maps" | "differs" | "skipped" | "unsupported" | "blocks";

export interface Finding extends Problem {
  readonly verdict: Verdict;
}

/** A file with one mistake repeated for each of its users should not fill the terminal. */
const MAX_PROBLEMS_SHOWN = 50;

/** Its message is fit to print: one line for each problem, and never a secret. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map(describeProblem);
    if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
    super(lines.join("\n"));
    this.problems = problems;
  }
}

export function describePlace(place: Place): string {
  return place.line === undefined ? place.file : `${place.file}:${place.line}`;
}

export function describeProblem({ place, key, message }: Problem): string {
  return [place && describePlace(place), key, message].filter(Boolean).join(": ");
}

export function describeKeyPath(path: KeyPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return steps.join("").replace(/^\./, "");
}
