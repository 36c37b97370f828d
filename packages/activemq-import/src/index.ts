export { type LoadOptions, load } from "./loading/load.ts";
export type { DestinationCounts } from "./loading/tally.ts";
export { type Locations, locateStores } from "./locations.ts";
export { openSource, type Source } from "./open-source.ts";
export { ImportError, Problems } from "./problems.ts";
