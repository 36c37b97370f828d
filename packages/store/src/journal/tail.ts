import type { Log } from "@ferrymq/commands";
import { copyBytes, type Directory, durableSync, UNFINISHED_SUFFIX } from "../disk/directory.ts";
import { isOutOfSpace } from "../errors.ts";
import { parseSegmentName } from "../segments/segment-set.ts";
import { CHECKPOINT_NAME } from "./checkpoint.ts";
import type { LogTail } from "./log-replay.ts";

const TORN_SUFFIX = ".torn";
const KEPT_TORN_TAILS = 4;

/** Makes what recovery saw durable, and clears away what a crash left half done, before anything is built on it. */
export async function trimAndSyncTail(directory: Directory, tail: LogTail | undefined, log: Log): Promise<void> {
  await durableSync(directory.sync());
  await removeUnfinished(directory);
  if (tail === undefined) return;
  if (tail.tornBytes > 0) await setTornTailAside(directory, tail, log);
  await directory.withFile(tail.name, "update", async (file) => {
    // In a shared directory another broker may be reading this log. The next log's header says where it ends.
    if (directory.fence === undefined && (await file.size()) > tail.end) await file.truncate(tail.end);
    // After a failed sync, Linux still serves the lost bytes from its cache, and writes them only if they change.
    await copyBytes(file, tail.lastBatchOffset, tail.end - tail.lastBatchOffset, file, tail.lastBatchOffset);
    await durableSync(file.sync());
  });
}

export async function removeUnfinished(directory: Directory): Promise<void> {
  for (const name of await directory.list()) {
    if (isUnfinished(name)) await directory.remove(name);
  }
}

function isUnfinished(name: string): boolean {
  if (!name.endsWith(UNFINISHED_SUFFIX)) return false;
  const [finished] = name.slice(0, -UNFINISHED_SUFFIX.length).split("~");
  return finished === CHECKPOINT_NAME || finished.endsWith(TORN_SUFFIX) || parseSegmentName(finished) !== undefined;
}

async function setTornTailAside(directory: Directory, { name, end, tornBytes }: LogTail, log: Log): Promise<void> {
  const earlier = (await directory.list()).filter((other) => other.endsWith(TORN_SUFFIX)).sort();
  for (const old of earlier.slice(0, 1 - KEPT_TORN_TAILS)) await directory.remove(old);

  const fields = { file: directory.pathOf(name), offset: end, bytes: tornBytes };
  const copy = `${name}.${end}${TORN_SUFFIX}`;
  try {
    await directory.copy(name, end, tornBytes, copy);
    log.warn({ ...fields, copy: directory.pathOf(copy) }, "Trimmed a half-written batch from the journal's end");
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    log.warn(fields, "Trimmed a half-written batch from the journal's end; the disk has no room for a copy");
  }
}
