import {
  type ActiveMqIdentity,
  type ActiveMqLink,
  type Credentials,
  type Destination,
  type LinkSite,
  type PipeHandler,
  type Refusal,
  RefusalError,
} from "@ferrymq/commands";
import { required } from "../names.ts";
import type { BridgeHandOver } from "../options.ts";
import { WireError } from "../wire/bytes.ts";
import type { Structure, Wire, WireMessage } from "../wire/structures.ts";
import { AskingByAdvisories } from "./asking-by-advisories.ts";
import { type BridgeSettings, readBridgeSettings } from "./bridge-settings.ts";
import type { LinkHost } from "./host.ts";
import { Link } from "./link.ts";
import { LinkWire } from "./link-wire.ts";
import { RemoteClient, type RemoteConsumer } from "./remote-client.ts";

const LOGIN_DEADLINE_MS = 30_000;
/** The bridge has no way to say that it has told all, so by then it is taken to have. */
const ADVISORIES_REPLAYED_MS = 10_000;
/** ActiveMQ's bridge acknowledges any other advisory itself. */
const ACKNOWLEDGED_ADVISORIES = ["Consumer", "TempQueue", "TempTopic"];

/** The `networkConnector` of an ActiveMQ. */
export interface AcceptedConnector {
  readonly name: string;
  readonly clientId: string;
  readonly settings: BridgeSettings;
  readonly credentials: Credentials;
}

/** Rejects with a `RefusalError` if the ActiveMQ may not link. Else it gives the function that enters the network. */
export type Admit = (connector: AcceptedConnector) => Promise<(peer: ActiveMqIdentity, link: ActiveMqLink) => LinkSite>;

/** Runs a link over a connection that an ActiveMQ's bridge has opened, from its BrokerInfo on. */
export function acceptLink(handOver: BridgeHandOver, admit: Admit, host: LinkHost): PipeHandler {
  return new AcceptedLink(handOver, admit, host).wire;
}

class AcceptedLink implements ActiveMqLink {
  readonly wire: LinkWire;
  readonly #handOver: BridgeHandOver;
  readonly #admit: Admit;
  readonly #host: LinkHost;
  readonly #remote: RemoteClient;
  #link: Link | undefined;
  #site: LinkSite | undefined;
  #watcher: RemoteConsumer | undefined;
  /** Some releases send it before their login. */
  #earlyList: Wire<"brokerSubscriptionInfo"> | undefined;
  #isWatchingDemand = false;

  constructor(handOver: BridgeHandOver, admit: Admit, host: LinkHost) {
    const wire = new LinkWire(handOver.pipe, host.clock, handOver.decoder);
    this.wire = wire;
    this.#handOver = handOver;
    this.#admit = admit;
    this.#host = host;
    this.#remote = new RemoteClient(wire, `ID:${host.federation.brokerId}-${host.clock.now()}:1`);
    wire.useTerms(handOver.terms);
    wire.onCommand = (command) => this.#beforeLogin(command);
    this.#after(LOGIN_DEADLINE_MS, () => this.#link ?? wire.close("ActiveMQ did not log in"));
  }

  isWanted(destination: Destination): boolean {
    return this.#link?.isWanted(destination) ?? false;
  }

  /** No subscription is ever said to be movable, since this broker has no way to log in to the ActiveMQ. */
  async moveIn(): Promise<void> {}

  async handBack(): Promise<never> {
    throw new RefusalError("invalid-command", "This takes a link that FerryMQ has dialled");
  }

  close(cause: string): void {
    this.wire.close(cause);
  }

  #beforeLogin(command: Structure): void {
    if (command.kind === "brokerSubscriptionInfo" && this.#earlyList === undefined) {
      this.#earlyList = command;
      return;
    }
    if (command.kind !== "connectionInfo") throw new WireError(`A ${command.kind} came before the login`);
    this.wire.setPaused(true);
    this.#logIn(command).catch((error: Error) => {
      if (error instanceof RefusalError)
        this.wire.send({ kind: "connectionError", exception: this.wire.exceptionFor(error) });
      this.wire.close(error.message);
    });
  }

  async #logIn({ clientId, userName, password }: Wire<"connectionInfo">): Promise<void> {
    const [host, remote, { wire }] = [this.#host, this.#remote, this];
    const { info, maxFrameBytes } = this.#handOver;
    const { name, settings, isStatic } = readBridgeSettings(info);
    const credentials = { userName: userName || undefined, password: password ?? undefined };
    const enter = await this.#admit({ name, clientId: required(clientId, "client id"), settings, credentials });
    if (wire.isClosed) return;
    const peer = { name: info.brokerName ?? "", id: info.brokerId?.value ?? "" };
    const site = enter(peer, this);
    this.#site = site;
    wire.whenClosed((cause) => site.leave(cause));
    const link = await wire.whileOpen(Link.open({ host, site, terms: settings, remote, peer, isDialled: false }));
    await wire.whileOpen(link.startSending());
    this.#link = link;
    if (settings.duplex && !isStatic) this.#watchAdvisories(link);
    if (this.#earlyList !== undefined) this.#onCommand(link, this.#earlyList);
    // A static bridge never asks what is wanted here.
    if (isStatic) this.#watchDemand(link, undefined);
    this.#after(ADVISORIES_REPLAYED_MS, () => link.topics.dropInherited());
    wire.decoder.trust(maxFrameBytes);
    wire.onCommand = (command) => this.#onCommand(link, command);
    wire.setPaused(false);
  }

  #watchAdvisories(link: Link): void {
    const destination = { kind: "topic", name: link.advisoryTopics } as const;
    this.#watcher = this.#remote.newConsumer({ destination, dispatchAsync: true }, () => {});
    this.wire.send(this.#watcher.info);
  }

  #watchDemand(link: Link, listener: Wire<"consumerId"> | undefined): void {
    const { wire } = this;
    if (this.#isWatchingDemand) return;
    this.#isWatchingDemand = true;
    const asking = listener && new AskingByAdvisories(this.#remote, listener, this.#host.federation.brokerId);
    wire
      .whileOpen(link.watchDemand(asking))
      .then(() => this.#site?.setUp())
      .catch((error: Error) => wire.close(error.message));
  }

  #onCommand(link: Link, command: Structure): void {
    if ("messageId" in command && "content" in command) {
      this.#onMessage(link, command);
      return;
    }
    if (command.kind === "consumerInfo") this.#watchDemand(link, required(command.consumerId, "consumer id"));
    if (command.kind === "brokerSubscriptionInfo" && this.#watcher !== undefined) {
      // It lists only those that the connector includes by name, so it says nothing about the others.
      for (const [clientId, subscriptions] of link.advisories.durableIn(command)) {
        for (const subscription of subscriptions) link.subscriptions.add(clientId, subscription);
      }
    }
    if ("responseRequired" in command) this.#answer(command, undefined);
  }

  #onMessage(link: Link, message: WireMessage): void {
    const { commandId, responseRequired } = message;
    const advisory = message.dataStructure === null ? undefined : advisoryKindOf(message);
    if (advisory !== undefined && this.#watcher !== undefined) {
      link.onAdvisory(message);
      if (ACKNOWLEDGED_ADVISORIES.includes(advisory)) this.#watcher.acknowledge(message);
    }
    link.intake.take(message, (refusal) => this.#answer({ commandId, responseRequired }, refusal));
  }

  #answer(request: { commandId: number; responseRequired: boolean }, refusal: Refusal | undefined): void {
    const correlationId = request.commandId;
    if (refusal !== undefined) this.#site?.warn("refusal", `A message from ActiveMQ was refused: ${refusal.message}`);
    if (!request.responseRequired) return;
    if (refusal === undefined) this.wire.send({ kind: "response", correlationId });
    else this.wire.send({ kind: "exceptionResponse", correlationId, exception: this.wire.exceptionFor(refusal) });
  }

  #after(delayMs: number, action: () => void): void {
    const timer = this.#host.clock.after(delayMs, action);
    this.wire.whenClosed(() => timer.cancel());
  }
}

/** Such as `Consumer`, if the message is an advisory. */
function advisoryKindOf(message: WireMessage): string | undefined {
  return /^ActiveMQ\.Advisory\.(\w+)/.exec(message.destination?.name ?? "")?.[1];
}
