import type { AdapterContext, Client, Refusal } from "@ferrymq/commands";
import { brokerStateOf, type ClientIdOwner } from "./broker-state.ts";
import { required } from "./names.ts";
import type { OpenWireOptions } from "./options.ts";
import type { Scope } from "./scope.ts";
import type { Wire } from "./wire/structures.ts";

export interface LoginRequest {
  readonly info: Wire<"connectionInfo">;
  readonly client: Client;
  admitted(): void;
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
    const { info, client, refused } = this.#request;
    const credentials = { userName: info.userName || undefined, password: info.password ?? undefined };
    this.#scope.attachCore(this.#context.gateway.open(client));
    const ref = this.#scope.expect((refusal) => (refusal ? refused(refusal) : this.#connect()));
    this.#scope.submit({ kind: "login", ref, credentials, clientId: this.#clientId || undefined });
  }

  end(): void {
    this.#state = "ended";
    this.#leaveCluster?.();
    if (this.#clientIdOwners.get(this.#clientId) === this) this.#clientIdOwners.delete(this.#clientId);
  }

  #connect(): void {
    const { refused } = this.#request;
    // A client that lost its socket may be back before we have noticed, and it replaces only itself.
    const isBack = this.#clientIdOwners.get(this.#clientId)?.connectionId === this.connectionId;
    this.#scope.submit({
      kind: "connect",
      ref: this.#scope.expect((refusal) => (refusal ? refused(refusal) : this.#admit())),
      clientId: this.#clientId || undefined,
      takeOver: isBack || this.#context.listener.allowLinkStealing,
    });
  }

  #admit(): void {
    const { info, admitted } = this.#request;
    this.#state = "admitted";
    this.#clientIdOwners.set(this.#clientId, this);
    if (info.faultTolerant) {
      const { clusterClients } = this.#options;
      this.#leaveCluster = clusterClients?.add((control) => this.#scope.write(control), info.failoverReconnect);
    }
    admitted();
  }
}
