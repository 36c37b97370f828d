import type { AdminClient, History, HistoryRange, Subscription } from "@ferrymq/admin/api";
import { Command } from "commander";
import { CommandError } from "../command-error.ts";
import { printJson, printLine } from "../terminal/output.ts";
import { canAsk, confirms } from "../terminal/questions.ts";
import { formatBytes, formatCount, formatDuration } from "../terminal/text.ts";
import { listCommand } from "./inspect.ts";
import { follow, POLL_MS } from "./jobs.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

const POINTS = "offset=N, timestamp=SECONDS, an age such as 1h, or a time such as 2027-01-31T09:30:00Z";
const NAMESAKES_SHOWN = 10;

const COLUMNS = {
  HISTORY: ({ destination }: History) => destination,
  MESSAGES: ({ messages }: History) => messages,
  SIZE: ({ bytes }: History) => formatBytes(bytes),
  "GOES BACK": ({ oldestAt }: History) => (oldestAt === undefined ? undefined : formatDuration(Date.now() - oldestAt)),
  LIMITS: limitsOf,
  STATE: ({ isInUse }: History) => (isInUse ? "keeping" : "policy removed"),
};

/** The commands that work with topics' past. */
export function historyCommands(): Command[] {
  const listing = listCommand(
    "list",
    "list histories, with their sizes and ages",
    "listHistories",
    COLUMNS,
    "histories",
  );
  const copying = remoteCommand("copy", "send copies of a topic's past messages to a queue", copy)
    .argument("<topic>", "a topic or pattern, in any protocol's spelling")
    .argument("<queue>", "where the copies go")
    .option("--from <point>", `first, ${POINTS}`, "first")
    .option("--until <point>", "the last that is included, in the same way (default: the newest)")
    .option("--selector <sql>", "only the messages that match");
  const deleting = remoteCommand("delete", "delete all that one history keeps", remove)
    .argument("<history>", 'its topic or pattern, from "ferrymq history"')
    .option("-y, --yes", "do not ask first, as it does on a terminal");
  return [
    new Command("history")
      .description("list, copy from or delete the histories of topics")
      .addCommand(listing, { isDefault: true })
      .addCommand(copying)
      .addCommand(deleting),
    remoteCommand("rewind", "give a subscription its topics' messages again, from their history", rewind)
      .argument("<subscription>", 'its name or client id, all that "ferrymq subscriptions" calls it, or its id')
      .requiredOption("--from <point>", `first, ${POINTS}`),
  ];
}

function limitsOf({ maxAgeMs, maxBytes, maxMessages }: History): string {
  const limits = [
    maxAgeMs !== undefined && formatDuration(maxAgeMs),
    maxBytes !== undefined && formatBytes(maxBytes),
    maxMessages !== undefined && formatCount(maxMessages, "message"),
  ];
  return limits.filter(Boolean).join(", ");
}

function copy(client: AdminClient, options: RemoteOptions & HistoryRange, topic: string, to: string): Promise<void> {
  const { from, until, selector } = options;
  const request = { topic, to, from, until, selector, waitMs: POLL_MS };
  return follow(client, options, "Copied", () => client.call("copyHistory", request));
}

async function remove(client: AdminClient, options: RemoteOptions & { yes?: boolean }, topic: string): Promise<void> {
  if (!options.yes && canAsk() && !(await confirms(`Delete the whole history of ${topic}?`))) {
    throw new CommandError("Nothing was deleted");
  }
  await client.call("deleteHistory", { topic });
  if (options.json) printJson({ topic, deleted: true });
  else printLine(`The history of ${topic} is deleted.`);
}

async function rewind(client: AdminClient, options: RemoteOptions & { from: string }, name: string): Promise<void> {
  const { from, json } = options;
  const { id, label } = await subscriptionCalled(client, name);
  await client.call("rewind", { id, from });
  if (json) printJson({ id, label, from });
  else printLine(`Rewound ${label}. It gets its topics' past messages first, and then those that were waiting.`);
}

/** It does not guess, since the wrong subscriber would get its messages twice. */
async function subscriptionCalled(client: AdminClient, name: string): Promise<Subscription> {
  const { items, total } = await client.call("listSubscriptions", { named: name, limit: NAMESAKES_SHOWN });
  const labelled = items.filter(({ label }) => label === name);
  if (total === 1 || labelled.length === 1) return labelled.at(0) ?? items[0];
  // A plain subscriber cannot be rewound, and each Java connection has one, for advisories.
  const named = items.filter((item) => item.name !== undefined);
  if (named.length === 1 && total === items.length) return named[0];
  if (total === 0 && /^[1-9]\d{0,14}$/.test(name)) return client.call("getSubscription", { id: Number(name) });
  if (total === 0) throw new CommandError(`No subscription is called ${name}. "ferrymq subscriptions" lists them`);
  const choices = items.map(({ id, label }) => `${id} (${label})`).join(", ");
  throw new CommandError(`${formatCount(total)} subscriptions are called ${name}. Give an id, such as ${choices}`);
}
