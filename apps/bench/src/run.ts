import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Broker, type Launch, PORT_NAMES, type Ports } from "./brokers/broker.ts";
import { Child, type Command } from "./child.ts";
import type { Figures } from "./figures.ts";
import type { Mode } from "./modes/mode.ts";
import { PortClaims } from "./port-claims.ts";
import type { Scenario } from "./scenarios/scenario.ts";
import type { Client, Wire } from "./wires/wire.ts";

const POLL_MS = 5;
const STUCK_AFTER_MS = 20_000;

export interface Settings {
  readonly warmUpSeconds: number;
  readonly roundSeconds: number;
  readonly rounds: number;
  /** Multiplies the counts of connections, subscriptions and waiting messages. */
  readonly scale: number;
  /** The longest that one scenario may take on one broker. */
  readonly timeoutSeconds: number;
  readonly dataDirectory: string;
  readonly cpuProfileDirectory: string | undefined;
}

async function newPorts(claims: PortClaims): Promise<Ports> {
  const numbers = await Promise.all(PORT_NAMES.map(() => claims.claim()));
  return Object.fromEntries(PORT_NAMES.map((name, index) => [name, numbers[index]])) as Ports;
}

/** One scenario on one freshly started broker. Whatever it opens is closed at its end. */
export class Run {
  readonly broker: Broker;
  readonly settings: Settings;
  readonly portClaims: PortClaims;
  /** How long the broker's latest start took. */
  startSeconds = 0;
  readonly #abort = new AbortController();
  readonly #cleanUps: (() => unknown)[] = [];
  readonly #helpers: Child[] = [];
  #launch: Launch;
  #child: Child | undefined;
  #standby: { child: Child; launch: Launch } | undefined;
  #clientCount = 0;

  private constructor(broker: Broker, settings: Settings, portClaims: PortClaims, launch: Launch) {
    this.broker = broker;
    this.settings = settings;
    this.portClaims = portClaims;
    this.#launch = launch;
  }

  static async perform(scenario: Scenario, broker: Broker, settings: Settings): Promise<Figures> {
    const { dataDirectory, cpuProfileDirectory, timeoutSeconds } = settings;
    fs.mkdirSync(dataDirectory, { recursive: true });
    const portClaims = new PortClaims();
    const run = new Run(broker, settings, portClaims, {
      directory: fs.mkdtempSync(path.join(dataDirectory, `${broker.name}-`)),
      ports: await newPorts(portClaims),
      noDelay: scenario.noDelay ?? false,
      measuresLoopDelay: scenario.measuresLoopDelay ?? false,
      cpuProfileFile: cpuProfileDirectory && path.resolve(cpuProfileDirectory, `${scenario.name}.cpuprofile`),
    });
    const removeData = (): void => fs.rmSync(run.directory, { recursive: true, force: true, maxRetries: 3 });
    process.on("exit", removeData);
    const timeout = setTimeout(() => run.#fail(new Error(`Not done in ${timeoutSeconds} s`)), timeoutSeconds * 1000);
    const { signal } = run.#abort;
    const failure = once(signal, "abort").then(() => Promise.reject(signal.reason));
    try {
      const starting = scenario.mode === undefined ? run.#start() : run.#startGroup(scenario.mode);
      return await Promise.race([failure, starting.then(() => scenario.perform(run))]);
    } catch (error) {
      throw signal.reason ?? error;
    } finally {
      clearTimeout(timeout);
      run.#fail(new Error("The run is over"));
      for (const cleanUp of run.#cleanUps) await cleanUp();
      await run.#standby?.child.stop("SIGKILL");
      await run.#stop(run.#stopSignal);
      for (const helper of run.#helpers) await helper.stop("SIGTERM");
      portClaims.release();
      process.off("exit", removeData);
      removeData();
    }
  }

  get ports(): Ports {
    return this.#launch.ports;
  }

  get directory(): string {
    return this.#launch.directory;
  }

  get pid(): number {
    return this.#child?.pid ?? Number.NaN;
  }

  scaled(count: number): number {
    return Math.max(1, Math.round(count * this.settings.scale));
  }

  atEnd(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  async connect<Kind extends Client>(wire: Wire<Kind>, { durable = false, readBytes = 4096 } = {}): Promise<Kind> {
    this.#abort.signal.throwIfAborted();
    const clientId = `bench-${this.#clientCount++}`;
    const onFailure = (error: Error): void => this.#fail(error);
    const client = await wire({ ports: this.ports, clientId, durable, readBytes, onFailure });
    this.atEnd(() => client.connection.close());
    return client;
  }

  sleep(durationMs: number): Promise<void> {
    return sleep(durationMs, undefined, { signal: this.#abort.signal });
  }

  /** Fails if `progress` stands still for long, as it does when a broker has lost a message. */
  async waitUntil(isDone: () => boolean, progress: () => number): Promise<void> {
    let last = { progress: progress(), at: performance.now() };
    while (!isDone()) {
      await this.sleep(POLL_MS);
      if (progress() !== last.progress) last = { progress: progress(), at: performance.now() };
      if (performance.now() - last.at > STUCK_AFTER_MS) throw new Error("Messages were sent that never arrived");
    }
  }

  /** Starts a second broker of the same kind, which forwards its queues to this run's. */
  async startForwarder(): Promise<Ports> {
    const directory = fs.mkdtempSync(path.join(this.directory, "forwarder-"));
    const ports = await newPorts(this.portClaims);
    const cpuProfileFile = this.#launch.cpuProfileFile?.replace(/\.cpuprofile$/, "-forwarder$&");
    const launch = { ...this.#launch, directory, ports, cpuProfileFile, forwardsTo: this.ports.openwire };
    const child = new Child(this.broker.prepare(launch), directory);
    this.atEnd(() => child.stop(this.#stopSignal));
    child.ended.then((error) => this.#fail(error));
    await child.waitFor(this.broker.ready);
    return ports;
  }

  async killAndRestart(): Promise<void> {
    await this.#stop("SIGKILL");
    await this.#start();
  }

  /** Resolves once the standby serves. From then on it is this run's broker. */
  async killAndFailOver(): Promise<void> {
    if (this.#standby === undefined) throw new Error("There is no standby");
    const { child, launch } = this.#standby;
    await Promise.all([child.waitFor(this.broker.ready), this.#stop("SIGKILL")]);
    this.#standby = undefined;
    this.#child = child;
    this.#launch = launch;
  }

  /** A server that the broker depends on. It is stopped after the broker. */
  async startHelper(command: Command, ready: RegExp): Promise<void> {
    this.#abort.signal.throwIfAborted();
    const helper = new Child(command, this.directory);
    this.#helpers.push(helper);
    helper.ended.then((error) => this.#fail(error));
    await helper.waitFor(ready);
  }

  /** The longest that FerryMQ's event loop was held up since the last call. */
  async longestLoopDelayMs(): Promise<number> {
    const child = this.#child?.process;
    if (child === undefined) return Number.NaN;
    child.send("report");
    const [delayMs] = await once(child, "message");
    return delayMs;
  }

  async #startGroup(mode: Mode): Promise<void> {
    const { master, standby } = await mode.setUp(this);
    this.#launch = { ...this.#launch, member: master };
    await this.#start();
    const ports = await newPorts(this.portClaims);
    const launch = { ...this.#launch, member: standby, ports, cpuProfileFile: undefined };
    this.#abort.signal.throwIfAborted();
    const child = new Child(this.broker.prepare(launch), this.directory);
    this.#standby = { child, launch };
    child.ended.then((error) => this.#fail(error));
    await child.waitFor(mode.standbyReady);
  }

  /** A CPU profile is only written on a clean exit. */
  get #stopSignal(): NodeJS.Signals {
    return this.broker.name === "ferrymq" ? "SIGTERM" : "SIGKILL";
  }

  async #start(): Promise<void> {
    this.#abort.signal.throwIfAborted();
    const startedAt = performance.now();
    const child = new Child(this.broker.prepare(this.#launch), this.directory);
    this.#child = child;
    child.ended.then((error) => this.#child === child && this.#fail(error));
    await child.waitFor(this.broker.ready);
    this.startSeconds = (performance.now() - startedAt) / 1000;
  }

  async #stop(signal: NodeJS.Signals): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    await child?.stop(signal);
  }

  /** The first failure is the one that is reported. */
  #fail(error: Error): void {
    this.#abort.abort(error);
  }
}
