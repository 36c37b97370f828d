import type { ByteReader } from "@ferrymq/openwire/stored-form";
import type { StoredJob } from "../stored.ts";
import type { Location } from "./journal.ts";
import type { PageFile } from "./page-file.ts";
import { readLocation, readLong, readMany, readOptional, readText, Tree } from "./trees.ts";

/** The UUID with which the index begins since ActiveMQ 5.11. */
const TOKEN = Buffer.from("57ed642b1ee347b3be6db7297d500409", "hex");

/** The scheduler that has the broker's messages. A plugin may keep others in the same store. */
export const MESSAGE_SCHEDULER = "JMS";

export interface Job extends Omit<StoredJob, "where" | "bytes"> {
  readonly location: Location;
}

export interface JobIndex {
  /** Up to ActiveMQ 5.10 the journal has bare messages and no commands, so the index is all there is. */
  readonly isLegacy: boolean;
  readonly lastApplied: Location | undefined;
  readonly jobs: readonly Job[];
}

/** Throws an `IndexDamage`. */
export function readJobIndex(pages: PageFile): JobIndex {
  const { isLegacy, lastApplied, root } = pages.read(0, (input, bytes) => {
    if (!bytes.subarray(0, TOKEN.length).equals(TOKEN)) return { isLegacy: true, root: input.int64() };
    const [_token, _version] = [input.bytes(TOKEN.length), input.int32()];
    return { isLegacy: false, lastApplied: readOptional(input, readLocation), root: input.int64() };
  });
  const schedulers = new Tree(pages, root, readText, (input) => ({ name: readText(input), root: input.int64() }));
  const scheduler = schedulers.get(MESSAGE_SCHEDULER);
  if (scheduler === undefined) return { isLegacy, lastApplied, jobs: [] };

  const readJobs = (input: ByteReader): Job[] => readMany(input.int32(), () => readJob(input, isLegacy));
  const byTime = [...new Tree(pages, scheduler.root, readLong, readJobs).entries()];
  const jobs = byTime.flatMap(([nextTime, due]) => due.map((job) => ({ ...job, nextTime })));
  return { isLegacy, lastApplied, jobs };
}

function readJob(input: ByteReader, isLegacy: boolean): Job {
  const [id, repeat, _startTime] = [readText(input), input.int32(), input.int64()];
  const [delay, nextTime, period, cron] = [input.int64(), input.int64(), input.int64(), readText(input)];
  const location = readFullLocation(input);
  if (!isLegacy) readOptional(input, readFullLocation);
  return { id, nextTime, cron, delay, period, repeat, location };
}

function readFullLocation(input: ByteReader): Location {
  const [location, _size, _type] = [readLocation(input), input.int32(), input.uint8()];
  return location;
}
