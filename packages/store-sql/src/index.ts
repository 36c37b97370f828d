export { UnusableDatabaseError } from "./errors.ts";
export { LeasedStore } from "./leased-store.ts";
export { describeAddress, type SqlStoreOptions } from "./options.ts";
export { SqlStore } from "./sql-store.ts";
