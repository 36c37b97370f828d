import type {
  BacklogKey,
  Clock,
  Destination,
  Export,
  Federation,
  Log,
  Message,
  Moves,
  NetworkView,
  QueuePattern,
  Refusal,
  SessionClaim,
  Timer,
} from "@ferrymq/commands";
import { Absences } from "./absences.ts";
import { Announcer } from "./adverts/announcer.ts";
import { Atlas } from "./adverts/atlas.ts";
import type { Known } from "./adverts/known.ts";
import { OwnEdges } from "./adverts/own-edges.ts";
import { Claims } from "./claims.ts";
import { Flushes } from "./flushes.ts";
import { Ledger } from "./link/ledger.ts";
import { Links } from "./link/links.ts";
import { Post } from "./post.ts";
import { Reactions } from "./reactions.ts";
import { Records } from "./records.ts";
import { Carriers } from "./routing/carriers.ts";
import { exportsOf } from "./routing/exports.ts";
import { Topology } from "./routing/topology.ts";
import type { NetworkOptions } from "./settings.ts";
import { Traces } from "./traces.ts";
import { type Fact, REVISION } from "./wire/facts.ts";
import type { AdvertUpdate } from "./wire/frames.ts";

const TICK_MS = 1000;

/** This broker as a member of a network: the package's modules, through which they find each other. */
export class Node implements NetworkView {
  readonly id: string;
  readonly federation: Federation;
  readonly clock: Clock;
  readonly log: Log;
  readonly records: Records;
  readonly atlas: Atlas;
  readonly ledger: Ledger;
  readonly links: Links;
  readonly announcer = new Announcer(this);
  readonly edges = new OwnEdges(this);
  readonly carriers = new Carriers(this);
  readonly claims = new Claims(this);
  readonly absences = new Absences(this);
  readonly flushes = new Flushes(this);
  readonly traces = new Traces(this);
  readonly post = new Post(this);
  readonly mapListeners = new Set<() => void>();
  self: Fact & { kind: "broker" };
  topology = new Topology([]);
  moves: Moves = {};
  hasJoined = false;
  isStopped = false;
  readonly #reactions = new Reactions(this);
  #timer: Timer | undefined;
  #brokersOnMap = "";

  constructor({ federation, clock, log, guard, isEphemeral, connectorNames }: NetworkOptions) {
    this.id = federation.brokerId;
    this.federation = federation;
    this.clock = clock;
    this.log = log;
    this.self = { kind: "broker", name: federation.brokerName, url: undefined, isEphemeral, revision: REVISION };
    this.records = new Records(federation);
    this.atlas = new Atlas(federation);
    this.ledger = new Ledger(federation);
    this.links = new Links(this, guard);
    this.edges.restore(connectorNames);
    if (federation.records.size > 0) this.join();
  }

  /** A broker that has never had a link stays out of the core's way. */
  join(): void {
    if (this.hasJoined) return;
    this.hasJoined = true;
    this.federation.join(this);
    this.announcer.set("broker", this.self);
    this.announcer.publish();
    this.#tickLater();
  }

  setClientUrl(url: string): void {
    this.self = { ...this.self, url };
    if (this.hasJoined) this.announcer.set("broker", this.self);
  }

  stop(): void {
    this.isStopped = true;
    this.#timer?.cancel();
    this.claims.stop();
    this.links.closeAll("The broker is stopping");
  }

  onAdverts(updates: readonly AdvertUpdate[]): void {
    try {
      for (const update of updates) {
        if (update.brokerId === this.id) this.announcer.outbid(update.to);
        else this.atlas.apply(update);
      }
    } finally {
      this.spreadChanges();
    }
  }

  /** Passes on what has changed in the atlas, before anything that follows from it can be sent, and then acts on it. */
  spreadChanges(): void {
    const changes = this.atlas.changes.splice(0);
    const includes = (...kinds: Fact["kind"][]): boolean =>
      changes.some(({ fact }: Known) => kinds.includes(fact.kind));
    for (const link of this.links.all()) link.gossip();
    if (includes("moves")) {
      const others = this.atlas.find("moves").filter(({ brokerId }) => brokerId !== this.id);
      this.moves = Object.fromEntries(others.map(({ brokerId, fact }) => [brokerId, fact.count]));
    }
    if (includes("edge")) {
      this.topology = new Topology(this.atlas.find("edge").flatMap(({ edge }) => edge ?? []));
      this.#reactions.noteTopology();
    }
    const hasPattern = changes.some(({ destination }) => destination?.isPattern);
    if (hasPattern || includes("edge", "topic", "temporary", "group")) this.federation.invalidateRoutes();
    this.#reactions.noteFacts(changes);
    this.#reactions.run();
    if (includes("edge")) this.#reviewAbsences();
    if (includes("edge")) this.flushes.onTopologyChanged();
    if (includes("edge", "broker")) this.#tellOfMap(includes("edge"));
  }

  onDemandChanged(): void {
    this.announcer.publishSoon();
  }

  onBacklogChanged(channel: BacklogKey): void {
    this.#reactions.noteChannel(channel);
  }

  onRetained(message: Message): void {
    for (const link of this.links.all()) link.retained.onChanged(message);
  }

  exportsOf(topic: Destination): Export[] {
    return exportsOf(this, topic);
  }

  queuePatterns(): QueuePattern[] {
    const remote = this.atlas.find("queue").filter(({ brokerId }) => brokerId !== this.id);
    return remote.map(({ brokerId, destination }) => ({
      pattern: destination as Destination,
      reaches: (queue) => this.topology.reach({ from: this.id, live: false, destination: queue }).has(brokerId),
    }));
  }

  reachesGroup(key: string, topic: Destination): boolean {
    const ways = this.topology.reach({ from: this.id, live: false, destination: topic });
    return this.atlas.find("group", key).some(({ brokerId }) => ways.has(brokerId));
  }

  isQueueLinkedFrom(brokerId: string, queue: Destination): boolean {
    return this.topology.reach({ from: brokerId, live: false, destination: queue }).has(this.id);
  }

  marksRules(brokerId: string): boolean {
    return this.atlas.find("broker", brokerId)[0]?.fact.revision !== undefined;
  }

  claim(claim: SessionClaim, done: (refusal: Refusal | undefined) => void): boolean {
    return this.claims.claim(claim, done);
  }

  flush(done: () => void): void {
    this.flushes.flush(done);
  }

  /** A request for a flush changes a broker's entry too, and is no change to the map. */
  #tellOfMap(hasNewLinks: boolean): void {
    const brokers = this.atlas.find("broker").map(({ brokerId, fact }) => [brokerId, fact.name, fact.url].join());
    const summary = brokers.sort().join();
    if (!hasNewLinks && summary === this.#brokersOnMap) return;
    this.#brokersOnMap = summary;
    for (const listener of this.mapListeners) this.clock.defer(listener);
  }

  #reviewAbsences(): void {
    this.absences.review();
    if (this.atlas.changes.length > 0) this.spreadChanges();
  }

  #tickLater(): void {
    this.#timer = this.clock.after(TICK_MS, () => {
      this.#reviewAbsences();
      this.absences.retireStubs();
      this.flushes.review();
      this.claims.mergeContested();
      this.traces.renew();
      this.#tickLater();
    });
  }
}
