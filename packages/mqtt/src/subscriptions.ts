import { type ConsumerId, type Destination, NO_REF, type RecordChange, type Ref } from "@ferrymq/commands";
import { CompetingConsumer, type Consumer, SessionConsumer } from "./consumers.ts";
import { type SubscriptionOptions, type SubscriptionRecord, subscriptionRecord } from "./records.ts";
import { problemIn } from "./refusals.ts";
import type { Reply, Scope } from "./scope.ts";
import { parseTopicFilter, type TopicFilter } from "./topics.ts";
import { isFailure, PacketType, Reason } from "./wire/constants.ts";
import type { FilterList, FilterRequest } from "./wire/filter-list.ts";
import { type Problem, ProtocolError } from "./wire/protocol-error.ts";

const SESSION_CONSUMER_ID = 1;

/** By Retain Handling (MQTT 5 §3.8.3.1). */
const RETAINED = ["always", "if-new", undefined] as const;

/** Gives one filter's place in a SUBACK or UNSUBACK its reason code. */
type Answer = (outcome: number | Problem) => void;

/** Work that yields after each filter, so that the connection can let others run. */
export type Job = Generator<undefined, void>;

/** SUBSCRIBE and UNSUBSCRIBE, and the consumers that they open. */
export class Subscriptions {
  readonly #scope: Scope;
  readonly #onSubacksSent: () => void;
  #session: SessionConsumer | undefined;
  #competing: { byId: Map<ConsumerId, CompetingConsumer>; byFilter: Map<string, CompetingConsumer> } | undefined;
  #lastConsumerId = SESSION_CONSUMER_ID;
  #owedSubacks = 0;

  constructor(scope: Scope, onSubacksSent: () => void) {
    this.#scope = scope;
    this.#onSubacksSent = onSubacksSent;
    scope.submit({ kind: "setConnectionWindow", size: scope.terms.sendWindow });
  }

  get owesSuback(): boolean {
    return this.#owedSubacks > 0;
  }

  consumer(id: ConsumerId): Consumer | undefined {
    return id === SESSION_CONSUMER_ID ? this.#session : this.#competing?.byId.get(id);
  }

  /** Opens again what a resumed session had. */
  *restore(records: ReadonlyMap<string, SubscriptionRecord>): Job {
    const session = new SessionConsumer(this.#scope, SESSION_CONSUMER_ID);
    this.#session = session;
    const competing: [CompetingConsumer, SubscriptionRecord][] = [];
    for (const [text, record] of records) {
      const filter = parseTopicFilter(text);
      if (competes(filter)) competing.push([this.#addCompeting(text, filter.destination, record), record]);
      else session.setOptions(filter.destination, record);
      yield;
    }
    session.open(this.#scope.require());
    for (const [consumer, record] of competing) {
      if (record.leaving) consumer.close(NO_REF);
      else this.#open(consumer, (outcome) => this.#reportIfLost(consumer, outcome));
      yield;
    }
  }

  *onSubscribe({ packetId, subscriptionId, count, filters }: FilterList): Job {
    if (count === 0) {
      // mqtt-packet writes no SUBACK without codes.
      this.#scope.sendAck(PacketType.suback, packetId, Reason.success);
      return;
    }
    this.#owedSubacks++;
    const nextAnswer = gather(count, (codes, explanation) => {
      // MQTT 3.1.1 §3.9.3 has one code for every failure.
      const granted = this.#scope.terms.version === 5 ? codes : codes.map((code) => (isFailure(code) ? 0x80 : code));
      this.#scope.send({ cmd: "suback", messageId: packetId, granted }, explanation);
      if (--this.#owedSubacks === 0) this.#onSubacksSent();
    });
    for (const request of filters) {
      const filter = this.#parse(request.text);
      if (filter instanceof ProtocolError) nextAnswer()(filter);
      else this.#subscribe(filter, request, subscriptionId, nextAnswer());
      yield;
    }
  }

  *onUnsubscribe({ packetId, count, filters }: FilterList): Job {
    if (count === 0) this.#scope.send({ cmd: "unsuback", messageId: packetId, granted: [] });
    const nextAnswer = gather(count, (granted, explanation) => {
      this.#scope.send({ cmd: "unsuback", messageId: packetId, granted }, explanation);
    });
    for (const { text } of filters) {
      const filter = this.#parse(text);
      if (filter instanceof ProtocolError) nextAnswer()(filter);
      else if (competes(filter)) this.#leave(text, nextAnswer());
      else this.#removeFilter(text, filter.destination, nextAnswer());
      yield;
    }
  }

  /** MQTT 5 can refuse one bad filter and go on; before that, it ends the connection (MQTT 3.1.1 [MQTT-4.8.0-1]). */
  #parse(text: string): TopicFilter | ProtocolError {
    try {
      return parseTopicFilter(text);
    } catch (error) {
      if (error instanceof ProtocolError && this.#scope.terms.version === 5) return error;
      throw error;
    }
  }

  #subscribe(filter: TopicFilter, request: FilterRequest, subscriptionId: number | undefined, answer: Answer): void {
    const options: SubscriptionOptions = {
      // A queue takes back what was not acknowledged and gives it to anyone, which is at least once and no more.
      qos: filter.destination.isQueue && request.qos === 2 ? 1 : request.qos,
      retainAsPublished: request.retainAsPublished || this.#scope.terms.isBridge,
      subscriptionId,
    };
    if (competes(filter)) this.#join(request.text, filter.destination, options, answer);
    else this.#addFilter(request, filter.destination, options, answer);
  }

  #addFilter(request: FilterRequest, destination: Destination, options: SubscriptionOptions, answer: Answer): void {
    const session = this.#session ?? this.#openSession();
    const before = session.optionsOf(destination);
    const after = options.retainAsPublished || options.subscriptionId !== undefined ? options : undefined;
    // Now, because retained messages may come before the confirmation.
    session.setOptions(destination, after);
    const ref = this.#scope.expect((reply) => {
      if (reply.kind === "refused" && session.optionsOf(destination) === after) {
        session.setOptions(destination, before);
      }
      answer(reply.kind === "confirmed" ? options.qos : problemIn("suback", reply.refusal));
    });
    const noLocal = request.noLocal || this.#scope.terms.isBridge;
    this.#scope.submit({
      kind: "addFilter",
      ref,
      consumerId: session.id,
      filter: { destination, maxQos: options.qos, noLocal, retained: RETAINED[request.retainHandling] },
      records: before === after ? undefined : this.#recordOf(request.text, after),
    });
  }

  #removeFilter(text: string, destination: Destination, answer: Answer): void {
    const session = this.#session;
    if (session === undefined) {
      answer(Reason.noSubscriptionExisted);
      return;
    }
    const records = session.optionsOf(destination) === undefined ? undefined : this.#recordOf(text, undefined);
    session.setOptions(destination, undefined);
    const ref = this.#unsubscribeRef(answer);
    this.#scope.submit({ kind: "removeFilter", ref, consumerId: session.id, destination, records });
  }

  /** Only with the first filter, so that a client that never subscribes costs the core no subscription. */
  #openSession(): SessionConsumer {
    const session = new SessionConsumer(this.#scope, SESSION_CONSUMER_ID);
    this.#session = session;
    session.open(this.#scope.require());
    return session;
  }

  #join(text: string, destination: Destination, options: SubscriptionOptions, answer: Answer): void {
    const existing = this.#competing?.byFilter.get(text);
    // The record goes first: a crash in between must not leave the session in a group that it knows nothing of.
    const records = this.#recordOf(text, options) ?? [];
    if (existing === undefined) {
      if (records.length > 0) this.#scope.submit({ kind: "changeRecords", ref: this.#scope.require(), records });
      this.#open(this.#addCompeting(text, destination, options), answer);
      return;
    }
    existing.renew(options);
    const ref = this.#scope.require(() => answer(existing.state === "closed" ? Reason.unspecifiedError : options.qos));
    this.#scope.submit({ kind: "changeRecords", ref, records });
  }

  #addCompeting(text: string, destination: Destination, options: SubscriptionOptions): CompetingConsumer {
    this.#competing ??= { byId: new Map(), byFilter: new Map() };
    const { byId, byFilter } = this.#competing;
    const consumer = new CompetingConsumer(this.#scope, ++this.#lastConsumerId, text, destination, options, () => {
      byId.delete(consumer.id);
      byFilter.delete(text);
    });
    byId.set(consumer.id, consumer);
    byFilter.set(text, consumer);
    return consumer;
  }

  #open(consumer: CompetingConsumer, answer: Answer): void {
    const { qos } = consumer.options;
    const onReply = (reply: Reply): void => {
      if (reply.kind === "refused") {
        if (consumer.state !== "closed") consumer.close(NO_REF);
        answer(problemIn("suback", reply.refusal));
        return;
      }
      if (consumer.state === "opening") consumer.state = "open";
      answer(qos);
    };
    consumer.open(this.#scope.expect(onReply));
  }

  #reportIfLost(consumer: CompetingConsumer, outcome: number | Problem): void {
    if (typeof outcome === "number") return;
    const fields = { ...this.#scope.logFields, filter: consumer.filter, cause: outcome.message };
    this.#scope.context.log.warn(fields, "A resumed MQTT session lost a subscription");
  }

  #leave(text: string, answer: Answer): void {
    const consumer = this.#competing?.byFilter.get(text);
    if (consumer === undefined || consumer.state === "leaving") answer(Reason.noSubscriptionExisted);
    else consumer.leave(this.#unsubscribeRef(answer));
  }

  #unsubscribeRef(answer: Answer): Ref {
    return this.#scope.expect((reply) => {
      answer(reply.kind === "confirmed" ? Reason.success : problemIn("unsuback", reply.refusal));
    });
  }

  #recordOf(text: string, record: SubscriptionRecord | undefined): RecordChange[] | undefined {
    return this.#scope.terms.keepsSession ? subscriptionRecord(text, record) : undefined;
  }
}

function competes({ shared, destination }: TopicFilter): boolean {
  return shared || destination.isQueue;
}

/** Hands out an `Answer` for each filter of a packet. Once all are given, `reply` gets their codes in order. */
function gather(count: number, reply: (codes: number[], explanation: string | undefined) => void): () => Answer {
  const codes = new Array<number>(count);
  let handedOut = 0;
  let missing = count;
  let explanation: string | undefined;
  return () => {
    const index = handedOut++;
    return (outcome) => {
      codes[index] = typeof outcome === "number" ? outcome : outcome.reason;
      if (typeof outcome !== "number" && isFailure(outcome.reason)) explanation ??= outcome.message;
      if (--missing === 0) reply(codes, explanation);
    };
  };
}
