import type { Input, Job, Output, RouteName } from "@ferrymq/admin/api";
import { signal } from "@preact/signals";
import { call } from "./client.ts";

const JOB_REPORT_MS = 500;

/** Rises after each change, which makes all that is on view load again. */
export const revision = signal(0);

let changesUnderWay = 0;

/** Polls pause during a change. Otherwise a page would report the thing that it is deleting as missing. */
export function isChanging(): boolean {
  return changesUnderWay > 0;
}

export async function change<Name extends RouteName>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  changesUnderWay++;
  try {
    return await call(name, input);
  } finally {
    changesUnderWay--;
    revision.value++;
  }
}

type JobRoute = "purge" | "deleteMessages" | "moveMessages" | "replayMessages";

/** Starts work on many messages, and follows it to its end. */
export async function runJob<Name extends JobRoute>(
  name: Name,
  input: Input<Name>,
  onProgress: (job: Job) => void,
): Promise<Job> {
  try {
    let job: Job = await call(name, { ...input, waitMs: JOB_REPORT_MS });
    while (job.state === "running") {
      onProgress(job);
      job = await call("getJob", { id: job.id, waitMs: JOB_REPORT_MS });
    }
    if (job.state === "failed") throw new Error(job.error);
    return job;
  } finally {
    revision.value++;
  }
}
