// A program in plain JavaScript can pass anything, and the core trusts its adapters' types.

export function checkWholeNumber(name: string, value: number | undefined, most: number, least = 0): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return;
  throw new RangeError(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
}

/** Each value is a string, or undefined. */
export function checkTexts(valuesByName: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(valuesByName)) {
    if (value === undefined || typeof value === "string") continue;
    throw new TypeError(`${name} must be a string, not ${value === null ? "null" : `of type ${typeof value}`}`);
  }
}
