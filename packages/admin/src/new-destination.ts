import { Destination, RefusalError } from "@ferrymq/commands";
import { misspellingOf } from "./api/spelling.ts";

/** Parses a name whose use may create a destination, and refuses the common misspellings. */
export function parseNewDestination(name: string): Destination {
  const advice = misspellingOf(name);
  if (advice !== undefined) throw new RefusalError("invalid-destination", advice);
  return Destination.parse(name);
}
