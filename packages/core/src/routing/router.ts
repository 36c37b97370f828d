import type { Destination, Export, Message, Moves, Qos } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import type { Broker } from "../broker.ts";
import { takesMessage } from "../federation/journey.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import type { Place } from "./destinations.ts";
import type { Target } from "./filter-index.ts";
import { redirect } from "./queue.ts";
import { isSchedulerTopic } from "./reserved-names.ts";
import type { CompiledFilter, Subscription } from "./subscription.ts";
import type { Topic } from "./topic.ts";
import { type Resolution, VirtualDestinations } from "./virtual-destinations.ts";

/** One real queue or topic that a message goes to. */
export interface Leg {
  readonly place: Place;
  readonly selector: Selector | undefined;
  /** A topic's subscriptions. */
  readonly targets: readonly Target[];
  /** The other brokers that want a topic's messages. */
  readonly exports: readonly Export[];
}

/** Where a message that is sent to some destinations ends up. It holds until subscriptions or destinations change. */
export interface Route {
  readonly generation: number;
  /** As the sender named them. */
  readonly named: readonly Place[];
  /** Queues first. */
  readonly legs: readonly Leg[];
  /** It leads to the one destination that was named, and nowhere else. */
  readonly isDirect: boolean;
  readonly isToScheduler: boolean;
  /** The forwarding rules on the way. */
  readonly rules: readonly string[];
  /** What is left of it for messages that come over a link, by where they come from and the rules that they have met. */
  remainders?: Map<string, Route>;
}

const MAX_REMAINDERS = 64;

/** For no-local filters. */
export interface Sender {
  readonly clientId: string | undefined;
}

/** Turns a destination into the backlogs that want its messages, and puts messages there. */
export class Router {
  generation = 0;
  readonly #broker: Broker;
  #virtual: VirtualDestinations;

  constructor(broker: Broker) {
    this.#broker = broker;
    this.#virtual = new VirtualDestinations(broker);
  }

  applySettings(): void {
    this.#virtual = new VirtualDestinations(this.#broker);
    this.invalidate();
  }

  invalidate(): void {
    this.generation++;
  }

  routeTo(place: Place): Route {
    if (place.route?.generation !== this.generation) place.route = this.#build([place]);
    return place.route;
  }

  routeToAll(places: readonly Place[]): Route {
    return places.length === 1 ? this.routeTo(places[0]) : this.#build(places);
  }

  /** Gives the message its place in the order, and returns whether any backlog took it. */
  publish(sent: Message, route: Route, sender: Sender | undefined): boolean {
    const { hooks, sequencer } = this.#broker;
    let readyAt: BatchNumber = 0;
    let wanted = false;
    sequencer.stamp(sent);
    const message = withRules(sent, route.rules);
    for (const leg of route.legs) {
      const { place, selector } = leg;
      if (selector !== undefined && !selector(message, 0)) continue;
      if (hooks.accepting.isWatched) hooks.accepting.emit(message, place);
      let taken: BatchNumber | undefined;
      if (place.kind === "queue") {
        taken = place.backlog.add(message, message.qos, readyAt);
      } else {
        const copy = route.isDirect ? message : this.#copyFor(place, message, route);
        taken = this.#publishOnTopic(copy, place, leg, sender, readyAt);
      }
      if (hooks.accepted.isWatched) hooks.accepted.emit(message, place, taken !== undefined);
      wanted ||= taken !== undefined;
      readyAt = taken ?? readyAt;
    }
    return wanted;
  }

  hasRuleFor(destination: Destination): boolean {
    return this.#virtual.hasRuleFor(destination);
  }

  /** The route of a message that has come over a link, less the rules that earlier brokers have applied to it. */
  routeFromAfar(place: Place, { details, origin }: Message): Route {
    const { network } = this.#broker;
    const route = this.routeTo(place);
    if (route.rules.length === 0 || network === undefined) return route;
    const from = details.hops?.[0] ?? origin;
    const key = `${from} ${details.rules}`;
    if (route.remainders === undefined || route.remainders.size > MAX_REMAINDERS) route.remainders = new Map();
    const isUnmarked =
      !network.marksRules(from) && (place.kind === "topic" || route.legs.some((leg) => leg.place === place));
    // A queue that the links do not carry is another queue on each broker, so each fills its own from a topic.
    const isDone = (rule: string, target: Destination): boolean =>
      (isUnmarked || details.rules?.includes(rule) === true) &&
      (place.kind === "queue" || !target.isQueue || network.isQueueLinkedFrom(from, target));
    const remainder = route.remainders.get(key) ?? this.#build([place], isDone);
    route.remainders.set(key, remainder);
    return remainder;
  }

  /** Sends the copies that are left to make of a message that has come over a link. Returns the destination's own leg. */
  forwardFromAfar(message: Message, route: Route): Leg | undefined {
    const own = route.legs.find(({ place }) => place === route.named[0]);
    const legs = route.isDirect ? [] : route.legs.filter((leg) => leg !== own);
    if (legs.length > 0) this.publish(message.with({}), { ...route, legs }, undefined);
    return own;
  }

  /**
   * For a message that another broker's topic has sent here. That broker has already given it to the shared
   * subscriptions and to every other broker.
   */
  publishFromAfar(message: Message, topic: Topic, route: Route, moves: Moves | undefined): void {
    const { catchUp, hooks, sequencer } = this.#broker;
    const targets = this.forwardFromAfar(message, route)?.targets ?? [];
    sequencer.stamp(message);
    if (hooks.accepting.isWatched) hooks.accepting.emit(message, topic);
    topic.enqueued++;
    this.#fanOut(
      message,
      targets.some(isShared) ? targets.filter((target) => !isShared(target)) : targets,
      undefined,
      moves,
      0,
    );
    if (topic.policy.recoveredMessageCount > 0) catchUp.remember(message, topic);
  }

  /** For the broker's own topics, which are not destinations and are worth a message only if someone listens. */
  publishToSubscribers(topic: Destination, makeMessage: () => Message): void {
    const targets = this.#broker.filters.targetsOf(topic);
    if (targets.length > 0) {
      this.#fanOut(this.#broker.sequencer.stamp(makeMessage()), targets, undefined, this.#broker.roaming.moves, 0);
    }
  }

  #build(named: readonly Place[], isDone?: Resolution["isDone"]): Route {
    const { forwards, rules } = this.#virtual.resolve(named, isDone);
    const legs = forwards.map(({ place, selector }) => ({
      place,
      selector,
      targets: place.kind === "topic" ? this.#broker.filters.targetsOf(place.destination) : [],
      exports: (place.kind === "topic" && this.#broker.network?.exportsOf(place.destination)) || [],
    }));
    legs.sort((first, second) => Number(first.place.kind === "topic") - Number(second.place.kind === "topic"));
    const isDirect = named.length === 1 && legs.length === 1 && legs[0].place === named[0];
    const isToScheduler = named.length > 0 && isSchedulerTopic(named[0].destination);
    return { generation: this.generation, named, legs, isDirect, isToScheduler, rules };
  }

  /** One subscription may get the message from two topics, so each topic after the first needs a sequence of its own. */
  #copyFor(topic: Topic, message: Message, route: Route): Message {
    const isAsSent = topic.destination.key === message.destination.key;
    if (isAsSent && route.legs.find(({ place }) => place.kind === "topic")?.place === topic) return message;
    return this.#broker.sequencer.stamp(isAsSent ? message.with({}) : redirect(message, topic.destination));
  }

  #publishOnTopic(
    message: Message,
    topic: Topic,
    { targets, exports }: Leg,
    sender: Sender | undefined,
    readyAt: BatchNumber,
  ): BatchNumber | undefined {
    const { catchUp, outboxes, retained, roaming, totals } = this.#broker;
    const { moves } = roaming;
    const exportsFirst = exports.length > 0 && exports[0].isDurable;
    topic.enqueued++;
    // Whatever stores the message comes first, so that the others know to wait for the store.
    let taken = exportsFirst ? outboxes.export(message, exports, moves, readyAt) : undefined;
    const enqueuedBefore = totals.enqueued;
    taken = this.#fanOut(message, targets, sender, moves, taken ?? readyAt) ?? taken;
    topic.dispatched += totals.enqueued - enqueuedBefore;
    if (exports.length > 0 && !exportsFirst) {
      taken = outboxes.export(message, exports, moves, taken ?? readyAt) ?? taken;
    }
    if (message.retain && !topic.destination.isTemporary) retained.keep(message);
    if (message.retain || topic.policy.recoveredMessageCount > 0) catchUp.remember(message, topic);
    return taken;
  }

  #fanOut(
    message: Message,
    targets: readonly Target[],
    sender: Sender | undefined,
    moves: Moves | undefined,
    readyAt: BatchNumber,
  ): BatchNumber | undefined {
    let taken: BatchNumber | undefined;
    for (const { subscription, filters } of targets) {
      const maxQos = bestQos(subscription, filters, message, sender);
      if (maxQos === undefined) continue;
      const qos = Math.min(message.qos, maxQos) as Qos;
      const { backlog, journey } = subscription;
      if (journey !== undefined && !takesMessage(journey, moves)) continue;
      // A filter that asks for at most once is for a client that is here.
      if (maxQos === 0 && backlog.dispatcher.consumerCount === 0) continue;
      if (backlog.waitingCount > 0 && !this.#broker.slowConsumers.admits(subscription, message, qos)) continue;
      const into = journey?.heldFor === undefined ? backlog : this.#broker.roaming.holds.backlogFor(subscription);
      taken = into.add(message, qos, taken ?? readyAt);
      if (journey !== undefined) this.#broker.roaming.forwardIfDeparted(subscription);
    }
    return taken;
  }
}

export function withRules(message: Message, rules: readonly string[]): Message {
  if (rules.length === 0) return message;
  const earlier = message.details.rules;
  return message.with({
    details: { ...message.details, rules: earlier ? [...new Set([...earlier, ...rules])] : rules },
  });
}

function isShared({ subscription }: Target): boolean {
  return subscription.isShared;
}

/** The highest cap among the filters that want the message. */
function bestQos(
  subscription: Subscription,
  filters: readonly CompiledFilter[],
  message: Message,
  sender: Sender | undefined,
): Qos | undefined {
  let best: Qos | undefined;
  for (const { maxQos, selector, request } of filters) {
    if (best !== undefined && maxQos <= best) continue;
    if (request.noLocal === true && sender !== undefined && isOwnMessage(subscription, sender)) continue;
    if (selector === undefined || selector(message, 0)) best = maxQos;
  }
  return best;
}

function isOwnMessage({ backlog, clientId, identity }: Subscription, sender: Sender): boolean {
  if (identity !== undefined) return clientId !== undefined && clientId === sender.clientId;
  return backlog.dispatcher.rota.members[0]?.consumer.connection === sender;
}
