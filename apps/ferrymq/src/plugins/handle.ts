import { EventEmitter } from "node:events";
import type { Gateway, Log } from "@ferrymq/commands";
import type { Core } from "@ferrymq/core";
import { checkTexts } from "../client/checks.ts";
import { Client, type ConnectOptions } from "../client/client.ts";
import { statsOf } from "./stats.ts";
import type { BrokerEvents, BrokerHandle, BrokerStats } from "./types.ts";

/** What plugins need of the running broker. */
export interface PluginHost {
  readonly log: Log;
  /** Undefined while it serves no clients. */
  readonly core: Core | undefined;
  /** Throws a `RefusalError` while it serves no clients. */
  readonly gateway: Gateway;
  invalidate(who?: { user?: string }): Promise<void>;
}

/** Each plugin has its own, so that its listeners and clients can end with it. */
export class Handle extends EventEmitter<BrokerEvents> implements BrokerHandle {
  readonly log: Log;
  readonly #host: PluginHost;
  readonly #openGateway: () => Promise<Gateway>;

  constructor(host: PluginHost, log: Log, openGateway: () => Promise<Gateway>) {
    super();
    this.log = log;
    this.#host = host;
    this.#openGateway = openGateway;
  }

  // These are bound, so that they can be taken out of the object.

  readonly connect = async (options: ConnectOptions = {}): Promise<Client> =>
    Client.connect(await this.#openGateway(), this.log, options);

  readonly disconnect: BrokerHandle["disconnect"] = async (who) => {
    const { user, clientId } = who ?? {};
    checkTexts({ user, clientId });
    if (user === undefined && clientId === undefined) throw new TypeError("disconnect needs { user } or { clientId }");
    return (await this.#host.core?.operator.disconnect({ user, clientId })) ?? 0;
  };

  readonly invalidate: BrokerHandle["invalidate"] = async (who) => {
    checkTexts({ user: who?.user });
    await this.#host.invalidate({ user: who?.user });
  };

  readonly stats = (): BrokerStats => statsOf(this.#host.core?.statistics());
}
