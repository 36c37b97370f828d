import { setImmediate as nextTurn } from "node:timers/promises";
import type { BridgeSettings, Bridges } from "@ferrymq/bridge";
import { Destination, type Log } from "@ferrymq/commands";
import type { Config } from "@ferrymq/config";
import type { Core } from "@ferrymq/core";
import { checkDialTls, systemClock } from "@ferrymq/transport";
import { readCertificates } from "./listeners.ts";
import { StartError } from "./start-error.ts";
import { VERSION } from "./version.ts";

/** The client id of the session that lists the bridges. It is stored, and exists only while there are any. */
const REGISTER_ID = "bridge:";
const SUBSCRIPTIONS_IN_TURN = 1000;

/** Reads the certificates that the bridges need, and throws a `StartError` if one cannot be used. */
export function bridgeSettings({ bridges }: Config): BridgeSettings[] {
  return bridges.map((bridge) => {
    if (!bridge.isSecure) return { ...bridge, tls: undefined };
    try {
      const tls = { ...readCertificates(bridge.sslContext), verifyHostName: bridge.verifyHostName };
      checkDialTls(tls);
      return { ...bridge, tls };
    } catch (error) {
      throw new StartError(`Cannot use the bridge "${bridge.name}": ${(error as Error).message}`, { cause: error });
    }
  });
}

/** Runs the bridges of one term. Their code is loaded only if there are any, or the store has what one has left. */
export class Bridging {
  bridges: Bridges | undefined;
  readonly #core: Core;
  readonly #log: Log;
  #loading: Promise<Bridges> | undefined;
  #isStopped = false;

  constructor(core: Core, log: Log) {
    this.#core = core;
    this.#log = log;
  }

  /** Resolves once their routes collect. */
  async configure(settings: readonly BridgeSettings[]): Promise<void> {
    if (settings.length > 0 || this.#core.federation.ownsClient(REGISTER_ID)) this.#loading ??= this.#load();
    const bridges = await this.#loading;
    if (!this.#isStopped) await bridges?.configure(settings);
  }

  stop(): void {
    this.#isStopped = true;
    this.bridges?.stop();
  }

  async #load(): Promise<Bridges> {
    const { Bridges } = await import("@ferrymq/bridge");
    const host = {
      federation: this.#core.federation,
      clock: systemClock,
      log: this.#log,
      productVersion: VERSION,
      countInQueues: (pattern: Destination) => this.#countInQueues(pattern),
      counterOf: (clientId: string, name: string) => this.#counterOf(clientId, name),
    };
    this.bridges = new Bridges(host, REGISTER_ID);
    return this.bridges;
  }

  #countInQueues(pattern: Destination): number {
    const { operator } = this.#core;
    if (!pattern.isPattern) return countIn(operator.queue(pattern));
    let count = 0;
    for (const queue of operator.queues()) {
      if (countIn(queue) > 0 && pattern.covers(Destination.parse(queue.destination))) count += countIn(queue);
    }
    return count;
  }

  async #counterOf(clientId: string, name: string): Promise<() => number> {
    const { operator } = this.#core;
    let seen = 0;
    for (const { id, ...each } of operator.subscriptions()) {
      if (each.clientId === clientId && each.name === name) return () => countIn(operator.subscription(id));
      if (++seen % SUBSCRIPTIONS_IN_TURN === 0) await nextTurn();
    }
    throw new Error(`The subscription ${name} has been deleted`);
  }
}

function countIn(backlog: { readonly waiting: number; readonly inFlight: number } | undefined): number {
  return backlog === undefined ? 0 : backlog.waiting + backlog.inFlight;
}
