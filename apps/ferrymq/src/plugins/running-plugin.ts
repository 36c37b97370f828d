import type { Gateway } from "@ferrymq/commands";
import type { PluginConfig } from "@ferrymq/config";
import { systemClock } from "@ferrymq/transport";
import { StartError } from "../start-error.ts";
import { FailureLog } from "./failure-log.ts";
import { Handle, type PluginHost } from "./handle.ts";
import { checkHooks, importFactory } from "./modules.ts";
import { OwnedConnections } from "./owned-connections.ts";
import type { Plugin } from "./types.ts";

const LOAD_DEADLINE_MS = 30_000;
const STOP_DEADLINE_MS = 5000;
const CONNECTS_TOO_EARLY = "it calls broker.connect() while the broker waits for its hooks. Connect in the start hook";

/** One plugin, or the hooks of `createBroker`, from its loading to its stop. */
export class RunningPlugin {
  /** Undefined for the hooks of `createBroker`. */
  readonly config: PluginConfig | undefined;
  readonly failures: FailureLog;
  readonly handle: Handle;
  hooks: Plugin = {};
  readonly #host: PluginHost;
  readonly #connections = new OwnedConnections();
  readonly #firstStart: Promise<void>;
  #announceStart: () => void = () => {};
  #failLoading: (error: Error) => void = () => {};

  private constructor(host: PluginHost, config: PluginConfig | undefined) {
    this.config = config;
    this.failures = new FailureLog(host.log, config?.module);
    this.handle = new Handle(host, this.failures.log, () => this.#openGateway());
    this.#host = host;
    this.#firstStart = new Promise((resolve) => {
      this.#announceStart = resolve;
    });
  }

  static of(host: PluginHost, hooks: Plugin): RunningPlugin {
    const plugin = new RunningPlugin(host, undefined);
    plugin.hooks = checkHooks(hooks);
    return plugin;
  }

  /** Rejects with a `StartError` that names the plugin. */
  static async load(host: PluginHost, config: PluginConfig): Promise<RunningPlugin> {
    const plugin = new RunningPlugin(host, config);
    try {
      plugin.hooks = checkHooks(await withDeadline(plugin.#makeHooks(config), LOAD_DEADLINE_MS));
      return plugin;
    } catch (cause) {
      const problem = cause instanceof Error ? cause.message : String(cause);
      throw new StartError(`Cannot load the plugin ${config.module}: ${problem}`, { cause });
    }
  }

  /** It is in force, and the broker serves clients. */
  start(): void {
    this.#announceStart();
    void this.failures.contain("start hook", () => this.hooks.start?.(this.handle));
  }

  /** Never rejects. */
  async stop(): Promise<void> {
    await this.failures.contain("stop hook", () => withDeadline(this.hooks.stop?.(), STOP_DEADLINE_MS));
    this.#connections.closeAll();
  }

  async #makeHooks(config: PluginConfig): Promise<unknown> {
    const factory = await importFactory(config);
    return new Promise((resolve, reject) => {
      this.#failLoading = reject;
      Promise.resolve(factory(config.options ?? {}, this.handle)).then(resolve, reject);
    });
  }

  async #openGateway(): Promise<Gateway> {
    if (this.config === undefined) return this.#host.gateway;
    // A plugin that waits for its client before it returns its hooks would wait for ever.
    setImmediate(() => this.#failLoading(new Error(CONNECTS_TOO_EARLY)));
    await this.#firstStart;
    return this.#connections.through(this.#host.gateway);
  }
}

function withDeadline(work: unknown, limitMs: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = systemClock.after(limitMs, () => reject(new Error(`it was not done within ${limitMs / 1000} s`)));
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => timer.cancel());
  });
}
