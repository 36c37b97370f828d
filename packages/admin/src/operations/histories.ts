import { type Destination, RefusalError } from "@ferrymq/commands";
import type { ActionOptions, HistoryRange } from "@ferrymq/core";
import type { ParsedInput } from "../api/routes.ts";
import { badRequest } from "../errors.ts";
import { parseBounds, parsePoint } from "../history-points.ts";
import type { JobResult } from "../jobs.ts";
import { messageJson } from "../message-json.ts";
import { pageOf } from "../paging.ts";
import { meaningsOf } from "../spellings.ts";
import { type Call, done, type Operations, operatorOf } from "./call.ts";
import { whileServing } from "./messages.ts";
import { asTopic, destinationChosen, destinationMeant } from "./names.ts";

/** The past messages of topics. */
export const historyOperations = {
  async listHistories(input, call) {
    const pattern = input.topic === undefined ? undefined : await topicMeant(call, input.topic);
    return pageOf(call.slices, input, {
      read: () => operatorOf(call).histories(pattern),
      idOf: ({ destination }) => destination,
      destinationsOf: ({ destination }) => [destination],
    });
  },

  async readHistory(input, call) {
    const range = { ...(await rangeOf(call, input)), signal: call.context.req.raw.signal };
    const { messages, next, missed } = await whileServing(call, operatorOf(call).readHistory(range, input.limit));
    const items = messages.map(({ message, offset, time }) => ({
      ...messageJson({ message }, input.bodyBytes),
      offset,
      keptAt: time,
    }));
    return { items, next: next === undefined ? undefined : `offset=${next}`, missed };
  },

  async copyHistory(input, call) {
    const range = await rangeOf(call, input);
    const to = queueToFill(input.to);
    let total = 0;
    await call.slices.forEach(operatorOf(call).histories(range.pattern), (history) => {
      total += history?.messages ?? 0;
    });
    const about = { operation: "copy", target: range.pattern.key, user: call.caller.user, total };
    return call.jobs.start(about, input.waitMs, (options) => copy(call, range, to, options));
  },

  deleteHistory: ({ topic }, call) =>
    done(whileServing(call, operatorOf(call).deleteHistory(asTopic(destinationChosen(call, topic, "topic"))))),

  rewind({ id, from }, call) {
    const point = parsePoint(from);
    if (point.kind === "next" || (point.kind === "time" && point.time > call.host.clock.now())) {
      throw badRequest("A rewind goes back in time; to skip what is waiting, purge the subscription");
    }
    return done(whileServing(call, operatorOf(call).rewind(id, point)));
  },
} satisfies Partial<Operations>;

async function topicMeant(call: Call, text: string): Promise<Destination> {
  return asTopic(await destinationMeant(call, text, "topic"));
}

async function rangeOf(
  call: Call,
  { topic, from, until, selector }: Pick<ParsedInput<"readHistory">, "topic" | "from" | "until" | "selector">,
): Promise<HistoryRange> {
  return { pattern: await topicMeant(call, topic), selector, ...parseBounds(from, until, call.host.clock.now()) };
}

function queueToFill(text: string): Destination {
  const [queue] = meaningsOf(text, "queue");
  if (!queue.isQueue) throw badRequest(`${queue.key} is a topic, and history can be sent only to a queue`);
  return queue;
}

async function copy(call: Call, range: HistoryRange, to: Destination, options: ActionOptions): Promise<JobResult> {
  const { count, missed, next } = await whileServing(call, operatorOf(call).copyHistory({ ...range, ...options }, to));
  const warning = missed === 0 ? undefined : `Up to ${countOfMessages(missed)} had already left the history`;
  if (next === undefined || options.signal?.aborted) return { count, left: {}, warning };
  options.onProgress?.(count);
  const problem = `${to.key} had room for only ${countOfMessages(count)}. The rest start at offset=${next}`;
  throw new RefusalError("no-space", warning === undefined ? problem : `${warning}. ${problem}`);
}

function countOfMessages(count: number): string {
  return `${count.toLocaleString("en")} ${count === 1 ? "message" : "messages"}`;
}
