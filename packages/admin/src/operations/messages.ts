import { type Message, RefusalError } from "@ferrymq/commands";
import type { MessageAction, MessagePage, Selection } from "@ferrymq/core";
import type { Target } from "../api/inputs.ts";
import type { Job } from "../api/models.ts";
import { badRequest, found } from "../errors.ts";
import { messageJson } from "../message-json.ts";
import { mapped, pageOf } from "../paging.ts";
import { backlogOf, type Call, coreOf, done, type Operations, operatorOf, parseQueue } from "./call.ts";
import { asTopic, destinationChosen, destinationMeant } from "./names.ts";

/** Shared among the bodies of one page of retained messages. The core bounds a page of a backlog itself. */
const MAX_RETAINED_PAGE_BYTES = 32 * 1024 * 1024;
const CORE_CHECK_MS = 1000;

/** Messages that the broker holds. */
export const messageOperations = {
  async browse(input, call) {
    const { limit, cursor, bodyBytes } = input;
    const { messages, next } = await operatorOf(call).browse(backlogOf(call, input).id, input, limit, cursor);
    return { items: messages.map((view) => messageJson(view, bodyBytes)), next };
  },

  async getMessage(input, call) {
    const { id } = backlogOf(call, input);
    let page: MessagePage | undefined;
    do {
      page = await operatorOf(call).browse(id, { sequences: [input.sequence] }, 1, page?.next);
    } while (page.messages.length === 0 && page.next !== undefined);
    return messageJson(found(page.messages.at(0), "That message"), input.bodyBytes);
  },

  purge: (input, call) => startJob(call, "purge", input, { kind: "delete" }),

  deleteMessages(input, call) {
    const { sequences, selector, cause, origin } = input;
    // An empty field in a form must not come to mean "everything".
    if (sequences === undefined && !selector?.trim() && cause === undefined && origin === undefined) {
      throw badRequest("Say which messages to delete; a purge deletes them all");
    }
    return startJob(call, "delete", input, { kind: "delete" });
  },

  moveMessages(input, call) {
    const to = destinationMeant(call, input.to, "queue");
    if (to.key === backlogOf(call, input).label) throw badRequest(`The messages are in ${to.key} already`);
    return startJob(call, "move", input, { kind: "move", to });
  },

  replayMessages: (input, call) => startJob(call, "replay", input, { kind: "replay" }),

  async listDeadLetters(input, call) {
    const operator = operatorOf(call);
    // The queue is made with its first dead letter.
    const queue = operator.queue(parseQueue(input.queue));
    const groups = queue === undefined ? [] : await operator.deadLetterGroups(queue.id, call.context.req.raw.signal);
    return pageOf(call.slices, input, {
      read: () => groups,
      textsOf: ({ cause }) => [cause],
      destinationsOf: ({ origin }) => [origin],
    });
  },

  listDrops(input, call) {
    const { recentDrops } = coreOf(call).statistics();
    return pageOf(call.slices, input, {
      read: () => recentDrops,
      textsOf: (drop) => [drop.reason, drop.messageId, drop.backlog],
      destinationsOf: ({ destination }) => [destination],
    });
  },

  listJobs: (input, { jobs, slices }) =>
    pageOf(slices, input, {
      read: () => jobs.all,
      textsOf: ({ operation, target, user }) => [operation, target, user],
    }),
  getJob: ({ id, waitMs }, { jobs }) => jobs.get(id, waitMs),
  cancelJob: ({ id }, { jobs }) => jobs.cancel(id),

  async listRetained(input, call) {
    const messages: Message[] = [];
    const search = operatorOf(call).retained(asTopic(destinationChosen(call, input.topic, "topic")));
    await call.slices.forEach(search, (message) => message && messages.push(message));
    const page = await pageOf(call.slices, input, {
      read: () => mapped(messages, retainedItem),
      idOf: ({ destination }) => destination,
      destinationsOf: ({ destination }) => [destination],
    });
    const bodyBytes = Math.min(input.bodyBytes, Math.floor(MAX_RETAINED_PAGE_BYTES / page.items.length));
    return { ...page, items: page.items.map((item) => ({ ...item, message: messageJson(item, bodyBytes) })) };
  },

  clearRetained: ({ topic }, call) =>
    done(operatorOf(call).clearRetained(asTopic(destinationChosen(call, topic, "topic")))),

  async listScheduled(input, call) {
    const page = await pageOf(call.slices, input, {
      read: () => operatorOf(call).scheduled(),
      idOf: ({ id }) => id,
      textsOf: ({ id }) => [id],
      destinationsOf: ({ destinations }) => destinations,
    });
    const items = page.items.map(({ id, dueAt, repeatsLeft, destinations }) => ({
      id,
      dueAt,
      repeatsLeft,
      destinations,
    }));
    return { ...page, items };
  },

  async getScheduledMessage({ id, bodyBytes }, call) {
    const message = found(await operatorOf(call).scheduledMessage(id), "That scheduled message");
    return messageJson({ message }, bodyBytes);
  },

  cancelScheduled: ({ id }, call) => done(operatorOf(call).cancelScheduled(id)),
} satisfies Partial<Operations>;

function retainedItem(message: Message): { destination: string; timestamp: number; size: number; message: Message } {
  return { destination: message.destination.key, timestamp: message.timestamp, size: message.body.length, message };
}

function startJob(
  call: Call,
  operation: string,
  request: Target & Selection & { readonly waitMs: number },
  action: MessageAction,
): Promise<Job> {
  const { id, label, waiting } = backlogOf(call, request);
  const total = Math.min(waiting, request.sequences?.length ?? Infinity);
  const about = { operation, target: label, user: call.caller.user, total };
  return call.jobs.start(about, request.waitMs, (options) =>
    whileServing(
      call,
      operatorOf(call)
        .act(id, request, action, options)
        .then(({ count }) => count),
    ),
  );
}

/** Fails the work if this broker stops being master, since its old core would never finish it. */
export function whileServing(call: Call, work: Promise<number>): Promise<number> {
  const { clock, serving } = call.host;
  const core = coreOf(call);
  return new Promise((resolve, reject) => {
    const check = (): void => {
      if (serving()?.core === core) timer = clock.after(CORE_CHECK_MS, check);
      else reject(new RefusalError("unavailable", "The broker stopped serving before the job was done"));
    };
    let timer = clock.after(CORE_CHECK_MS, check);
    void work.then(resolve, reject).finally(() => timer.cancel());
  });
}
