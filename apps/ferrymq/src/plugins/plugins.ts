import { isDeepStrictEqual } from "node:util";
import type { Observer, Screen } from "@ferrymq/commands";
import type { PluginConfig } from "@ferrymq/config";
import type { SecurityHooks } from "../security.ts";
import { StartError } from "../start-error.ts";
import { Events } from "./events.ts";
import type { PluginHost } from "./handle.ts";
import { RunningPlugin } from "./running-plugin.ts";
import { screenOf } from "./screen.ts";
import { securityHooksOf } from "./security-hooks.ts";
import type { BrokerHandle, Plugin } from "./types.ts";

/** The hooks of all plugins, joined. */
export interface Hooks extends SecurityHooks {
  readonly forCore: {
    readonly screen: Screen | undefined;
    /** Whether there is any code that could read `message.user`. */
    readonly stampsSender: boolean;
    readonly observer: Observer;
  };
}

/** Puts a configuration in force. If it throws, it has changed nothing. */
type Apply = (hooks: Hooks) => void;

/** A broker's plugins, from one configuration to the next. An embedding program's own hooks come first, and stay. */
export class Plugins {
  readonly #host: PluginHost;
  readonly #own: RunningPlugin[];
  readonly #events = new Events(() => this.#inForce);
  #inForce: readonly RunningPlugin[];
  /** The last change that is still under way. It never rejects. */
  #change: Promise<void> | undefined;
  #isStopped = false;

  constructor(host: PluginHost, ownHooks: Plugin | undefined) {
    this.#host = host;
    this.#own = ownHooks === undefined ? [] : [RunningPlugin.of(host, ownHooks)];
    this.#inForce = this.#own;
  }

  /** For the program that gave its own hooks. */
  get ownHandle(): BrokerHandle {
    return this.#own[0].handle;
  }

  /**
   * Loads the plugins that are new or changed, applies the configuration, and stops those that it no longer has.
   * If any of that fails, nothing has changed. With the same plugins as before it is all done at once, and throws.
   */
  switchTo(configs: readonly PluginConfig[], apply: Apply): Promise<void> {
    const current = this.#inForce.flatMap(({ config }) => config ?? []);
    if (this.#change === undefined && isDeepStrictEqual(configs, current)) {
      apply(this.#hooksOf(this.#inForce));
      return Promise.resolve();
    }
    const done = Promise.resolve(this.#change).then(() => this.#replace(configs, apply));
    const onEnd = (): void => {
      if (this.#change === change) this.#change = undefined;
    };
    const change = done.then(onEnd, onEnd);
    this.#change = change;
    return done;
  }

  /** The broker has begun to serve clients. */
  start(): void {
    for (const plugin of this.#inForce) plugin.start();
  }

  /** Call once the core has stopped, so that plugins hear of the last disconnects. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#change;
    this.#events.flush();
    await stopAll(this.#inForce);
  }

  async #replace(configs: readonly PluginConfig[], apply: Apply): Promise<void> {
    const unwanted = new Set(this.#inForce.slice(this.#own.length));
    const next = [...this.#own];
    const loaded: RunningPlugin[] = [];
    try {
      for (const config of configs) {
        const kept = [...unwanted].find((plugin) => isDeepStrictEqual(plugin.config, config));
        const plugin = kept ?? (await RunningPlugin.load(this.#host, config));
        if (!unwanted.delete(plugin)) loaded.push(plugin);
        next.push(plugin);
      }
      if (this.#isStopped) throw new StartError("The broker is stopping");
      this.#events.flush();
      apply(this.#hooksOf(next));
    } catch (error) {
      await stopAll(loaded);
      throw error;
    }
    this.#inForce = next;
    const servingCore = this.#host.core;
    // The old ones go first, since the new may want their client ids.
    await stopAll([...unwanted]);
    // A core that has begun to serve meanwhile has started them itself.
    if (servingCore === undefined || servingCore !== this.#host.core) return;
    for (const plugin of loaded) plugin.start();
  }

  #hooksOf(plugins: readonly RunningPlugin[]): Hooks {
    const forCore = { screen: screenOf(plugins), stampsSender: plugins.length > 0, observer: this.#events };
    return { ...securityHooksOf(plugins), forCore };
  }
}

async function stopAll(plugins: readonly RunningPlugin[]): Promise<void> {
  await Promise.all(plugins.map((plugin) => plugin.stop()));
}
