import { type Connected, Destination, type LinkSite, type Timer, type Want } from "@ferrymq/commands";
import type { Structure, Wire } from "../wire/structures.ts";
import { AdvisoryReader } from "./advisory-reader.ts";
import { CoreClient } from "./core-client.ts";
import type { LinkHost, LinkTerms } from "./host.ts";
import { Intake } from "./intake.ts";
import { consumerQueuesOf, Lists } from "./lists.ts";
import { QueueForwarding } from "./queue-forwarding.ts";
import type { RemoteClient } from "./remote-client.ts";
import { RemoteSubscriptions } from "./remote-subscriptions.ts";
import type { SenderParts } from "./sender.ts";
import { type Asking, ShownDemand } from "./shown-demand.ts";
import { StandIns } from "./stand-ins.ts";
import { TOPIC_SUBSCRIPTION, TopicForwarding } from "./topic-forwarding.ts";
import { Wants } from "./wants.ts";

/** A request can overtake the news of its temporary destination, which then counts as known for this long. */
const REPLY_TO_LEASE_MS = 10_000;
/** Of a link that sends nothing, whose session has only the ids of recent messages. */
const ONE_WAY_SESSION_MS = 7 * 24 * 3_600_000;
const EVERY_QUEUE = Destination.named("queue", ">");

export interface LinkParts {
  readonly host: LinkHost;
  readonly site: LinkSite;
  readonly terms: LinkTerms;
  readonly remote: RemoteClient;
  readonly peer: { readonly name: string; readonly id: string };
  /** This broker has dialled, so the link always sends, and takes if it is duplex. Else it is the other way round. */
  readonly isDialled: boolean;
}

/** What a link with an ActiveMQ does once it is logged in, whichever side dialled. It ends with its wire. */
export class Link {
  readonly intake: Intake;
  readonly lists: Lists;
  readonly advisories: AdvisoryReader;
  readonly subscriptions: RemoteSubscriptions;
  readonly topics: TopicForwarding;
  readonly #parts: LinkParts;
  readonly #core: CoreClient;
  readonly #queues: QueueForwarding;
  readonly #standIns: StandIns;
  /** What ActiveMQ's clients want, and what the FerryMQ brokers' do. */
  readonly #theirs: Wants;
  readonly #ours: Wants;
  readonly #timers = new Set<Timer>();
  #shown: ShownDemand | undefined;

  /** Never settles if the wire closes first. */
  static async open(parts: LinkParts): Promise<Link> {
    const { host, peer, remote, site } = parts;
    const { wire } = remote;
    const core = new CoreClient(host, wire.peer, { brokerName: `${peer.name} (ActiveMQ)` });
    core.onClosed = ({ message }) => wire.close(message);
    core.onThrottle = (paused) => wire.setPaused(paused);
    wire.onCongested = (congested) => core.setCongested(congested);
    wire.whenClosed(() => core.close());
    const session = { resume: true, keepForMs: sends(parts) ? Infinity : ONE_WAY_SESSION_MS };
    const connected = await core.request({ kind: "connect", clientId: site.clientId, takeOver: true, session });
    return new Link(parts, core, (connected as Connected).records);
  }

  private constructor(parts: LinkParts, core: CoreClient, records: ReadonlyMap<string, string>) {
    const { host, isDialled, peer, remote, site, terms } = parts;
    const lists = new Lists(site, terms);
    const count = (want: Want, change: 1 | -1): void => this.#theirs.count(want, change);
    const onReplyTo = (destination: Destination): void => this.#onTheirReplyTo(destination);
    this.#parts = parts;
    this.#core = core;
    this.lists = lists;
    this.intake = new Intake({ core, host, lists, site, records, peerId: peer.id, onReplyTo });
    const senderParts: SenderParts = {
      ...{ core, host, isDialled, lists, remote, site, terms },
      recentIds: this.intake.recentIds,
      after: this.#after,
      onReplyTo: (destination) => this.#onOurReplyTo(destination),
    };
    this.topics = new TopicForwarding(senderParts);
    this.#queues = new QueueForwarding(senderParts);
    this.#standIns = new StandIns(senderParts);
    this.#theirs = new Wants(lists, true, (want, isWanted) => this.#onWantedThere(want, isWanted));
    this.#ours = new Wants(lists, isDialled, (want, isWanted) => this.#onWantedHere(want, isWanted));
    this.subscriptions = new RemoteSubscriptions({ site, lists, count });
    const onQueue = (queue: Destination, exists: boolean): void => this.#onTheirQueue(queue, exists);
    const { subscriptions } = this;
    this.advisories = new AdvisoryReader({ peerName: peer.name, site, subscriptions, terms, count, onQueue });
    remote.wire.whenClosed(() => {
      for (const timer of this.#timers) timer.cancel();
      this.#standIns.onLinkClosed();
    });
  }

  /** The topics of ActiveMQ's advisories that `onAdvisory` needs. */
  get advisoryTopics(): string {
    const { isDialled, site } = this.#parts;
    // ActiveMQ's own bridge passes these on only if its lists let it.
    const hasConnections = isDialled || site.allows(Destination.named("topic", "ActiveMQ.Advisory.Connection"));
    const names = ["Consumer.>", "TempQueue", "TempTopic"];
    if (hasConnections) names.push("Connection");
    if (isDialled) names.push("Queue");
    return names.map((name) => `ActiveMQ.Advisory.${name}`).join(",");
  }

  /** `list` is ActiveMQ's own list of all its durable subscriptions, if it has given one. */
  async startSending(list?: Wire<"brokerSubscriptionInfo">): Promise<void> {
    if (!sends(this.#parts)) {
      // The connector may have been duplex before.
      this.subscriptions.replaceAll(new Map(), false);
      this.#core.submit({ kind: "deleteSubscription", subscription: TOPIC_SUBSCRIPTION });
      return;
    }
    const subscribing = this.topics.start();
    if (list === undefined) this.subscriptions.restore();
    else this.subscriptions.replaceAll(this.advisories.durableIn(list), this.#parts.terms.duplex);
    for (const destination of this.lists.statics) this.#theirs.count(staticWant(destination), 1);
    await subscribing;
  }

  /** Resolves once all that is wanted now has been passed to `asking`. */
  async watchDemand(asking: Asking | undefined): Promise<void> {
    const { isDialled, site, terms } = this.#parts;
    this.#shown = asking && new ShownDemand({ asking, site, after: this.#after });
    await site.watchDemand({
      onWant: (want, change) => {
        if (!site.standIns.has(want.destination.key)) this.#ours.count(want, change);
      },
      onQueue: (queue, exists) => this.#theirs.onQueue(queue, exists),
    });
    // An ActiveMQ that has dialled sends its static destinations unasked.
    const statics = isDialled && terms.duplex ? this.lists.statics : [];
    for (const destination of terms.drain ? [...statics, EVERY_QUEUE] : statics) {
      this.#ours.count(staticWant(destination), 1);
    }
    this.#shown?.dropInherited();
  }

  onAdvisory({ dataStructure }: { readonly dataStructure: unknown }): void {
    this.advisories.read(dataStructure as Structure | null);
  }

  isWanted(destination: Destination): boolean {
    return (destination.isQueue ? this.#queues : this.topics).isWanted(destination);
  }

  readonly #after = (delayMs: number, action: () => void): void => {
    const timer = this.#parts.host.clock.after(delayMs, () => {
      this.#timers.delete(timer);
      action();
    });
    this.#timers.add(timer);
  };

  #onWantedThere(want: Want, isWanted: boolean): void {
    const { destination } = want;
    if (destination.isTemporary) this.#standIns.set(destination, isWanted && !this.#ours.carried.has(want));
    else if (!destination.isQueue) this.topics.set(want, isWanted);
    else if (!this.#parts.terms.drain) this.#queues.set(want, isWanted);
  }

  #onWantedHere(want: Want, isWanted: boolean): void {
    const { isDialled, terms } = this.#parts;
    const { destination } = want;
    if (destination.kind === "queue") this.#queues.setWantedHere(want, isWanted);
    if (!isDialled || terms.duplex || destination.isTemporary) this.#shown?.set(want, isWanted);
  }

  /** A virtual topic copies only to queues that exist, and a queue on ActiveMQ must be filled while it has no consumer. */
  #onTheirQueue(queue: Destination, exists: boolean): void {
    this.#ours.onQueue(queue, exists);
    const isConsumerQueue = consumerQueuesOf(this.#parts.host).some((pattern) => pattern.covers(queue));
    if (exists && isConsumerQueue && !queue.isPattern && this.lists.carries(queue)) {
      this.#core.submit({ kind: "createDestination", destination: queue });
    }
  }

  #onTheirReplyTo(destination: Destination): void {
    if (sends(this.#parts) && !this.#ours.carried.has({ destination })) this.#lease(this.#theirs, { destination });
  }

  #onOurReplyTo(destination: Destination): void {
    if (!this.#parts.site.standIns.has(destination.key)) this.#lease(this.#ours, { destination });
  }

  #lease(wants: Wants, want: Want): void {
    if (wants.carried.has(want)) return;
    wants.count(want, 1);
    this.#after(REPLY_TO_LEASE_MS, () => wants.count(want, -1));
  }
}

function sends({ isDialled, terms }: LinkParts): boolean {
  return isDialled || terms.duplex;
}

function staticWant(destination: Destination): Want {
  return { destination, durable: !destination.isQueue };
}
