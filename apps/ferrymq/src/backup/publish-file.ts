import { createWriteStream } from "node:fs";
import fs from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";

/** The file appears only once it is whole and synced, and only its owner may read it. */
export async function publishFile(file: string, pieces: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<void> {
  const unfinished = `${file}.${process.pid}.partial`;
  try {
    await pipeline(pieces, createWriteStream(unfinished, { flags: "wx", mode: 0o600, flush: true }));
    await fs.rename(unfinished, file);
  } finally {
    await fs.rm(unfinished, { force: true });
  }
  const directory = await fs.open(dirname(file));
  await directory.sync().finally(() => directory.close());
}
