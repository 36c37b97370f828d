import type { Addressed, Message, Send } from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";
import type { Actor } from "./access.ts";
import type { QueueOrTopic, Route, Topic } from "./destination.ts";

/** What may set a message apart. One that has none of these passes no stage, so an unused feature costs it nothing. */
export const Trait = {
  request: 1,
  retained: 2,
  scheduled: 4,
  transacted: 8,
  deduplicated: 16,
  withRecords: 32,
  forwarded: 64,
} as const;

/** One message on its way through the pipeline. */
export interface Publication {
  readonly message: Message;
  /** A step may replace it with a narrower one. */
  route: Route;
  /** Who sent it, if they are known here. */
  readonly sender: Actor | undefined;
  /** The client's command, if the message comes straight from one. */
  readonly send: Send | undefined;
}

/** A step returns this if it has dealt with the message, which then goes no further. */
export const TAKEN = "taken";

type Step = (publication: Publication) => typeof TAKEN | undefined;

export class Stage {
  readonly #steps: { readonly trait: number; readonly step: Step }[] = [];

  /** Steps run in the order of their traits, each only for messages with its own. */
  attach(trait: number, step: Step): void {
    this.#steps.push({ trait, step });
    this.#steps.sort((first, second) => first.trait - second.trait);
  }

  /** Returns whether a step has taken the message. */
  run(traits: number, publication: Publication): boolean {
    for (const { trait, step } of this.#steps) {
      if ((traits & trait) !== 0 && step(publication) === TAKEN) return true;
    }
    return false;
  }
}

/** A message that has not been routed yet. If it `isRedirected`, its sender's permissions were checked for other names. */
export interface Unrouted extends Addressed {
  readonly isRedirected?: true;
}

/** Returns a replacement, or nothing to pass the message on as it is. A will comes with no `send`. */
export type Rewrite = (sent: Unrouted, sender: Actor, send: Send | undefined) => Unrouted | typeof TAKEN | undefined;

/** The steps of this stage come and go with the settings. They run in the order in which their places were made. */
export class RewriteStage {
  isUsed = false;
  readonly #steps: (Rewrite | undefined)[] = [];

  /** Returns the function that fills the place, or empties it. */
  addPlace(): (step: Rewrite | undefined) => void {
    const index = this.#steps.push(undefined) - 1;
    return (step) => {
      this.#steps[index] = step;
      this.isUsed = this.#steps.some((each) => each !== undefined);
    };
  }

  run(sent: Unrouted, sender: Actor, send: Send | undefined): Unrouted | typeof TAKEN {
    let current = sent;
    for (const step of this.#steps) {
      const next = step?.(current, sender, send) ?? current;
      if (next === TAKEN) return TAKEN;
      current = next;
    }
    return current;
  }
}

/** Where features attach to the publish pipeline, in the order in which a message passes them. */
export class Stages {
  /** Before routing and flow control, and only for what clients send: may refuse, replace or take it. */
  readonly rewrite = new RewriteStage();
  /** May refuse the message, by throwing, and changes nothing. */
  readonly check = new Stage();
  /** May take it instead of publishing it: a request to the broker, a transaction's send, a repeated send. */
  readonly intercept = new Stage();
  /** It can no longer be refused. Records what goes with it. */
  readonly accept = new Stage();
  /** May put it off. A message that was accepted earlier enters here. */
  readonly defer = new Stage();

  /** Before it is put into one queue, or given to one topic's subscriptions, and after. */
  readonly routing = new Hook<[message: Message, destination: QueueOrTopic]>();
  readonly routed = new Hook<[message: Message, destination: QueueOrTopic, wanted: boolean]>();
  /** It is retained, or its topic keeps recent messages. Another broker's is retained by that broker. */
  readonly keep = new Hook<[message: Message, topic: Topic, origin: "here" | "another-broker"]>();
}

export function traitsOfMessage({ details, retain }: Message): number {
  return (retain ? Trait.retained : 0) | (details.schedule !== undefined ? Trait.scheduled : 0);
}

export function traitsOfSend({ deduplicate, isForwarded, records, transactionId }: Send): number {
  return (
    (transactionId !== undefined ? Trait.transacted : 0) |
    (deduplicate === true ? Trait.deduplicated : 0) |
    (records !== undefined ? Trait.withRecords : 0) |
    (isForwarded === true ? Trait.forwarded : 0)
  );
}
