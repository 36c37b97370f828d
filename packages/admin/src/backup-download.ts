import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { Clock } from "@ferrymq/commands";
import { RESPONSE_HEADERS } from "./response-headers.ts";

/** A reader must take each slice within the deadline, since the store frees no space until its backup is over. */
const SLICE_BYTES = 1024 * 1024;
const SLICE_DEADLINE_MS = 60_000;

/** One moment of the store, as an archive. */
export interface Backup {
  readonly messages: number;
  readonly records: number;
  readonly pieces: AsyncIterable<Uint8Array>;
  /** Aborts, with the reason, if the broker gives the backup up. */
  readonly signal: AbortSignal;
  close(): Promise<void>;
}

/**
 * Sends the backup and closes it. If this rejects, the connection has been cut: once the status has gone out, that is
 * the only way to tell the reader.
 */
export async function sendBackup(backup: Backup, response: ServerResponse, clock: Clock): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  const onClose = (): void => controller.abort(new Error("The reader left"));
  const onStall = (): void => {
    controller.abort(new Error(`The reader took less than a mebibyte in ${SLICE_DEADLINE_MS / 1000} s`));
  };
  backup.signal.addEventListener("abort", () => controller.abort(backup.signal.reason));
  response.once("close", onClose);
  if (response.destroyed) onClose();

  const send = async (slice: Uint8Array): Promise<void> => {
    if (response.write(slice)) return;
    const deadline = clock.after(SLICE_DEADLINE_MS, onStall);
    await once(response, "drain", { signal }).finally(() => deadline.cancel());
  };
  try {
    response.writeHead(200, {
      ...RESPONSE_HEADERS,
      "content-type": "application/gzip",
      "ferrymq-messages": backup.messages,
      "ferrymq-records": backup.records,
    });
    response.flushHeaders();
    for await (const piece of backup.pieces) {
      signal.throwIfAborted();
      for (let start = 0; start < piece.length; start += SLICE_BYTES) {
        await send(piece.subarray(start, start + SLICE_BYTES));
      }
    }
  } catch (error) {
    const reason = signal.aborted ? signal.reason : error;
    response.destroy();
    throw reason;
  } finally {
    await backup.close();
  }
  // Only now, so that whoever has one backup can at once ask for the next.
  response.end();
}
