import { z } from "zod";
import { type DatabaseAddress, readDatabaseUrl } from "../database-url.ts";
import { DatabaseUrlError } from "../database-url-options.ts";
import { flag, readDuration, secret, text, value } from "./values.ts";

const MIN_LEASE_MS = 500;
const MAX_LEASE_MS = 3_600_000;

const url = z
  .custom<string>()
  .transform((input, context): DatabaseAddress => {
    try {
      return readDatabaseUrl(typeof input === "string" ? input : "");
    } catch (error) {
      if (!(error instanceof DatabaseUrlError)) throw error;
      context.issues.push({ code: "custom", message: error.message, input });
      return z.NEVER;
    }
  })
  .meta({ type: ["string"], "x-kind": "secret" });

const tablePrefix = value<string, string>({
  name: "text",
  expected: "up to 40 letters, digits and underscores, which may begin with a schema and a dot",
  jsonTypes: ["string"],
  read: (input) => (/^([A-Za-z_]\w*\.)?([A-Za-z_]\w*)?$/.test(input) && input.length <= 40 ? input : undefined),
});

const leaseDuration = value<number, number | string>({
  name: "duration",
  expected: "a duration from 500ms to 1h",
  jsonTypes: ["string", "integer"],
  read(input) {
    const ms = readDuration(input) ?? 0;
    return ms >= MIN_LEASE_MS && ms <= MAX_LEASE_MS ? ms : undefined;
  },
});

export const database = z.strictObject({
  url: url.describe("`postgresql://host/database`, `mysql://…` or `mariadb://…`, with or without `jdbc:` in front."),
  user: text.optional().describe("Unset, it is the URL's."),
  password: secret.optional().describe("Unset, it is the URL's."),
  tablePrefix: tablePrefix.optional().describe("Goes before each table's name, so that stores can share a database."),
  leaseDuration: leaseDuration
    .prefault("3s")
    .describe("How long a master may go unheard before a standby takes over. It steps down just before."),
  leaseHolderId: text.optional().describe("Names this broker to the others. Unset, it is its name, host and process."),
  waitForLock: flag.prefault(true).describe("If another broker holds the lease, wait as a standby instead of exiting."),
  leaseOnly: flag
    .prefault(false)
    .describe("Keep messages in the journal, and use the database only to elect a master."),
  allowUnsyncedCommits: flag
    .prefault(false)
    .describe("Use a database that does not sync its commits, although a power cut can then undo confirmed messages."),
});

export type DatabaseConfig = z.output<typeof database>;
