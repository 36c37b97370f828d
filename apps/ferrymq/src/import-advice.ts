import { findConfigFile } from "@ferrymq/config";
import { ActiveMqMessagesError } from "@ferrymq/store-sql";
import { StartError } from "./start-error.ts";

/** The store's directory holds KahaDB files that can be imported. */
export class KahaDbFilesError extends StartError {
  readonly directory: string;

  constructor(message: string, directory: string) {
    super(message);
    this.directory = directory;
  }
}

/** If ActiveMQ's data is what stopped the start, adds the command that imports it into the store that was asked for. */
export function withImportCommand(failure: Error, { config, data }: { config?: string; data?: string }): Error {
  // Only ActiveMQ's own configuration says where its scheduler's store is.
  const xml = config !== undefined && findConfigFile(config).isXml ? config : undefined;
  let source: string | undefined;
  if (failure instanceof KahaDbFilesError) source = (data === undefined ? xml : undefined) ?? failure.directory;
  else if (failure instanceof ActiveMqMessagesError) source = xml;
  if (source === undefined) return failure;

  const given = Object.entries({ "--from-activemq": source, "--config": config, "--data": data });
  const options = given.flatMap(([name, value]) => (value === undefined ? [] : [name, quoted(value)]));
  return new StartError(`${failure.message}. To import them:\n\n  ferrymq store import ${options.join(" ")}\n`);
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
