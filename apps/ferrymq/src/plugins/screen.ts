import { type Addressed, type Message, type Party, RefusalError, type Screen } from "@ferrymq/commands";
import { withChanges } from "./changes.ts";
import { describeParty } from "./client-info.ts";
import { MessageView } from "./message-view.ts";
import type { RunningPlugin } from "./running-plugin.ts";
import { synchronous } from "./synchronous.ts";

/** Runs the plugins' `onPublish` hooks in order, each on what the one before has left. Undefined if there is none. */
export function screenOf(all: readonly RunningPlugin[]): Screen | undefined {
  const plugins = all.filter(({ hooks }) => hooks.onPublish);
  if (plugins.length === 0) return undefined;

  function check(sent: Message, sender: Party, isWill: boolean): Message {
    let message = sent;
    for (const plugin of plugins) message = ask(plugin, message, sender, isWill);
    return message;
  }

  return (sent, sender, alsoTo, isWill) => {
    const message = check(sent, sender, isWill);
    if (alsoTo === undefined || alsoTo.length === 0) return message === sent ? undefined : { message };
    // A hook that saw only the first name of a list could be got round by naming another first.
    const copies = alsoTo.map((destination) => check(sent.with({ destination }), sender, isWill));
    return asOneSend(message, copies);
  };
}

function ask({ hooks, failures }: RunningPlugin, message: Message, party: Party, isWill: boolean): Message {
  const { client, sender } = describeParty(party);
  try {
    const view = new MessageView(message, sender, isWill);
    const answer = hooks.onPublish?.(view, client);
    if (answer === undefined || answer === view) return message;
    if (answer !== false) return isChange(answer) ? withChanges(message, synchronous(answer)) : message;
  } catch (error) {
    const { user, clientId } = client;
    failures.add("onPublish hook", error, { user, clientId, destination: message.destination.key });
    throw new RefusalError("not-authorized", `A plugin failed to check the message to ${message.destination.key}`);
  }
  throw new RefusalError("not-authorized", `A plugin refused the message to ${message.destination.key}`);
}

/** `true`, `null`, and the count that `(message) => seen.push(message)` happens to return, all pass a message. */
function isChange(answer: unknown): answer is object {
  return answer !== null && answer !== true && typeof answer !== "number";
}

/** A send to a list has one content, and takes effect whole or not at all. */
function asOneSend(message: Message, copies: readonly Message[]): Addressed {
  if (!copies.every((copy) => hasSameContent(copy, message))) {
    const problem = "A plugin changes this message differently for each of its destinations. Send it to one at a time";
    throw new RefusalError("invalid-destination", problem);
  }
  const others = new Map(copies.map(({ destination }) => [destination.key, destination]));
  others.delete(message.destination.key);
  return { message, alsoTo: [...others.values()] };
}

function hasSameContent(first: Message, second: Message): boolean {
  return first.bodyKind === second.bodyKind && first.head.equals(second.head) && first.body.equals(second.body);
}
