import type { LinkSite, Refusal, Want } from "@ferrymq/commands";
import { toWireDestination } from "../names.ts";
import { DestinationOperation, type Wire, type WireMessage } from "../wire/structures.ts";
import { consumerPriorityOf, type LinkTerms } from "./host.ts";
import type { Intake } from "./intake.ts";
import { describe } from "./link-wire.ts";
import type { Lists } from "./lists.ts";
import { Outstanding } from "./outstanding.ts";
import { LARGEST_PREFETCH, type RemoteClient, type RemoteConsumer } from "./remote-client.ts";
import { narrowed, notFrom, toWireSelector } from "./selectors.ts";
import type { Asking } from "./shown-demand.ts";
import { keyOf } from "./wants.ts";

/** Nothing is ever published there. */
const PROBE_TOPIC = { kind: "topic", name: "ActiveMQ.Advisory.FerryMQ.Probe" } as const;
const PULL_WITHOUT_WAITING = -1;

interface Parts {
  readonly brokerId: string;
  readonly intake: Intake;
  readonly lists: Lists;
  readonly remote: RemoteClient;
  readonly site: LinkSite;
  readonly terms: LinkTerms;
}

interface Open {
  readonly want: Want;
  readonly consumer: RemoteConsumer;
  readonly unstored: Outstanding;
  /** Set while it waits to close. What still comes is left for ActiveMQ to give to others. */
  isClosing: boolean;
}

/**
 * Draws messages from a dialled ActiveMQ with consumers of this broker's own. Unlike ActiveMQ's bridge, these heed
 * selectors, and take back messages that came from here.
 */
export class AskingAsClient implements Asking {
  readonly #parts: Parts;
  readonly #path: readonly Wire<"brokerId">[];
  readonly #open = new Map<string, Open>();
  /** What is wanted again while its last consumer is closing. */
  readonly #reopening = new Set<string>();
  readonly #probe: RemoteConsumer;
  readonly #probing: (() => void)[] = [];

  constructor(parts: Parts) {
    const { brokerId, remote } = parts;
    this.#parts = parts;
    this.#path = [{ kind: "brokerId", value: brokerId }];
    this.#probe = remote.newConsumer({ destination: PROBE_TOPIC, dispatchAsync: true }, () =>
      this.#probing.shift()?.(),
    );
    remote.wire.send(this.#probe.info);
  }

  ask(want: Want): void {
    if (this.#open.has(keyOf(want))) {
      this.#reopening.add(keyOf(want));
      return;
    }
    if (want.destination.isTemporary) this.#changeTemporary(want, DestinationOperation.add);
    this.#consume(want, true);
  }

  withdraw(want: Want, done: () => void): void {
    const { remote } = this.#parts;
    const key = keyOf(want);
    const open = this.#open.get(key);
    if (this.#reopening.delete(key) || open === undefined) return;
    open.isClosing = true;
    open.unstored.afterAll(() => {
      this.#open.delete(key);
      open.consumer.close();
      if (want.destination.isTemporary) this.#changeTemporary(want, DestinationOperation.remove);
      if (this.#reopening.delete(key)) this.ask(want);
      else if (want.durable) remote.unsubscribe(want.destination.name).then(done, () => {});
    });
  }

  /** Resolves once all that ActiveMQ had sent this way has been read. Its answers overtake that, and a pull's does not. */
  probe(): Promise<void> {
    const { consumerId, destination } = this.#probe.info;
    this.#parts.remote.wire.send({ kind: "messagePull", consumerId, destination, timeout: PULL_WITHOUT_WAITING });
    return new Promise((resolve) => this.#probing.push(resolve));
  }

  /** Resolves once this broker has published all that the link's durable subscriptions held at some moment from now. */
  async catchUp(): Promise<void> {
    for (let isBehind = true; isBehind; ) {
      const durables = [...this.#open.values()].filter(({ want }) => want.durable).map(({ unstored }) => unstored);
      const settledBefore = durables.map(({ begun, size }) => begun - size);
      await this.probe();
      // ActiveMQ holds messages back only from a consumer whose prefetch is used up.
      isBehind = durables.some(({ begun }, index) => begun - settledBefore[index] >= this.#parts.terms.prefetchSize);
      await Promise.all(durables.map((unstored) => new Promise<void>((resolve) => unstored.afterAll(resolve))));
    }
  }

  #consume(want: Want, withSelector: boolean): void {
    const { brokerId, lists, remote, site, terms } = this.#parts;
    const { destination, durable } = want;
    const selection = withSelector ? want : {};
    const takesBack = destination.isQueue && (terms.drain || !lists.isStatic(destination));
    const settings = {
      destination: toWireDestination(destination),
      selector: toWireSelector(takesBack ? selection : narrowed(selection, notFrom(brokerId))),
      subscriptionName: durable ? destination.name : null,
      prefetch: destination.isQueue || durable ? terms.prefetchSize : LARGEST_PREFETCH,
      priority: consumerPriorityOf(terms),
      dispatchAsync: true,
      networkSubscription: true,
      brokerPath: this.#path,
    };
    const consumer = remote.newConsumer(settings, (message) => message !== null && this.#take(open, message));
    const open: Open = { want, consumer, unstored: new Outstanding(), isClosing: false };
    this.#open.set(keyOf(want), open);
    remote.wire.request(consumer.info, (exception) => {
      if (exception === undefined || open.isClosing) return;
      if (withSelector && exception.className?.endsWith("InvalidSelectorException")) this.#consume(want, false);
      else site.warn("refusal", `ActiveMQ refuses a consumer of ${destination.key}: ${describe(exception)}`);
    });
  }

  #take({ consumer, isClosing, unstored }: Open, message: WireMessage): void {
    if (isClosing) return;
    const number = unstored.begin();
    this.#parts.intake.take(message, (refusal) => {
      if (refusal === undefined) consumer.acknowledge(message);
      else if (isFaultOfMessage(refusal)) consumer.reject(message, this.#parts.remote.wire.exceptionFor(refusal));
      else this.#parts.remote.wire.close(`A message from ActiveMQ was refused: ${refusal.message}`);
      unstored.finish(number);
    });
  }

  #changeTemporary({ destination }: Want, operation: number): void {
    const { connectionId, wire } = this.#parts.remote;
    const info = { connectionId, destination: toWireDestination(destination), operation, brokerPath: this.#path };
    // If it cannot be made, its consumer is refused too, and that is reported.
    wire.request({ kind: "destinationInfo", ...info }, () => {});
  }
}

function isFaultOfMessage({ reason }: Refusal): boolean {
  return reason === "invalid-message" || reason === "invalid-destination";
}
