import { Destination } from "./destination.ts";
import type { Value } from "./value.ts";

/** When to deliver. Times are in milliseconds. */
export interface Schedule {
  readonly delay?: number;
  readonly period?: number;
  /** How many more times after the first; -1 is for ever. */
  readonly repeat?: number;
  readonly cron?: string;
}

/** Undefined if the sender gave no part of one. */
export function scheduleIfAny(parts: Schedule): Schedule | undefined {
  return Object.values(parts).some((part) => part !== undefined) ? parts : undefined;
}

/** A schedule as the properties that ActiveMQ's clients write it in. */
export function scheduleProperties({ delay, period, repeat, cron }: Schedule): [string, Value][] {
  const properties: [string, Value][] = [];
  if (delay !== undefined) properties.push(["AMQ_SCHEDULED_DELAY", { type: "long", value: BigInt(delay) }]);
  if (period !== undefined) properties.push(["AMQ_SCHEDULED_PERIOD", { type: "long", value: BigInt(period) }]);
  if (repeat !== undefined) {
    properties.push(["AMQ_SCHEDULED_REPEAT", { type: "int", value: Math.min(repeat, 2 ** 31 - 1) }]);
  }
  if (cron !== undefined) properties.push(["AMQ_SCHEDULED_CRON", cron]);
  return properties;
}

/** By broker id: how many clients had moved to that broker. */
export type Moves = Readonly<Record<string, number>>;

/** Marks a message that moves a client's state from one broker to another. */
export type Handover =
  /**
   * The body of a `grant` is the session and its subscriptions. `done` follows their backlogs, and comes again, with
   * `isLast`, after the messages that were on their way to the old broker. It has the gaps in history that none of those
   * messages tells of.
   */
  | {
      readonly id: string;
      readonly kind: "grant" | "done";
      readonly isLast?: boolean;
      readonly gaps?: readonly (readonly [subscription: string, missed: number])[];
    }
  /** `lineage` finds the subscription if it has moved again since. */
  | { readonly id: string; readonly kind: "message"; readonly subscription: string; readonly lineage?: string };

/** What the broker acts on or adds, and most messages do without. Adapters show these as their protocol's headers. */
export interface Details {
  readonly groupId?: string;
  /** A negative one closes the group. */
  readonly groupSequence?: number;
  /** Never on a delivered message. */
  readonly schedule?: Schedule;
  /** Where the protocol numbers a producer's messages. With `producerSequence`, it makes the message's id. */
  readonly producerId?: string;
  readonly producerSequence?: number;

  // The core sets the rest.
  /** Who sent it, if `populateJMSXUserID` is on. */
  readonly user?: string;
  /** Who sent it, if `CoreConfiguration.stampsSender` is on. No adapter shows it. */
  readonly sender?: { readonly user?: string; readonly clientId?: string };
  /** Set by the scheduler, `timeStamping` or a history. Without it, the timestamp stands for the time of arrival. */
  readonly arrivedAt?: number;
  /** On a copy that a browse of the scheduler has made: the original's schedule, which is only to be shown. */
  readonly browsedSchedule?: Schedule;
  /** Where it was sent, if a list, a virtual destination or dead-lettering put it elsewhere. */
  readonly originalDestinations?: readonly Destination[];
  readonly originalExpiration?: number;
  readonly deadLetterCause?: string;
  /** How many deliveries had failed when it was dead-lettered. */
  readonly deadLetterFailures?: number;
  /** The named subscription that it failed in, as a `subscriptionKey`, so that it can be replayed to that one alone. */
  readonly deadLetterSubscription?: string;
  /** It was not persistent until it became a dead letter. */
  readonly wasTransient?: true;
  /** An operator has moved this dead letter to an ordinary destination, where it can fail and be dead-lettered again. */
  readonly isParked?: true;
  readonly scheduledJobId?: string;
  /** This copy was made for a new filter, from a retained message. Adapters read `Deliver.retained` instead. */
  readonly replayed?: boolean;
  /** This copy was made for a subscription, from the message with this offset, or 0 if unknown. Adapters show `Deliver.offset`. */
  readonly offset?: number;
  /** On such a copy: how many were trimmed just before it. Adapters read `Deliver.missed` instead. */
  readonly missed?: number;
  /** In the backlog that it was replayed into, it comes after the messages up to this sequence, and before later ones. */
  readonly replayedAfter?: number;
  /** The stores that it has passed through, oldest first. */
  readonly hops?: readonly string[];
  /** The ActiveMQs that it has passed through, and this network if it has come back from one. */
  readonly brokerPath?: readonly string[];
  /** The moves that its first broker knew of, which decide whether a moved subscription gets it there or here. */
  readonly moves?: Moves;
  readonly handover?: Handover;
  /** The forwarding rules that have seen it, so that another broker with the same rule does not apply it again. */
  readonly rules?: readonly string[];
  /** Orders a topic's retained messages across brokers, where their timestamps would not. */
  readonly retainedVersion?: number;
}

export const NO_DETAILS: Details = Object.freeze({});

/** The stored form: JSON, with destinations as their keys. */
export function detailsToJson(details: Details): string {
  const { originalDestinations } = details;
  if (originalDestinations === undefined) return JSON.stringify(details);
  return JSON.stringify({ ...details, originalDestinations: originalDestinations.map(String) });
}

export function detailsFromJson(json: string): Details {
  const details = JSON.parse(json);
  if (details.originalDestinations !== undefined) {
    details.originalDestinations = details.originalDestinations.map((key: string) => Destination.parse(key));
  }
  return details;
}
