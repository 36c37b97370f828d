import { type Destination, PatternTrie, type Want } from "@ferrymq/commands";
import { toWireDestination } from "../names.ts";
import type { Draft } from "../wire/schema.ts";
import { DestinationOperation, type Structure, type Wire } from "../wire/structures.ts";
import type { RemoteClient } from "./remote-client.ts";
import { toWireSelector } from "./selectors.ts";
import type { Asking } from "./shown-demand.ts";
import { keyOf } from "./wants.ts";

/** The bridge reads an advisory's structure alone, whatever its topic. */
const ADVISORY_TOPIC = { kind: "topic", name: "ActiveMQ.Advisory.Consumer" } as const;

interface Announced {
  readonly want: Want;
  readonly consumerId: Wire<"consumerId">;
}

/** Tells the bridge of an ActiveMQ that has dialled this broker what is wanted, as another ActiveMQ would. */
export class AskingByAdvisories implements Asking {
  readonly #remote: RemoteClient;
  /** Of the consumer that the bridge has opened for advisories. */
  readonly #listener: Wire<"consumerId">;
  readonly #clientId: string;
  readonly #announced = new Map<string, Announced>();
  /** The topics that are not durable. */
  readonly #plainTopics = new PatternTrie<Announced>();
  #sequence = 0;

  constructor(remote: RemoteClient, listener: Wire<"consumerId">, clientId: string) {
    this.#remote = remote;
    this.#listener = listener;
    this.#clientId = clientId;
  }

  /** The bridge adds a consumer to any of its subscriptions that covers it, so a durable one must meet no other kind. */
  ask(want: Want): void {
    const { destination, durable } = want;
    const announced = { want, consumerId: this.#remote.newConsumerId() };
    const inTheWay = durable ? this.#plainTopicsAround(destination) : [];
    this.#announced.set(keyOf(want), announced);
    if (destination.kind === "topic" && !durable) this.#plainTopics.add(destination.levels, announced);
    if (destination.isTemporary) this.#changeTemporary(destination, DestinationOperation.add);
    for (const each of inTheWay) this.#remove(each);
    for (const each of [announced, ...inTheWay]) this.#add(each);
  }

  /** A durable subscription takes along the consumers that were added to it, so those are announced again. */
  withdraw(want: Want, done: () => void): void {
    const { destination, durable } = want;
    const announced = this.#announced.get(keyOf(want)) as Announced;
    this.#announced.delete(keyOf(want));
    if (destination.kind === "topic" && !durable) this.#plainTopics.delete(destination.levels, announced);
    if (durable) {
      this.#advise({ kind: "removeSubscriptionInfo", clientId: this.#clientId, subscriptionName: destination.name });
    }
    this.#remove(announced);
    for (const each of durable ? this.#plainTopics.coveredBy(destination.levels) : []) this.#add(each);
    if (destination.isTemporary) this.#changeTemporary(destination, DestinationOperation.remove);
    done();
  }

  /** Those that cover the topic, and those that the bridge may have added to their subscriptions. */
  #plainTopicsAround({ levels }: Destination): Announced[] {
    const covering = this.#plainTopics.covering(levels);
    const covered = covering.flatMap(({ want }) => this.#plainTopics.coveredBy(want.destination.levels));
    return [...new Set([...covering, ...covered])];
  }

  #add({ want, consumerId }: Announced): void {
    const { destination, durable } = want;
    this.#advise({
      kind: "consumerInfo",
      consumerId,
      destination: toWireDestination(destination),
      selector: toWireSelector(want),
      clientId: this.#clientId,
      subscriptionName: durable ? destination.name : null,
      networkSubscription: true,
    });
  }

  #remove({ consumerId }: Announced): void {
    this.#advise({ kind: "removeInfo", objectId: consumerId });
  }

  #changeTemporary(destination: Destination, operation: number): void {
    const { connectionId } = this.#remote;
    this.#advise({ kind: "destinationInfo", connectionId, destination: toWireDestination(destination), operation });
  }

  #advise(dataStructure: Draft<Structure>): void {
    const { producerId, wire } = this.#remote;
    const messageId = { kind: "messageId", producerId, producerSequence: ++this.#sequence } as const;
    const destination = ADVISORY_TOPIC;
    const message = { kind: "message", type: "Advisory", producerId, messageId, destination, dataStructure } as const;
    wire.send({ kind: "messageDispatch", consumerId: this.#listener, destination, message });
  }
}
