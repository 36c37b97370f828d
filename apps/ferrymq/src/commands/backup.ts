import { once } from "node:events";
import { finished, pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { AdminClient } from "@ferrymq/admin/api";
import type { Command } from "commander";
import { checkPlaceOfFile, publishFile } from "../backup/publish-file.ts";
import { CommandError } from "../command-error.ts";
import { printJson, printLine, printNote } from "../terminal/output.ts";
import { formatCount } from "../terminal/text.ts";
import { type RemoteOptions, remoteCommand, untilInterrupted } from "./remote.ts";

const STANDARD_OUTPUT = "-";

interface BackupOptions {
  readonly force?: boolean;
}

export function backupCommand(): Command {
  return remoteCommand<BackupOptions>(
    "backup",
    "write one moment of the store to a file, while the broker runs",
    backUp,
  )
    .argument("<file>", 'the archive to write, which "store import" takes; - is standard output')
    .option("--force", "replace the file if it exists");
}

async function backUp(
  client: AdminClient,
  { force, json }: BackupOptions & RemoteOptions,
  file: string,
): Promise<void> {
  const isPiped = file === STANDARD_OUTPUT;
  if (isPiped && process.stdout.isTTY) throw new CommandError("An archive is not text: redirect standard output");
  if (!isPiped) checkPlaceOfFile(file, { force });

  const interruption = untilInterrupted();
  const { body, headers } = await client.download("backup", {}, interruption);
  const pieces = checked(body as AsyncIterable<Uint8Array>, interruption);
  if (isPiped) await writeToStandardOutput(pieces);
  else await publishFile(file, pieces);

  const messages = Number(headers.get("ferrymq-messages"));
  const records = Number(headers.get("ferrymq-records"));
  const summary = `Backed up ${formatCount(messages, "message")} and ${formatCount(records, "record")}.`;
  if (isPiped) printNote(json ? JSON.stringify({ messages, records }) : summary);
  else if (json) printJson({ messages, records });
  else printLine(summary);
}

async function writeToStandardOutput(pieces: AsyncIterable<Uint8Array>): Promise<void> {
  // To other commands a reader that closes the pipe is no failure, but half a backup is.
  process.stdout.removeAllListeners("error");
  await pipeline(pieces, process.stdout, { end: false });
}

/** Unpacks the archive on the way, because a proxy may pass a broken download on as a finished one. */
async function* checked(pieces: AsyncIterable<Uint8Array>, interruption: AbortSignal): AsyncGenerator<Uint8Array> {
  const check = createGunzip().resume();
  const verdict = finished(check);
  verdict.catch(() => {});
  try {
    for await (const piece of pieces) {
      if (check.errored !== null) throw check.errored;
      if (!check.write(piece)) await once(check, "drain");
      yield piece;
    }
    check.end();
    await verdict;
  } catch (error) {
    if ("syscall" in (error as Error)) throw error;
    const cause = interruption.aborted ? "it was interrupted" : "it was cut off. The broker's audit log says why";
    throw new CommandError(`The backup is not whole: ${cause}`);
  } finally {
    check.destroy();
  }
}
