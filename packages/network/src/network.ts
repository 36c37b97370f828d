import {
  type ActiveMqIdentity,
  type ActiveMqLink,
  type LinkSite,
  type NetworkInsight,
  type NetworkView,
  type Protocol,
  type Refusal,
  type SessionClaim,
  startsWithMagic,
  type Timer,
  unreachable,
} from "@ferrymq/commands";
import { AbsentBrokers } from "./absent-brokers.ts";
import { ActiveMqLinks } from "./activemq/activemq-links.ts";
import { InsightWithActiveMqs } from "./activemq/insight.ts";
import { Scheduler, STEPS_PER_SLICE } from "./jobs.ts";
import type { LinkServices } from "./link/broker-link.ts";
import { ControlRelay } from "./link/control-relay.ts";
import { LinkOpener } from "./link/link-opener.ts";
import { OpenLinks } from "./link/open-links.ts";
import { ReceivedBatches } from "./link/received-batches.ts";
import { Advertiser } from "./link-state/advertiser.ts";
import type { TableEntry } from "./link-state/entry.ts";
import { NetworkState } from "./link-state/network-state.ts";
import { OwnEdges } from "./link-state/own-edges.ts";
import { LinkStateTable } from "./link-state/table.ts";
import { TableStore } from "./link-state/table-store.ts";
import { type ChangeKind, TableWriter } from "./link-state/table-writer.ts";
import { Insight } from "./operator/insight.ts";
import { MapWatchers } from "./operator/map-watchers.ts";
import { Traces } from "./operator/traces.ts";
import { Records } from "./records.ts";
import { DemandSync } from "./routing/demand-sync.ts";
import { LinkConsumers } from "./routing/link-consumers.ts";
import { RouteQueries } from "./routing/route-queries.ts";
import { Flushes, WAIT_FOR_ABSENT_MS } from "./sessions/flushes.ts";
import { SessionOwners } from "./sessions/session-owners.ts";
import { SessionRequests } from "./sessions/session-requests.ts";
import { StubRetirement } from "./sessions/stub-retirement.ts";
import type { AcceptedConnector, Dial, DialRequest, NetworkOptions } from "./settings.ts";
import { type ControlMessage, MAGIC } from "./wire/frames.ts";

const TICK_MS = 1000;

/**
 * A broker's part in a network. Make it once the core has started, and before any client can connect.
 * This is the only file that wires the package's modules together, and passes events from one to another.
 */
export class Network {
  /** Takes the links that other brokers dial. */
  readonly protocol: Protocol;
  readonly insight: NetworkInsight;
  readonly #options: NetworkOptions;
  readonly #scheduler: Scheduler;
  readonly #state: NetworkState;
  readonly #writer: TableWriter;
  readonly #advertiser: Advertiser;
  readonly #edges: OwnEdges;
  readonly #links = new OpenLinks();
  readonly #opener: LinkOpener;
  readonly #activeMqs: ActiveMqLinks;
  readonly #routes: RouteQueries;
  readonly #demand: DemandSync;
  readonly #owners: SessionOwners;
  readonly #sessions: SessionRequests;
  readonly #flushes: Flushes;
  readonly #stubs: StubRetirement;
  readonly #absent: AbsentBrokers;
  readonly #traces: Traces;
  readonly #mapWatchers: MapWatchers;
  #hasJoined = false;
  #timer: Timer | undefined;

  constructor(options: NetworkOptions) {
    const { clock, connectorNames, federation, guard, isEphemeral, log, stepsPerSlice = STEPS_PER_SLICE } = options;
    const links = this.#links;
    const scheduler = new Scheduler(clock, log, stepsPerSlice);
    const records = new Records(federation);
    this.#options = options;
    this.#scheduler = scheduler;

    const table = new LinkStateTable(federation.brokerId);
    const state = new NetworkState(table, () => this.#onTopologyChanged());
    const writer = new TableWriter(table, new TableStore(table, federation, records), scheduler, {
      onChanged: (kinds) => this.#onTableChanged(kinds),
      flood: () => links.flood(),
      react: (entry) => this.#onEntryChanged(entry),
    });
    const advertiser = new Advertiser(federation, table, writer, scheduler, isEphemeral);
    const edges = new OwnEdges(advertiser, state, records, clock);
    this.#state = state;
    this.#writer = writer;
    this.#advertiser = advertiser;
    this.#edges = edges;

    const consumers = new LinkConsumers(federation, state, links);
    this.#routes = new RouteQueries(federation, state);
    this.#demand = new DemandSync(federation, state, consumers, scheduler);

    const relay = new ControlRelay(state, links, (from, message) => this.#onControlMessage(from, message));
    const receivedBatches = new ReceivedBatches(records);
    const services: LinkServices = {
      federation,
      clock,
      scheduler,
      records,
      receivedBatches,
      table,
      writer,
      advertiser,
      intercept: (forwarded) => this.#flushes.takeMarker(forwarded),
      onRoomChanged: (backlog, link) => consumers.onRoomChanged(backlog, link),
      onControlMessage: (frame) => relay.relay(frame),
    };
    const activeMqs = new ActiveMqLinks({ advertiser, edges, federation, log, records, scheduler, state, writer });
    const join = (): void => this.#join();
    this.#activeMqs = activeMqs;
    this.#opener = new LinkOpener({
      services,
      links,
      edges,
      activeMqs,
      dialActiveMq: options.dialActiveMq,
      guard,
      log,
      join,
    });

    this.#owners = new SessionOwners(state, advertiser, records);
    this.#sessions = new SessionRequests(federation, this.#owners, relay, clock, scheduler);
    this.#flushes = new Flushes(federation, state, advertiser, clock, scheduler);
    this.#stubs = new StubRetirement(federation, state, advertiser, clock);
    const onAbsent = (brokerId: string, awayMs: number, isNew: boolean): void => {
      this.#stubs.onAbsence(isNew);
      if (awayMs >= WAIT_FOR_ABSENT_MS) federation.goAheadWithout(brokerId);
    };
    this.#absent = new AbsentBrokers({ federation, state, writer, edges, receivedBatches, clock, log, onAbsent });

    const forget = (brokerId: string): void => {
      this.#absent.forgetIfUnreachable(brokerId);
      relay.sendToAll({ kind: "forget", brokerId });
    };
    this.#traces = new Traces(federation, relay, clock);
    const members = new Insight({ federation, state, advertiser, links, traces: this.#traces, forget });
    this.insight = new InsightWithActiveMqs({ members, edges, links: activeMqs, state });
    this.#mapWatchers = new MapWatchers(this.insight, clock);
    this.protocol = {
      name: "link",
      subprotocols: [],
      prefersText: false,
      recognizes: (firstBytes) => startsWithMagic(firstBytes, MAGIC),
      accept: (pipe) => this.#opener.accept(pipe),
    };

    edges.restore(connectorNames);
    if (federation.records.size > 0) this.#join();
  }

  addDial(request: DialRequest): Dial {
    return this.#opener.addDial(request);
  }

  /** Throws a `RefusalError` if the link would close a loop. */
  acceptActiveMq(connector: AcceptedConnector, activemq: ActiveMqIdentity, link: ActiveMqLink): LinkSite {
    const { name, clientId, settings, applicant } = connector;
    const key = `${this.#state.ownId} from ${clientId}`;
    this.#join();
    return this.#activeMqs.enter(
      { kind: "edge", key, name, forwards: false, settings, up: false, activemq },
      { clientId, link, applicant },
    );
  }

  /** Where this broker's clients connect, for the other brokers to tell theirs. */
  setClientUrl(url: string): void {
    this.#advertiser.describeSelf({ url });
  }

  /** Calls the listener when the brokers on the map change. Returns the function that stops listening. */
  onMapChanged(listener: () => void): () => void {
    return this.#mapWatchers.add(listener);
  }

  /** After a reload, asks the guard again about each peer that dialled this broker. */
  recheckPeers(): Promise<void> {
    return this.#opener.recheck();
  }

  /** Closes every link. Call it before the core stops. */
  stop(): void {
    this.#scheduler.isStopped = true;
    this.#timer?.cancel();
    this.#sessions.stop();
    this.#opener.closeAll("The broker is stopping");
    this.#activeMqs.closeAll("The broker is stopping");
  }

  /** A broker that has never had a link stays out of the core's way. */
  #join(): void {
    if (this.#hasJoined) return;
    this.#hasJoined = true;
    this.#state.refreshMoves();
    this.#state.refreshTopology();
    this.#options.federation.join(this.#viewForCore());
    this.#writer.restore();
    this.#advertiser.start();
    this.#onTopologyChanged();
    this.#tickLater();
  }

  #viewForCore(): NetworkView {
    const [state, routes] = [this.#state, this.#routes];
    return {
      get moves() {
        return state.moves;
      },
      onDemandChanged: () => this.#advertiser.publishSoon(),
      onBacklogChanged: (backlog) => {
        this.#demand.onBacklogChanged(backlog);
        this.#activeMqs.onBacklogChanged(backlog);
      },
      onRetained: (message) => {
        for (const link of this.#links.byEdgeKey.values()) link.retained.onChanged(message);
      },
      exportsOf: (topic) => routes.exportsOf(topic),
      queuePatterns: () => routes.queuePatterns(),
      reachesGroup: (key, topic) => routes.reachesGroup(key, topic),
      isQueueLinkedFrom: (brokerId, queue) => routes.isQueueLinkedFrom(brokerId, queue),
      marksRules: (brokerId) => routes.marksRules(brokerId),
      nameOf: (brokerId) => this.#state.table.nameOf(brokerId),
      claim: (request, done) => this.#claim(request, done),
      flush: (done) => this.#flushes.flush(done),
    };
  }

  /** What an ActiveMQ has of the client comes first, and then what another broker of the network has. */
  #claim(claim: SessionClaim, done: (refusal: Refusal | undefined) => void): boolean {
    const fetchFromMember = (): boolean =>
      this.#options.federation.ownsClient(claim.clientId) === undefined && this.#sessions.fetch(claim, done);
    const isOnActiveMq = this.#activeMqs.claim(claim, (refusal) => {
      if (refusal !== undefined || !fetchFromMember()) done(refusal);
    });
    return isOnActiveMq || fetchFromMember();
  }

  #onTableChanged(kinds: ReadonlySet<ChangeKind>): void {
    if (kinds.has("moves")) this.#state.refreshMoves();
    if (kinds.has("queue-pattern")) this.#routes.onQueuePatternsChanged();
    if (kinds.has("topic") || kinds.has("temporary") || kinds.has("group")) this.#routes.invalidate();
    if (kinds.has("edge")) this.#state.refreshTopology();
    if (kinds.has("broker")) this.#mapWatchers.checkSoon();
  }

  #onTopologyChanged(): void {
    if (!this.#hasJoined || this.#scheduler.isStopped) return;
    this.#routes.invalidate();
    this.#demand.onTopologyChanged();
    this.#mapWatchers.checkSoon();
    this.#reviewAbsences();
    this.#flushes.onTopologyChanged();
    this.#activeMqs.onTopologyChanged();
  }

  #onEntryChanged(entry: TableEntry): void {
    const { federation } = this.#options;
    const { count, value } = entry;
    this.#activeMqs.onEntryChanged(entry);
    switch (value.kind) {
      case "broker":
        this.#flushes.answer(entry as TableEntry<"broker">);
        break;
      case "client":
        this.#sessions.review(value.clientId);
        break;
      case "leaving":
        if (count === 0 && value.to === federation.brokerId) federation.forgetArrival(value.handover);
        this.#owners.onLeavingChanged(value.clientId);
        this.#sessions.review(value.clientId);
        break;
      case "arrived":
        if (count > 0 && value.from === federation.brokerId) federation.confirmDeparture(value.handover, value.move);
        break;
      default:
        this.#demand.onEntryChanged(entry);
    }
  }

  #onControlMessage(from: string, message: ControlMessage): void {
    if (message.kind === "claim") this.#sessions.onRequest(from, message.claim);
    else if (message.kind === "claim-refused") this.#sessions.onRefused(message.clientId, message.refusal);
    else if (message.kind === "trace") this.#traces.onRequest(from, message.id, message.pattern);
    else if (message.kind === "traced") this.#traces.onEvents(message.id, message.events);
    else if (message.kind === "forget") this.#absent.forgetIfUnreachable(message.brokerId);
    else unreachable(message);
  }

  #reviewAbsences(): void {
    this.#absent.review();
    this.#edges.dropThoseThatTheDiallerDropped((key) => this.#links.on(key) !== undefined);
  }

  #tickLater(): void {
    this.#timer = this.#options.clock.after(TICK_MS, () => {
      this.#reviewAbsences();
      this.#stubs.tick();
      this.#flushes.review();
      this.#sessions.mergeContested();
      this.#traces.renew();
      this.#tickLater();
    });
  }
}
