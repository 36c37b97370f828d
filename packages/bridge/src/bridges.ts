import { isDeepStrictEqual } from "node:util";
import { Destination, type TraceEvent } from "@ferrymq/commands";
import { Bridge } from "./bridge.ts";
import { type BridgeFinding, describeState, findingsOf } from "./findings.ts";
import { Holdings, localClientIdOf } from "./holdings.ts";
import type { BridgeHost, BridgeSettings, BridgeStatus } from "./host.ts";
import { LocalClient } from "./local-client.ts";
import { outboundRoutesOf } from "./outbound.ts";

interface Tracer {
  readonly pattern: Destination;
  report(event: TraceEvent): void;
}

const NOTHING_RUNS = { url: undefined, lastError: undefined, waiting: 0, sent: 0, received: 0, refused: 0 };

/** The bridges of one term as master. */
export class Bridges {
  readonly #host: BridgeHost;
  readonly #registerId: string;
  readonly #running = new Map<string, Bridge>();
  readonly #removed = new Map<string, { readonly holdings: Holdings; readonly since: number }>();
  readonly #tracers = new Set<Tracer>();
  #lastChange: Promise<void> = Promise.resolve();
  #isStopped = false;

  /** The session with the client id `registerId` lists the bridges, so that a start finds those that were removed. */
  constructor(host: BridgeHost, registerId: string) {
    this.#host = host;
    this.#registerId = registerId;
  }

  /** Resolves once all routes collect. A bridge whose settings are the same is left alone. Never rejects. */
  configure(wanted: readonly BridgeSettings[]): Promise<void> {
    this.#lastChange = this.#lastChange
      .then(() => (this.#isStopped ? undefined : this.#apply(wanted)))
      .catch((error: unknown) => {
        if (!this.#isStopped) this.#host.log.error({ err: error }, "The bridges could not be set up");
      });
    return this.#lastChange;
  }

  /** Takes effect at once. The core, which stops next, stores what is left. */
  stop(): void {
    this.#isStopped = true;
    for (const bridge of this.#running.values()) void bridge.stop();
  }

  list(): BridgeStatus[] {
    const removed = [...this.#removed].map(
      ([name, { holdings, since }]): BridgeStatus => ({
        ...{ ...NOTHING_RUNS, name, state: "removed", since },
        ...{ kept: holdings.kept, sends: true, receives: false },
      }),
    );
    return [...[...this.#running.values()].map(({ status }) => status), ...removed.filter(({ kept }) => kept > 0)];
  }

  why(destination: Destination): BridgeFinding[] {
    return [...this.#running.values()].flatMap((bridge) => findingsOf(bridge, destination, this.#host.clock.now()));
  }

  /** Adds to the core's trace that a message has to wait for a bridge, and that the far side has confirmed it. */
  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    const tracer = { pattern, report };
    this.#tracers.add(tracer);
    const stop = this.#host.federation.trace(pattern, (event) => {
      if (event.stage !== "accepted") return;
      const destination = Destination.parse(event.destination);
      for (const bridge of this.#running.values()) {
        const isCarried = outboundRoutesOf(bridge.settings).some(({ local }) => local.covers(destination));
        if (!isCarried || bridge.isUp) continue;
        report({ ...event, detail: `but the ${describeState(bridge.status, event.at)}` });
      }
    });
    return () => {
      this.#tracers.delete(tracer);
      stop();
    };
  }

  async #apply(wanted: readonly BridgeSettings[]): Promise<void> {
    const register = new LocalClient(this.#host, "the bridges");
    try {
      const known = await register.connect(this.#registerId);
      await register.request({ kind: "changeRecords", records: wanted.map(({ name }) => ({ key: name, value: "1" })) });
      const names = new Set([...known.keys(), ...this.#running.keys(), ...wanted.map(({ name }) => name)]);
      for (const name of names) {
        const settings = wanted.find((each) => each.name === name);
        if (settings !== undefined && isDeepStrictEqual(settings, this.#running.get(name)?.settings)) continue;
        await this.#running.get(name)?.stop();
        this.#running.delete(name);
        this.#removed.delete(name);
        if (this.#isStopped) return;
        if (settings !== undefined) await this.#start(settings);
        else if (!(await this.#retire(name))) register.tell({ kind: "changeRecords", records: [{ key: name }] });
      }
      await register.leave({ endSession: this.#running.size + this.#removed.size === 0 });
    } finally {
      register.close();
    }
  }

  #start(settings: BridgeSettings): Promise<void> {
    const { clock, federation } = this.#host;
    const bridge = new Bridge(settings, this.#host);
    bridge.onConfirmed = ({ message }) => {
      for (const { pattern, report } of this.#tracers) {
        if (!pattern.covers(message.destination)) continue;
        const step = { at: clock.now(), broker: federation.brokerName, stage: "acknowledged" } as const;
        const detail = `by the far side of the bridge ${settings.name}`;
        report({ ...step, messageId: message.id, destination: message.destination.key, detail });
      }
    };
    this.#running.set(settings.name, bridge);
    return bridge.start();
  }

  /** Resolves to whether it still holds messages. */
  async #retire(name: string): Promise<boolean> {
    const local = new LocalClient(this.#host, name);
    try {
      await local.connect(localClientIdOf(name));
      const holdings = await Holdings.take(this.#host, local, name, []);
      if (holdings.kept > 0) this.#removed.set(name, { holdings, since: this.#host.clock.now() });
      await local.leave({ endSession: holdings.kept === 0 });
      return this.#removed.has(name);
    } finally {
      local.close();
    }
  }
}
