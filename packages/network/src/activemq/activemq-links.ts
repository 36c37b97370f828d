import {
  type ActiveMqLink,
  type BacklogKey,
  type Destination,
  type Federation,
  type LinkSite,
  type LinkTraffic,
  type Log,
  NO_REF,
  type Refusal,
  RefusalError,
  type SessionClaim,
} from "@ferrymq/commands";
import type { Job, Scheduler } from "../jobs.ts";
import type { Advertiser } from "../link-state/advertiser.ts";
import { Edge } from "../link-state/edge.ts";
import type { TableEntry } from "../link-state/entry.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { OwnEdges } from "../link-state/own-edges.ts";
import type { TableWriter } from "../link-state/table-writer.ts";
import type { Records } from "../records.ts";
import type { Applicant } from "../settings.ts";
import { NetworkDemand } from "./network-demand.ts";
import { type ActiveMqEdge, rivalryOf } from "./rivals.ts";

type Entry = ActiveMqEdge["entry"];

const SESSION = "session";
/** With a client's id: the ActiveMQ has durable subscriptions of that client. */
const SUBSCRIBER = "subscriber/";

interface Parts {
  readonly advertiser: Advertiser;
  readonly edges: OwnEdges;
  readonly federation: Federation;
  readonly log: Log;
  readonly records: Records;
  readonly scheduler: Scheduler;
  readonly state: NetworkState;
  readonly writer: TableWriter;
}

interface Entrant {
  readonly link: ActiveMqLink;
  /** For the link's session. */
  readonly clientId: string;
  /** If the ActiveMQ has dialled. */
  readonly applicant?: Applicant;
  onUp?(): void;
}

interface Running extends Entrant {
  readonly traffic: LinkSite["traffic"];
  demand?: NetworkDemand;
}

/** This broker's links with ActiveMQs, as far as the network is concerned: their edges, records and demand. */
export class ActiveMqLinks {
  readonly #parts: Parts;
  /** By edge key. */
  readonly #running = new Map<string, Running>();
  readonly #standIns = new Set<string>();
  #lastRefusal = "";

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.edges.onActiveMqGone = (edge) => this.#discard(edge as Entry);
  }

  /** Throws a `RefusalError` if the link would close a loop. */
  enter(entry: Entry, entrant: Entrant): LinkSite {
    const { advertiser, edges, log, records, scheduler, state } = this.#parts;
    const [{ key }, { clientId }] = [entry, entrant];
    if (scheduler.isStopped) throw new RefusalError("unavailable", "The broker is stopping");
    const rivalry = rivalryOf(state, entry);
    if (rivalry !== undefined) throw new RefusalError("in-use", rivalry);
    const earlier = edges.get(key);
    if (this.isRunning(key) && earlier?.activemq?.id !== entry.activemq.id) {
      const message = `Another ActiveMQ named ${entry.activemq.name} has a link "${entry.name}" here, so give each its own brokerName`;
      throw new RefusalError("client-id-in-use", message);
    }
    this.close(key, "The peer connected again");
    const running: Running = { ...entrant, traffic: { sent: 0, confirmed: 0, received: 0 } };
    this.#running.set(key, running);
    edges.set({ ...entry, lastError: edges.get(key)?.lastError });
    const prefix = prefixOf(key);
    records.set(prefix + SESSION, clientId);

    const lists = new Edge(state.ownId, entry);
    const fields = { connector: entry.name, peer: entry.activemq.name };
    return {
      clientId,
      traffic: running.traffic,
      standIns: this.#standIns,
      records: {
        under: (name) => records.under(prefix + name),
        set: (name, value) => records.set(prefix + name, value),
      },
      allows: (destination) => lists.allows(destination),
      isInNetwork: (brokerId) => brokerId === state.ownId || state.table.advertisements.has(brokerId),
      watchDemand: (listener) => {
        const demand = new NetworkDemand(this.#parts.federation, state, listener);
        running.demand = demand;
        return new Promise((resolve) => {
          advertiser.afterPublished(() => this.#parts.writer.read(reportFromTheStart(demand, resolve)));
        });
      },
      demandReported: () => new Promise((resolve) => advertiser.afterPublished(resolve)),
      setHasSubscriptions: (client, has) => records.set(prefix + SUBSCRIBER + client, has ? "1" : undefined),
      setUp: () => {
        edges.setUp(edges.get(key) ?? entry);
        log.info(fields, "A link with an ActiveMQ is up");
        entrant.onUp?.();
      },
      warn: (kind, text) => {
        const current = edges.get(key);
        if (current?.activemq === undefined || current.activemq[kind] === text) return;
        if (text !== undefined) log.warn(fields, text);
        edges.set({ ...current, activemq: { ...current.activemq, [kind]: text } });
      },
      leave: (cause) => {
        const wasUp = edges.get(key)?.up;
        if (running.demand !== undefined) running.demand.isStopped = true;
        this.#running.delete(key);
        // The dialler reports the failures of its own attempts.
        if (wasUp || entry.url === undefined) edges.setDown(key, cause);
        if (wasUp && !scheduler.isStopped) log.warn({ ...fields, cause }, "A link with an ActiveMQ is down");
      },
    };
  }

  all(): { readonly applicant?: Applicant; close(cause: string): void }[] {
    return [...this.#running.values()].map(({ applicant, link }) => ({
      applicant,
      close: (cause) => link.close(cause),
    }));
  }

  isRunning(key: string): boolean {
    return this.#running.has(key);
  }

  trafficOver(key: string): LinkTraffic | undefined {
    return this.#running.get(key)?.traffic;
  }

  isWanted(destination: Destination): boolean {
    return [...this.#running.values()].some(({ link }) => link.isWanted(destination));
  }

  /** Returns false if no ActiveMQ has durable subscriptions of the client. Else calls `done`, later. */
  claim(claim: SessionClaim, done: (refusal: Refusal | undefined) => void): boolean {
    const { log, records, scheduler, state } = this.#parts;
    const entry = state.ownEdges.find(
      ({ key, activemq }) => activemq !== undefined && records.get(prefixOf(key) + SUBSCRIBER + claim.clientId),
    );
    if (entry === undefined) return false;
    const link = entry.up ? this.#running.get(entry.key)?.link : undefined;
    const message = `A client's durable subscriptions are on ActiveMQ ${entry.activemq?.name}, which is out of reach`;
    const refuse = (refusal: Refusal): void => {
      // A client may be told no more than that the broker is unavailable, and may try again and again.
      const isNews = refusal.message !== this.#lastRefusal;
      if (isNews) log.warn({ clientId: claim.clientId }, refusal.message);
      this.#lastRefusal = refusal.message;
      done(refusal);
    };
    if (link === undefined) scheduler.later(() => refuse({ reason: "unavailable", message }));
    else
      link.moveIn(claim).then(
        () => done(undefined),
        (error) => refuse(refusalFor(error)),
      );
    return true;
  }

  async handBack(clientId: string): ReturnType<ActiveMqLink["handBack"]> {
    const usable = this.#parts.state.ownEdges.filter(
      ({ activemq, url, up, settings }) => activemq !== undefined && url !== undefined && up && settings.duplex,
    );
    const link = usable.length === 1 ? this.#running.get(usable[0].key)?.link : undefined;
    if (link !== undefined) return link.handBack(clientId);
    const message = `This takes one duplex link that this broker has dialled to an ActiveMQ, and ${usable.length} are up`;
    throw new RefusalError("not-found", message);
  }

  onEntryChanged(entry: TableEntry): void {
    if (this.#running.size === 0) return;
    for (const { demand } of this.#running.values()) demand?.onEntryChanged(entry);
    if (entry.value.kind === "edge") this.#closeRivals();
  }

  onBacklogChanged(backlog: BacklogKey): void {
    for (const { demand } of this.#running.values()) {
      // The core is in the middle of making or deleting it.
      if (demand !== undefined) this.#parts.scheduler.later(() => demand.onBacklogChanged(backlog));
    }
  }

  onTopologyChanged(): void {
    for (const { demand } of this.#running.values()) if (demand) this.#parts.writer.read(demand.reportAll());
    this.#closeRivals();
  }

  close(key: string, cause: string): void {
    this.#running.get(key)?.link.close(cause);
  }

  closeAll(cause: string): void {
    for (const key of this.#running.keys()) this.close(key, cause);
  }

  /** Drops all that is kept for the ActiveMQ of an edge that is gone. */
  #discard({ key, name, activemq }: Entry): void {
    const { federation, log, records } = this.#parts;
    const prefix = prefixOf(key);
    const clientId = records.get(prefix + SESSION);
    log.warn({ connector: name, peer: activemq.name }, "Forgetting an ActiveMQ, and what was kept for it");
    for (const [rest] of records.under(prefix)) records.set(prefix + rest, undefined);
    const peer = { address: "", port: 0 };
    const connection = federation.connect({ protocol: "link", peer, onEvent: () => {} });
    connection.submit({ kind: "connect", ref: NO_REF, clientId, session: { resume: false, keepForMs: 0 } });
    connection.close();
  }

  /** Two links may have come up before their brokers had heard of each other. */
  #closeRivals(): void {
    const { edges, scheduler, state } = this.#parts;
    if (this.#running.size === 0) return;
    scheduler.later(() => {
      for (const key of this.#running.keys()) {
        const rivalry = rivalryOf(state, edges.get(key) as Entry);
        if (rivalry !== undefined) this.close(key, rivalry);
      }
    });
  }
}

function refusalFor(error: Error): Refusal {
  const reason = error instanceof RefusalError ? error.reason : "unavailable";
  return { reason, message: `A client's durable subscriptions cannot be fetched from ActiveMQ. ${error.message}` };
}

function prefixOf(edgeKey: string): string {
  return `activemq/${JSON.stringify(edgeKey)}/`;
}

function* reportFromTheStart(demand: NetworkDemand, done: () => void): Job {
  yield* demand.reportQueues();
  yield* demand.reportAll();
  done();
}
