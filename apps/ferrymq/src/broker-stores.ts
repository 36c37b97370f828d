import type { Candidate } from "@ferrymq/ha";
import type { Store } from "@ferrymq/store";
import type { Replication } from "./replication.ts";

/** Where a broker's messages are kept, and with that, how it becomes master. */
export interface Stores {
  readonly candidate: Candidate;
  readonly replication?: Replication;
  /** For one term, and not yet open: the core opens and closes it. */
  newSpill(): Store;
  /** Removes what should not outlive the broker. Called once all is closed. */
  cleanUp(): Promise<void>;
}
