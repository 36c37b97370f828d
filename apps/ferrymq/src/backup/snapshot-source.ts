import type { FileExtent } from "@ferrymq/store";
import type { SqlStoreOptions } from "@ferrymq/store-sql";

/** Where a broker keeps what it stores. */
export type StoreLocation =
  | { readonly kind: "journal"; readonly directory: string }
  | ({ readonly kind: "database" } & Pick<SqlStoreOptions, "address" | "tablePrefix">);

/** What another thread needs to open a snapshot. A database has no files. */
export type SnapshotSource = StoreLocation & { readonly files: readonly FileExtent[] };
