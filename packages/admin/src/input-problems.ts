import type { z } from "zod";

const MAX_PROBLEMS_SHOWN = 10;

const TYPES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a whole number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a JSON object",
};

/** Says what is wrong with a request in plain words, in place of the schema library's. */
export function describeProblems(issues: readonly z.core.$ZodIssue[]): string {
  const sentences = issues.slice(0, MAX_PROBLEMS_SHOWN).map((issue) => `${subjectOf(issue)} ${complaintOf(issue)}`);
  return [...new Set(sentences)].join(". ");
}

function subjectOf({ path }: z.core.$ZodIssue): string {
  if (path.length === 0) return "The request";
  const steps = path.map((step) => (typeof step === "number" ? `item ${step + 1}` : `"${String(step)}"`));
  return `The ${steps.reverse().join(" of ")}`;
}

function complaintOf(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is missing" : `must be ${TYPES[issue.expected] ?? issue.expected}`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return "must not be empty";
      return `must be at least ${issue.minimum.toLocaleString("en")}`;
    case "too_big": {
      const most = issue.maximum.toLocaleString("en");
      if (issue.origin === "string") return `may have at most ${most} characters`;
      return issue.origin === "array" ? `may have at most ${most} items` : `may be at most ${most}`;
    }
    case "invalid_value":
      return `must be ${new Intl.ListFormat("en", { type: "disjunction" }).format(issue.values.map(String))}`;
    case "unrecognized_keys":
      return `takes no ${issue.keys.map((key) => `"${key}"`).join(" or ")}`;
    // A schema with a pattern or a check of its own brings the words for it.
    case "invalid_format":
      return issue.message;
    case "custom":
      return `is not valid: ${issue.message}`;
    default:
      return "is not of a kind that is allowed here";
  }
}
