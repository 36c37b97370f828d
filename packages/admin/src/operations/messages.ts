import { RefusalError } from "@ferrymq/commands";
import type { MessageAction, MessagePage, Selection } from "@ferrymq/core";
import type { Target } from "../api/inputs.ts";
import type { Job } from "../api/models.ts";
import { badRequest, found } from "../errors.ts";
import { messageJson } from "../message-json.ts";
import { pageOf } from "../paging.ts";
import { backlogOf, type Call, coreOf, type Operations, operatorOf } from "./call.ts";
import { destinationMeant } from "./names.ts";

const CORE_CHECK_MS = 1000;

/** The messages of queues and subscriptions. */
export const messageOperations = {
  async browse(input, call) {
    const { limit, cursor, bodyBytes } = input;
    const { messages, next } = await operatorOf(call).browse(backlogOf(call, input).id, input, limit, cursor);
    return { items: messages.map((view) => messageJson(view, bodyBytes)), next };
  },

  countMessages: (input, call) => operatorOf(call).count(backlogOf(call, input).id, input, call.context.req.raw.signal),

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
    const { sequences, selector, cause, origin, refusedBy } = input;
    // An empty field in a form must not come to mean "everything".
    if (sequences === undefined && !selector?.trim() && !cause && !origin && !refusedBy) {
      throw badRequest("Say which messages to delete; a purge deletes them all");
    }
    return startJob(call, "delete", input, { kind: "delete" });
  },

  async moveMessages(input, call) {
    const to = await destinationMeant(call, input.to, "queue");
    if (to.key === backlogOf(call, input).label) throw badRequest(`The messages are in ${to.key} already`);
    return startJob(call, "move", input, { kind: "move", to });
  },

  replayMessages: (input, call) => startJob(call, "replay", input, { kind: "replay" }),

  listJobs: (input, { jobs, slices }) =>
    pageOf(slices, input, {
      read: () => jobs.all,
      textsOf: ({ operation, target, user }) => [operation, target, user],
    }),
  getJob: ({ id, waitMs }, { jobs }) => jobs.get(id, waitMs),
  cancelJob: ({ id }, { jobs }) => jobs.cancel(id),
} satisfies Partial<Operations>;

function startJob(
  call: Call,
  operation: string,
  request: Target & Selection & { readonly waitMs: number },
  action: MessageAction,
): Promise<Job> {
  const { id, label, waiting, inFlight } = backlogOf(call, request);
  const chosenCount = request.sequences && new Set(request.sequences).size;
  // What waits for a retry is in flight.
  const total = Math.min(waiting + inFlight, chosenCount ?? Infinity);
  const about = { operation, target: label, user: call.caller.user, total, chosenCount };
  return call.jobs.start(about, request.waitMs, (options) =>
    whileServing(call, operatorOf(call).act(id, request, action, options)),
  );
}

/** Fails the work if this broker stops being master, since its old core would never finish it. */
export function whileServing<Result>(call: Call, work: Promise<Result>): Promise<Result> {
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
