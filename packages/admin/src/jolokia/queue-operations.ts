import { Destination } from "@ferrymq/commands";
import type { MessageAction, QueueView } from "@ferrymq/core";
import { badRequest } from "../errors.ts";
import type { Call } from "../operations/call.ts";
import { whileServing } from "../operations/messages.ts";
import type { Arguments, Operation } from "./bean.ts";
import { browse } from "./browse.ts";
import { partOf } from "./lazy-json.ts";
import type { Scope } from "./scope.ts";

interface Queue {
  readonly scope: Scope;
  readonly view: QueueView;
}

type Signatures = Operation<Queue>["signatures"];
type ActionFor = (queue: Queue, args: Arguments) => MessageAction;

const remove: ActionFor = () => ({ kind: "delete" });
const retry: ActionFor = () => ({ kind: "replay" });

const move: ActionFor = ({ view }, { destinationName }) => {
  const [to, ...others] = Destination.parseList(destinationName);
  if (others.length > 0) throw badRequest("Move messages to one destination at a time");
  if (to.key === view.destination) throw badRequest(`The messages are in ${to.key} already`);
  return { kind: "move", to };
};

export const QUEUE_OPERATIONS: Record<string, Operation<Queue>> = {
  browse: {
    signatures: [[], ["selector"]],
    returns: "composites",
    effect: "reads-messages",
    run: ({ scope, view }, { selector }) => browse(scope.operator, view.id, selector),
  },
  getMessage: {
    signatures: [["messageId"]],
    returns: "composite",
    effect: "reads-messages",
    run: async ({ scope, view }, { messageId }) =>
      partOf(await browse(scope.operator, view.id, selectorOfId(messageId)), "0"),
  },
  purge: {
    signatures: [[]],
    returns: "void",
    effect: "change",
    run: (queue, args, call) => act(call, queue, remove, args),
  },
  removeMatchingMessages: onMany(remove, [["selector"], ["selector", "maximumMessages"]]),
  moveMatchingMessagesTo: onMany(move, [
    ["selector", "destinationName"],
    ["selector", "destinationName", "maximumMessages"],
  ]),
  retryMessages: onMany(retry, [[]]),
  removeMessage: onOne(remove, [["messageId"]]),
  moveMessageTo: onOne(move, [["messageId", "destinationName"]]),
  retryMessage: onOne(retry, [["messageId"]]),
  pause: settingPaused(true),
  resume: settingPaused(false),
};

/** Answers with how many messages it acted on. */
function onMany(actionFor: ActionFor, signatures: Signatures): Operation<Queue> {
  return {
    signatures,
    returns: "int",
    effect: "change",
    run: (queue, args, call) => act(call, queue, actionFor, args),
  };
}

/** Answers with whether it found the message. */
function onOne(actionFor: ActionFor, signatures: Signatures): Operation<Queue> {
  return {
    signatures,
    returns: "boolean",
    effect: "change",
    async run(queue, args, call) {
      const one = { ...args, selector: selectorOfId(args.messageId), maximumMessages: 1 };
      return (await act(call, queue, actionFor, one)) > 0;
    },
  };
}

function settingPaused(paused: boolean): Operation<Queue> {
  return {
    signatures: [[]],
    returns: "void",
    effect: "change",
    run: ({ scope, view }) => scope.operator.setPaused(view.id, paused),
  };
}

/** As in ActiveMQ, an empty selector picks every message, and a maximum of 0 or less is none. */
function act(call: Call, queue: Queue, actionFor: ActionFor, args: Arguments): Promise<number> {
  const { selector, maximumMessages } = args;
  const limit = maximumMessages > 0 ? maximumMessages : undefined;
  const result = queue.scope.operator.act(queue.view.id, { selector }, actionFor(queue, args), { limit });
  return whileServing(
    call,
    result.then(({ count }) => count),
  );
}

function selectorOfId(messageId: string): string {
  return `JMSMessageID = '${messageId.replaceAll("'", "''")}'`;
}
