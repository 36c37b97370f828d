import { type Destination, type Message, RefusalError, type TraceEvent } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import { Subscription } from "../routing/subscription.ts";
import { diagnose, type Finding } from "./diagnosis.ts";
import {
  type ActionOptions,
  actOn,
  causeOf,
  compileSelection,
  type MessageAction,
  originOf,
  type Selection,
  spanOf,
} from "./message-actions.ts";
import { type MessagePage, readPage } from "./message-pages.ts";
import { trace } from "./trace.ts";
import * as views from "./views.ts";

const MAX_DEAD_LETTER_GROUPS = 1000;

export interface DeadLetterGroup {
  readonly cause: string;
  /** The key of the destination that they came from. */
  readonly origin: string | undefined;
  readonly count: number;
}

/**
 * What an operator may see and do. It checks no permission. A backlog is named by its `BacklogStatistics.id`.
 * Lists are read as they are iterated, so a caller can let the broker run in between.
 * Changes resolve once they are durable; what cannot be done throws, or rejects with, a `RefusalError`.
 */
export class Operator {
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  *queues(): Iterable<views.QueueView> {
    for (const queue of this.#broker.destinations.queues.values()) yield views.queueView(queue);
  }

  queue(destination: Destination): views.QueueView | undefined {
    const queue = this.#broker.destinations.queues.get(destination.key);
    return queue && views.queueView(queue);
  }

  *topics(): Iterable<views.TopicView> {
    for (const topic of this.#broker.destinations.topics.values()) yield views.topicView(this.#broker, topic);
  }

  topic(destination: Destination): views.TopicView | undefined {
    const topic = this.#broker.destinations.topics.get(destination.key);
    return topic && views.topicView(this.#broker, topic);
  }

  subscription(backlogId: number): views.SubscriptionView | undefined {
    const owner = this.#broker.backlogs.get(backlogId)?.owner;
    return owner instanceof Subscription ? views.subscriptionView(owner) : undefined;
  }

  *subscriptions(): Iterable<views.SubscriptionView> {
    for (const subscription of this.#broker.subscriptions.all) yield views.subscriptionView(subscription);
  }

  *connections(): Iterable<views.ConnectionView> {
    for (const connection of this.#broker.connections.all) {
      if (connection.state === "connected") yield views.connectionView(connection);
    }
  }

  consumersOf(backlogId: number): views.ConsumerView[] {
    return this.#backlog(backlogId).dispatcher.rota.members.map(({ consumer }) => views.consumerView(consumer));
  }

  retained(pattern: Destination): Message[] {
    return this.#broker.retained.matching(pattern);
  }

  scheduled(): Iterable<views.ScheduledView> {
    return this.#broker.scheduler.jobs.values();
  }

  scheduledMessage(jobId: string): Promise<Message | undefined> {
    const { scheduler } = this.#broker;
    return this.#inTurn((resolve) => {
      const job = scheduler.find(jobId);
      scheduler.read(job === undefined ? [] : [job], (found) => resolve(found[0]?.[1]));
    });
  }

  browse(backlogId: number, selection: Selection, limit: number, cursor?: string): Promise<MessagePage> {
    return this.#inTurn((resolve) =>
      readPage(
        this.#backlog(backlogId),
        cursor,
        limit,
        { picks: compileSelection(selection), span: spanOf(selection) },
        resolve,
      ),
    );
  }

  /** Reads the whole backlog. The largest group comes first. */
  async deadLetterGroups(backlogId: number, signal?: AbortSignal): Promise<DeadLetterGroup[]> {
    const groups = new Map<string, DeadLetterGroup>();
    const tally = ({ message }: Entry): boolean => {
      const [cause, origin] = [causeOf(message), originOf(message)?.key];
      const key = `${origin}\n${cause}`;
      const count = (groups.get(key)?.count ?? 0) + 1;
      if (cause !== undefined && (count > 1 || groups.size < MAX_DEAD_LETTER_GROUPS)) {
        groups.set(key, { cause, origin, count });
      }
      return false;
    };
    const everything = { picks: tally, span: spanOf({}) };
    let cursor: string | undefined;
    do {
      const page = await this.#inTurn<MessagePage>((resolve) =>
        readPage(this.#backlog(backlogId), cursor, 1, everything, resolve),
      );
      cursor = page.next;
    } while (cursor !== undefined && !signal?.aborted);
    return [...groups.values()].sort((first, second) => second.count - first.count);
  }

  /** Resolves with how many messages it acted on. Those that a consumer holds are left alone. */
  act(backlogId: number, selection: Selection, action: MessageAction, options: ActionOptions = {}): Promise<number> {
    return this.#inTurn((resolve) => actOn(this.#backlog(backlogId), selection, action, options, resolve));
  }

  /** Stops or restarts deliveries. Sends carry on. */
  setPaused(backlogId: number, paused: boolean): Promise<void> {
    return this.#change(() => this.#backlog(backlogId).setPaused(paused));
  }

  createDestination(destination: Destination): Promise<void> {
    return this.#change(() => {
      checkSendable(destination);
      if (destination.isTemporary) {
        throw new RefusalError("invalid-destination", "Only a client can make a temporary destination");
      }
      this.#broker.destinations.open(destination);
    });
  }

  /** With its messages. Refused while it has a consumer. */
  deleteDestination(destination: Destination): Promise<void> {
    const { destinations } = this.#broker;
    return this.#change(() => destinations.deleteIfUnused(found(destinations.find(destination), destination.key)));
  }

  /** With its messages; a session's own subscription takes the session with it. Refused while it has a consumer. */
  deleteSubscription(backlogId: number): Promise<void> {
    return this.#change(() => {
      const { owner, dispatcher } = this.#backlog(backlogId);
      const subscription = found(owner instanceof Subscription ? owner : undefined, "That subscription");
      const members = [...(subscription.members ?? [])];
      if (dispatcher.hasClients || members.some(({ connection }) => connection !== undefined)) {
        throw new RefusalError("in-use", `The ${subscription.label} has a consumer`);
      }
      for (const session of members) {
        if (subscription.isShared) this.#broker.subscriptions.leave(subscription, session);
        else this.#broker.sessions.end(session);
      }
      if (subscription.backlog.destroyed) return;
      if (subscription.isShared) this.#broker.subscriptions.end(subscription, this.#broker.clock.now());
      else this.#broker.subscriptions.delete(subscription);
    });
  }

  clearRetained(topic: Destination): Promise<void> {
    return this.#change(() => {
      checkSendable(topic);
      this.#broker.retained.clear(found(this.#broker.retained.find(topic), `A retained message on ${topic.key}`));
    });
  }

  cancelScheduled(jobId: string): Promise<void> {
    const { scheduler } = this.#broker;
    return this.#change(() => scheduler.remove(found(scheduler.find(jobId), "That scheduled message")));
  }

  closeConnection(id: string): Promise<void> {
    return this.#change(() => {
      const connection = [...this.#broker.connections.all].find((candidate) => candidate.id === id);
      found(connection, "That connection").abort({
        reason: "not-authorized",
        message: "An operator closed this connection",
      });
    });
  }

  /** Why this broker's messages for the destination wait, or do not arrive. */
  why(destination: Destination): Finding[] {
    return diagnose(this.#broker, destination);
  }

  /** Returns the function that stops it. `report` runs on the path of each message, so it must be quick and not throw. */
  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    return trace(this.#broker, pattern, report);
  }

  #backlog(id: number): Backlog {
    return found(this.#broker.backlogs.get(id), "That queue or subscription");
  }

  #change(work: () => void): Promise<void> {
    const { store } = this.#broker;
    return this.#inTurn((resolve) => {
      work();
      store.whenDurable(store.lastWritten, { run: resolve });
    });
  }

  #inTurn<Result>(work: (resolve: (result: Result) => void) => void): Promise<Result> {
    const { isStopping, turns } = this.#broker;
    if (isStopping) return Promise.reject(new RefusalError("unavailable", "The broker is stopping"));
    return new Promise((resolve, reject) => {
      turns.run(() => {
        try {
          work(resolve);
        } catch (error) {
          reject(error);
          if (!(error instanceof RefusalError)) throw error;
        }
      });
    });
  }
}

function found<Thing>(thing: Thing | undefined, name: string): Thing {
  if (thing === undefined) throw new RefusalError("not-found", `${name} does not exist`);
  return thing;
}
