import type { Log } from "@ferrymq/commands";
import { type Config, type ConfigInput, configFromObject } from "@ferrymq/config";
import { Client, type ConnectOptions } from "./client/client.ts";
import { Logs } from "./logs.ts";
import { RunningBroker } from "./running-broker.ts";
import type { SecurityHooks } from "./security.ts";

/** Every key of the YAML configuration, and what only a program can give. */
export interface BrokerOptions extends ConfigInput, SecurityHooks {
  /** Gets the broker's log, as a pino logger would. */
  readonly logger?: Log;
}

/** A broker that runs in this process. */
export interface Broker {
  /** By listener name; a port that was given as 0 is the real one here. */
  readonly ports: Readonly<Record<string, number>>;
  /** By listener name, such as `mqtt://127.0.0.1:1883`. */
  readonly urls: Readonly<Record<string, string>>;
  /** Resolves once it has stopped. Rejects if a fault stopped it, such as a disk that failed a write. */
  readonly stopped: Promise<void>;
  /** A client that needs no socket. Logins and permissions apply to it as to any other. */
  connect(options?: ConnectOptions): Promise<Client>;
  /** Replaces the configuration, but for the name, listeners and the store. If this throws, nothing has changed. */
  reconfigure(options: ConfigInput): void;
  /** Closes every connection, port and file. May be called twice. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Starts a broker. Unlike `ferrymq start`, it opens no port and writes no log unless it is told to. */
export async function createBroker(options: BrokerOptions = {}): Promise<Broker> {
  const config = toConfig(options);
  const logs = new Logs(config.log, options.logger);
  const running = await RunningBroker.start(config, logs, options).catch(async (error) => {
    await logs.close();
    throw error;
  });

  // Left unhandled on purpose: a program that does not watch for a broker's failure should not carry on without it.
  const stopped = running.stopped.then(async (failure) => {
    await logs.close();
    if (failure !== undefined) throw failure;
  });
  const stop = (): Promise<void> => {
    void running.stop();
    return stopped;
  };
  return {
    ports: Object.fromEntries(running.ports.map(({ name, listener }) => [name, listener.port])),
    urls: Object.fromEntries(running.ports.map(({ name, url }) => [name, url])),
    stopped,
    connect: async (connectOptions = {}) => Client.connect(running.gateway, running.log, connectOptions),
    reconfigure: (newOptions) => running.reconfigure(toConfig(newOptions)),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

function toConfig({ logger, authenticate, authorize, ...input }: BrokerOptions): Config {
  const { transportConnectors = [] } = input;
  const log = { ...input.log, level: input.log?.level ?? "silent" };
  return configFromObject({ ...input, transportConnectors, log });
}
