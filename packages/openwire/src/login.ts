import type { AdapterContext, Client, Credentials, Refusal, Result } from "@ferrymq/commands";
import { BRIDGE_SESSION, Bridge, logBridge, type RemoteBroker } from "./bridge.ts";
import { brokerStateOf, type ClientIdOwner } from "./broker-state.ts";
import { required } from "./names.ts";
import type { OpenWireOptions } from "./options.ts";
import type { Scope } from "./scope.ts";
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
export class Login implements ClientIdOwner {
  readonly connectionId: string | null;
  readonly #clientId: string;
  readonly #scope: Scope;
  readonly #context: AdapterContext;
  readonly #options: OpenWireOptions;
  readonly #request: LoginRequest;
  readonly #clientIdOwners: Map<string, ClientIdOwner>;
  #state: "pending" | "admitted" | "ended" = "pending";
  #leaveCluster: (() => void) | undefined;

  constructor(scope: Scope, context: AdapterContext, options: OpenWireOptions, request: LoginRequest) {
    this.connectionId = required(request.info.connectionId, "connection id").value;
    this.#clientId = request.info.clientId || this.connectionId || "";
    this.#scope = scope;
    this.#context = context;
    this.#options = options;
    this.#request = request;
    this.#clientIdOwners = brokerStateOf(context.gateway).clientIdOwners;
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
    if (this.#clientIdOwners.get(this.#clientId) === this) this.#clientIdOwners.delete(this.#clientId);
  }

  #logIn(credentials: Credentials): void {
    if (this.#state === "ended") return;
    this.#scope.attachCore(this.#context.gateway.open(this.#request.client));
    const ref = this.#scope.expect((refusal) => (refusal ? this.#request.refused(refusal) : this.#connect()));
    this.#scope.submit({ kind: "login", ref, credentials, clientId: this.#clientId || undefined });
  }

  #connect(): void {
    const { remoteBroker, refused } = this.#request;
    // A client that lost its socket may be back before we have noticed, and it replaces only itself.
    const isBack = this.#clientIdOwners.get(this.#clientId)?.connectionId === this.connectionId;
    this.#scope.submit({
      kind: "connect",
      ref: this.#scope.expect((refusal, result) => (refusal ? refused(refusal) : this.#admit(result))),
      clientId: this.#clientId || undefined,
      takeOver: isBack || this.#context.listener.allowLinkStealing,
      session: remoteBroker && BRIDGE_SESSION,
    });
  }

  #admit(connected: Result | undefined): void {
    const { info, remoteBroker, client, admitted } = this.#request;
    this.#state = "admitted";
    this.#clientIdOwners.set(this.#clientId, this);
    if (remoteBroker !== undefined && connected?.kind === "connected") {
      logBridge(this.#context.log, remoteBroker, client.peer);
      admitted(new Bridge(this.#scope, connected.records));
      return;
    }
    if (info.faultTolerant) {
      const { clusterClients } = this.#options;
      this.#leaveCluster = clusterClients?.add((control) => this.#scope.write(control), info.failoverReconnect);
    }
    admitted(undefined);
  }
}
