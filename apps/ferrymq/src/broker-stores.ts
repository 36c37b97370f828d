import type { Candidate } from "@ferrymq/ha";
import type { Store } from "@ferrymq/store";
import type { StoreLocation } from "./backup/snapshot-source.ts";
import type { Replication } from "./replication.ts";

/** Where a broker's messages are kept, and with that, how it becomes master. */
export interface Stores {
  readonly candidate: Candidate;
  readonly replication?: Replication;
  /** Undefined if nothing is kept over a restart. */
  readonly location?: StoreLocation;
  /** For one term, and not yet open: the core opens and closes it. */
  newSpill(): Store;
  /** Removes what should not outlive the broker. Called once all is closed. */
  cleanUp(): Promise<void>;
}
