import type { AdapterContext, Client, Credentials, Refusal, Result } from "@ferrymq/commands";
import { BRIDGE_SESSION, Bridge, logBridge, type RemoteBroker } from "./bridge.ts";
import { brokerStateOf, type Holder } from "./broker-state.ts";
import type { Exchange } from "./exchange.ts";
import { required } from "./names.ts";
import type { OpenWireOptions } from "./options.ts";
import type { Wire } from "./wire/structures.ts";

export interface LoginRequest {
  readonly info: Wire<"connectionInfo">;
  /** Set if the client is an ActiveMQ's network connector. */
  readonly remoteBroker: RemoteBroker | undefined;
  readonly client: Client;
  admitted(bridge: Bridge | undefined): void;
  refused(refusal: Refusal): void;
}

/** Takes a ConnectionInfo through the core's login, and holds its client id and its place in a cluster until `end`. */
export class Login implements Holder {
  readonly connectionId: string | null;
  readonly #clientId: string;
  readonly #exchange: Exchange;
  readonly #context: AdapterContext;
  readonly #options: OpenWireOptions;
  readonly #request: LoginRequest;
  readonly #holders: Map<string, Holder>;
  #state: "pending" | "admitted" | "ended" = "pending";
  #leaveCluster: (() => void) | undefined;

  constructor(exchange: Exchange, context: AdapterContext, options: OpenWireOptions, request: LoginRequest) {
    this.connectionId = required(request.info.connectionId, "connection id").value;
    this.#clientId = request.info.clientId || this.connectionId || "";
    this.#exchange = exchange;
    this.#context = context;
    this.#options = options;
    this.#request = request;
    this.#holders = brokerStateOf(context.gateway).holders;
  }

  get isAdmitted(): boolean {
    return this.#state === "admitted";
  }

  start(): void {
    const { info, remoteBroker, client, refused } = this.#request;
    const credentials = { userName: info.userName || undefined, password: info.password ?? undefined };
    if (remoteBroker === undefined) this.#logIn(credentials);
    else this.#options.admitBridge?.(credentials, client.peer).then(() => this.#logIn(credentials), refused);
  }

  end(): void {
    this.#state = "ended";
    this.#leaveCluster?.();
    if (this.#holders.get(this.#clientId) === this) this.#holders.delete(this.#clientId);
  }

  #logIn(credentials: Credentials): void {
    if (this.#state === "ended") return;
    this.#exchange.attachCore(this.#context.gateway.open(this.#request.client));
    const ref = this.#exchange.expect((refusal) => (refusal ? this.#request.refused(refusal) : this.#connect()));
    this.#exchange.submit({ kind: "login", ref, credentials });
  }

  #connect(): void {
    const { remoteBroker, refused } = this.#request;
    // A client that lost its socket may be back before we have noticed, and it replaces only itself.
    const isBack = this.#holders.get(this.#clientId)?.connectionId === this.connectionId;
    this.#exchange.submit({
      kind: "connect",
      ref: this.#exchange.expect((refusal, result) => (refusal ? refused(refusal) : this.#admit(result))),
      clientId: this.#clientId || undefined,
      takeOver: isBack || this.#context.listener.allowLinkStealing,
      session: remoteBroker && BRIDGE_SESSION,
    });
  }

  #admit(connected: Result | undefined): void {
    const { info, remoteBroker, client, admitted } = this.#request;
    this.#state = "admitted";
    this.#holders.set(this.#clientId, this);
    if (remoteBroker !== undefined && connected?.kind === "connected") {
      logBridge(this.#context.log, remoteBroker, client.peer);
      admitted(new Bridge(this.#exchange, connected.records));
      return;
    }
    if (info.faultTolerant) {
      const { clusterClients } = this.#options;
      this.#leaveCluster = clusterClients?.add((control) => this.#exchange.write(control), info.failoverReconnect);
    }
    admitted(undefined);
  }
}
