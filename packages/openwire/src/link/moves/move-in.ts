import type { Filter, Qos, SessionClaim } from "@ferrymq/commands";
import { destinationsOf } from "../../names.ts";
import { fromActiveMq } from "../../stored-message.ts";
import type { WireMessage } from "../../wire/structures.ts";
import type { CoreClient } from "../core-client.ts";
import { type Counterparts, counterpartsOfPlan, counterpartsOfRemote } from "./counterparts.ts";
import { Holdings, keyOfMessage } from "./holdings.ts";
import type { MoveParts } from "./parts.ts";
import { RemoteReader } from "./remote-reader.ts";

/** No default of ActiveMQ's client, which a policy there would replace. */
const BATCH_SIZE = 999;
/** Under this selector a subscription draws its topics from ActiveMQ, and takes none of their messages yet. */
const NOTHING_YET = "'moving from' = 'ActiveMQ'";

/** Brings a client's durable subscriptions from an ActiveMQ, with their backlogs. If it is cut off, it can run again. */
export async function moveIn(parts: MoveParts, claim: SessionClaim): Promise<void> {
  const { clientId, remote, subscriptions } = parts;
  // The client may have changed its subscriptions just before it left.
  await parts.catchUp();
  for (const counterparts of counterpartsOfRemote(subscriptions.movableOf(clientId))) {
    const isDiscarded = claim.discardSession && counterparts.identity.lifetime === "session";
    if (!isDiscarded) await new Move(parts, claim, counterparts).run();
    for (const { name } of counterparts.remote) {
      await remote.unsubscribe(name);
      subscriptions.remove(clientId, name);
    }
  }
}

/**
 * The backlog is copied first, so that it stays ahead of newer messages. Then the subscription here begins to take
 * what is published, while the one on ActiveMQ still does, and what it has missed in between is copied too.
 */
class Move {
  readonly #parts: MoveParts;
  readonly #claim: SessionClaim;
  readonly #counterparts: Counterparts;
  /** As the client's user, who must be allowed to read the topics. */
  readonly #user: CoreClient;
  readonly #broker: CoreClient;
  readonly #holdings: Holdings;

  constructor(parts: MoveParts, claim: SessionClaim, counterparts: Counterparts) {
    this.#parts = parts;
    this.#claim = claim;
    this.#counterparts = counterparts;
    this.#user = parts.openCore(claim.principal);
    this.#broker = parts.openCore();
    this.#holdings = new Holdings(this.#user);
  }

  async run(): Promise<void> {
    const { clientId, host, remote, settle } = this.#parts;
    const { filters, identity } = this.#counterparts;
    const session = identity.lifetime === "session" ? { resume: true, keepForMs: Infinity } : undefined;
    await this.#broker.request({ kind: "connect" });
    await this.#user.request({ kind: "connect", clientId, session, takeOver: this.#claim.takeOver });
    const plan = host.federation.durableSubscriptionsOf(clientId).find((each) => each.identity.name === identity.name);
    const isTaking = plan?.filters.some(({ selector }) => selector !== NOTHING_YET) ?? false;
    // A selector that this broker cannot read is refused before anything has moved.
    if (!isTaking) await this.#check(filters);
    // A session keeps the filters that it has here.
    const isOwn = ({ destination }: Filter): boolean =>
      !filters.some((each) => each.destination.key === destination.key);
    const kept = plan && isTaking && session ? counterpartsOfPlan(plan).filters.filter(isOwn) : [];
    if (isTaking) await this.#startTaking([...filters, ...kept]);
    else await this.#subscribe(filters.map((filter) => ({ ...filter, selector: NOTHING_YET })));
    await this.#holdings.browse(identity);
    await settle();

    const readers: RemoteReader[] = [];
    for (const each of this.#counterparts.remote) readers.push(await RemoteReader.open(remote, each, BATCH_SIZE));
    if (!isTaking) {
      while ((await this.#copyBatches(readers)).isFull);
      await this.#startTaking(filters);
      await settle();
    }
    for (let round = { isFull: true, copied: 0 }; round.isFull || round.copied > 0; ) {
      round = await this.#copyBatches(readers);
    }
    for (const reader of readers) reader.close();
    await this.#user.request({ kind: "disconnect" });
    this.#user.close();
  }

  async #check(filters: readonly Filter[]): Promise<void> {
    const consumerId = this.#user.newConsumer();
    await this.#user.request({ kind: "subscribe", consumerId, filters, creditMode: "count" });
    this.#user.detach(consumerId);
  }

  async #startTaking(filters: readonly Filter[]): Promise<void> {
    await Promise.all([this.#subscribe(filters), this.#holdings.watch(filters)]);
  }

  async #subscribe(filters: readonly Filter[]): Promise<void> {
    const consumerId = this.#user.newConsumer();
    const subscription = this.#counterparts.identity;
    await this.#user.request({ kind: "subscribe", consumerId, subscription, filters, creditMode: "count" });
    this.#user.detach(consumerId);
  }

  async #copyBatches(readers: readonly RemoteReader[]): Promise<{ isFull: boolean; copied: number }> {
    const batches = await Promise.all(readers.map((reader) => reader.next()));
    // Whatever the link is going to bring of these has come after this.
    await this.#parts.catchUp();
    const copies = batches.flat().flatMap((message) => this.#copyIfMissing(message, readers.length > 1) ?? []);
    await Promise.all(copies);
    for (const [index, batch] of batches.entries()) for (const message of batch) readers[index].acknowledge(message);
    return { isFull: batches.some(({ length }) => length >= BATCH_SIZE), copied: copies.length };
  }

  #copyIfMissing(wire: WireMessage, mayComeAgain: boolean): Promise<unknown> | undefined {
    const { clientId, lists } = this.#parts;
    const { filters, identity } = this.#counterparts;
    const [key, [topic]] = [keyOfMessage(wire), destinationsOf(wire.destination)];
    if (this.#holdings.keys.has(key) || !lists.carries(topic)) return undefined;
    if (mayComeAgain) this.#holdings.keys.add(key);
    const message = fromActiveMq(wire, topic);
    const takesQos2 = filters.some(({ destination, maxQos = 2 }) => maxQos === 2 && destination.covers(topic));
    const qos = Math.min(message.qos, takesQos2 ? 2 : 1) as Qos;
    const holders = [{ subscription: { name: identity.name, clientId }, qos }];
    return this.#broker.request({ kind: "place", message, holders, redeliveries: wire.redeliveryCounter });
  }
}
