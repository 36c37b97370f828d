import { createInterface } from "node:readline/promises";
import { type AdminClient, type Job, MAX_BODY_BYTES, MAX_PAGE_SIZE, type Message } from "@ferrymq/admin/api";
import type { Command } from "commander";
import { CommandError, ExitCode } from "../command-error.ts";
import { printJson, printLine, printNote, printTable, withProgress } from "../terminal/output.ts";
import { formatBytes, formatCount } from "../terminal/text.ts";
import { DESTINATION, type RemoteOptions, remoteCommand, untilInterrupted, wholeNumber } from "./remote.ts";

const PREVIEW_BYTES = 60;
const POLL_MS = 250;

interface Selecting extends RemoteOptions {
  readonly selector?: string;
}

/** The commands that look into a queue, or change what waits in it. */
export function backlogCommands(): Command[] {
  const onQueue = (command: Command): Command =>
    command
      .argument("<queue>", "its name, in any protocol's spelling")
      .option("--selector <sql>", "only the messages that match");
  return [
    onQueue(remoteCommand("browse", "show a queue's messages, and leave them there", browse)).option(
      "--limit <count>",
      "at most this many",
      wholeNumber,
      50,
    ),
    onQueue(remoteCommand("purge", "delete the messages that wait in a queue", purge)).option(
      "-y, --yes",
      "do not ask first, as it does on a terminal",
    ),
    onQueue(remoteCommand("move", "move the messages that wait in a queue", move)).argument("<to>", DESTINATION),
    onQueue(remoteCommand("replay", "send a queue's dead letters back to where they came from", replay)),
  ];
}

async function browse(client: AdminClient, options: Selecting & { limit: number }, queue: string): Promise<void> {
  const { selector, limit, json } = options;
  const bodyBytes = json ? MAX_BODY_BYTES : PREVIEW_BYTES;
  const messages: Message[] = [];
  let cursor: string | undefined;
  do {
    const pageSize = Math.min(MAX_PAGE_SIZE, limit - messages.length);
    const page = await client.call("browse", { queue, selector, cursor, limit: pageSize, bodyBytes });
    messages.push(...page.items);
    cursor = page.next;
  } while (cursor !== undefined && messages.length < limit);

  if (json) return printJson(messages);
  if (messages.length === 0) return printNote(selector ? "No message matches." : "The queue is empty.");
  printTable(messages, {
    ID: ({ id }) => id,
    SENT: ({ timestamp }) => new Date(timestamp).toJSON() ?? undefined,
    PRIORITY: ({ priority }) => priority,
    STATE: stateOf,
    SIZE: ({ body }) => formatBytes(body.size),
    BODY: ({ body }) => {
      const text = body.encoding === "utf8" ? body.data : `0x${Buffer.from(body.data, "base64").toString("hex")}`;
      return body.truncated ? `${text}…` : text;
    },
  });
  if (cursor !== undefined) printNote("There may be more: raise --limit.");
}

async function purge(client: AdminClient, options: Selecting & { yes?: boolean }, queue: string): Promise<void> {
  const { selector, yes } = options;
  const isAsking = !yes && process.stdin.isTTY && process.stderr.isTTY;
  const upTo = isAsking ? await confirmPurge(client, queue, selector) : undefined;
  await follow(client, options, "Deleted", () =>
    selector === undefined
      ? client.call("purge", { queue, upTo, waitMs: POLL_MS })
      : client.call("deleteMessages", { queue, selector, upTo, waitMs: POLL_MS }),
  );
}

/** Resolves with the mark of the messages that were counted, so that later ones are spared. */
async function confirmPurge(client: AdminClient, queue: string, selector: string | undefined): Promise<number> {
  const { count, upTo } = await client.call("countMessages", { queue, selector });
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`Delete ${formatCount(count, "message")}? [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError("Nothing was deleted");
  return upTo;
}

function move(client: AdminClient, options: Selecting, queue: string, to: string): Promise<void> {
  const { selector } = options;
  return follow(client, options, "Moved", () => client.call("moveMessages", { queue, to, selector, waitMs: POLL_MS }));
}

function replay(client: AdminClient, options: Selecting, queue: string): Promise<void> {
  const { selector } = options;
  return follow(client, options, "Replayed", () => client.call("replayMessages", { queue, selector, waitMs: POLL_MS }));
}

/** The job runs in the broker, so Ctrl-C has to cancel it there. */
async function follow(
  client: AdminClient,
  { json }: RemoteOptions,
  verb: string,
  begin: () => Promise<Job>,
): Promise<void> {
  const interrupted = untilInterrupted();
  let job = await begin();
  await withProgress(verb, async (show) => {
    while (job.state === "running") {
      show(job.count, job.total);
      job = await nextReport(client, job, interrupted.aborted);
    }
  });
  if (json) printJson(job);
  else printLine(`${verb} ${formatCount(job.count, "message")} from ${job.target}.`);
  if (job.warning !== undefined) printNote(`${job.warning}.`);
  if (job.state !== "done") throw new CommandError(job.error ?? "It was cancelled before the end");
}

async function nextReport(client: AdminClient, { id, startedAt, count }: Job, cancels: boolean): Promise<Job> {
  const asking = cancels ? client.call("cancelJob", { id }) : client.call("getJob", { id, waitMs: POLL_MS });
  const next = await asking.catch(() => undefined);
  // After a restart, the id may be another job's.
  if (next?.startedAt === startedAt) return next;
  const problem = `The broker stopped reporting after ${formatCount(count, "message")}, so it is unknown how far this got`;
  throw new CommandError(problem, ExitCode.unreachable);
}

function stateOf({ inFlight, retryAt }: Message): string {
  if (inFlight) return "in flight";
  return retryAt === undefined ? "waiting" : "awaiting retry";
}
