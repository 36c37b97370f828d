import { ConfigError } from "@ferrymq/config";
import { FencedError, NewerFormatError, NoJournalError, StoreDamagedError, StoreLockedError } from "@ferrymq/store";
import { UnusableDatabaseError } from "@ferrymq/store-sql";
import { ListenError } from "@ferrymq/transport";
import type { Command } from "commander";
import { StartError } from "../start-error.ts";
import { configCommand } from "./config.ts";
import { passwdCommand } from "./passwd.ts";
import { startCommand } from "./start.ts";
import { storeCommand } from "./store.ts";

/** These are shown without a stack, since their messages say enough. */
const EXPECTED_ERRORS = [
  ListenError,
  ConfigError,
  StartError,
  UnusableDatabaseError,
  StoreLockedError,
  FencedError,
  NewerFormatError,
  NoJournalError,
];

/** The commands that need the broker's own code, and not just its admin port. */
export function localCommands(): Command[] {
  return [startCommand(), configCommand(), passwdCommand(), storeCommand()];
}

/** Undefined if it is none that these commands expect. */
export function describeExpected(error: Error): string | undefined {
  if (error instanceof StoreDamagedError) return `${error.message}. To save the rest, run "ferrymq store repair"`;
  return EXPECTED_ERRORS.some((type) => error instanceof type) ? error.message : undefined;
}
