/** The answer of a hook that may not be async. Throws if it is a promise. */
export function synchronous<Answer>(answer: Answer): Answer {
  if (!(answer instanceof Promise)) return answer;
  // Its rejection would end the process.
  answer.catch(() => {});
  throw new TypeError("This hook must answer at once, so it cannot be async");
}
