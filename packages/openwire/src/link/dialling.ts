import { createHash } from "node:crypto";
import type {
  ActiveMqAttempt,
  ActiveMqLink,
  Destination,
  LinkSite,
  Pipe,
  PipeHandler,
  SessionClaim,
} from "@ferrymq/commands";
import type { Wire } from "../wire/structures.ts";
import { AskingAsClient } from "./asking-as-client.ts";
import { greet, NotActiveMq } from "./greeting.ts";
import type { LinkHost, LinkTerms } from "./host.ts";
import { Link } from "./link.ts";
import type { LinkWire } from "./link-wire.ts";
import { type Login, Moves } from "./moves/moves.ts";
import { LARGEST_PREFETCH, RemoteClient } from "./remote-client.ts";
import { removeSpareCopies } from "./spare-copies.ts";

/** With these, ActiveMQ answers with a list of all its durable subscriptions. */
const NETWORK_PROPERTIES = "syncDurableSubs=true\ndynamicallyIncludedDestinations=[topic://>]\n";

export interface Connector extends Login {
  readonly name: string;
  readonly settings: LinkTerms;
}

/** Runs a link over a pipe to an ActiveMQ. To that broker this one is a client, which needs no setting there. */
export function dialLink(pipe: Pipe, connector: Connector, attempt: ActiveMqAttempt, host: LinkHost): PipeHandler {
  const { wire, greeted } = greet(pipe, host);
  let isFerryMq = false;
  wire.whenClosed((cause) => attempt.onClosed(cause, isFerryMq));
  greeted
    .then((info) => new DialledLink(wire, connector, host).start(info, attempt))
    .catch((error: Error) => {
      isFerryMq = error instanceof NotActiveMq;
      wire.close(error.message);
    });
  return wire;
}

class DialledLink implements ActiveMqLink {
  readonly #connector: Connector;
  readonly #host: LinkHost;
  readonly #remote: RemoteClient;
  #link: Link | undefined;
  /** Set before the link is up. */
  #moves!: Moves;

  constructor(wire: LinkWire, connector: Connector, host: LinkHost) {
    this.#connector = connector;
    this.#host = host;
    // Under the same id, ActiveMQ replaces a connection that it has not yet found to be dead.
    const digest = createHash("sha256").update(connector.name).digest("hex").slice(0, 8);
    this.#remote = new RemoteClient(wire, `ID:${host.federation.brokerId}-${digest}:1`);
  }

  async start(info: Wire<"brokerInfo">, attempt: ActiveMqAttempt): Promise<void> {
    const [host, remote, terms] = [this.#host, this.#remote, this.#connector.settings];
    const { wire } = remote;
    if (wire.isClosed) return;
    const peer = { name: info.brokerName ?? "", id: info.brokerId?.value ?? "" };
    const site = attempt.enter(peer, this);
    wire.whenClosed((cause) => site.leave(cause));
    const list = await this.#logIn();
    const link = await wire.whileOpen(Link.open({ host, site, terms, remote, peer, isDialled: true }));
    this.#link = link;
    await wire.whileOpen(this.#startForwarding(link, site, list));
    site.setUp();
  }

  isWanted(destination: Destination): boolean {
    return this.#link?.isWanted(destination) ?? false;
  }

  moveIn(claim: SessionClaim): Promise<void> {
    return this.#moves.moveIn(claim);
  }

  handBack(clientId: string): ReturnType<ActiveMqLink["handBack"]> {
    return this.#moves.handBack(clientId);
  }

  close(cause: string): void {
    const { wire } = this.#remote;
    // Or ActiveMQ logs a failure.
    wire.send({ kind: "shutdownInfo" });
    wire.close(cause);
  }

  /** Resolves with ActiveMQ's list of durable subscriptions. Releases before 5.14 have none. */
  async #logIn(): Promise<Wire<"brokerSubscriptionInfo"> | undefined> {
    const { brokerId, brokerName } = this.#host.federation;
    const remote = this.#remote;
    let list: Wire<"brokerSubscriptionInfo"> | undefined;
    remote.wire.onCommand = (command) => {
      if (command.kind === "messageDispatch") remote.onDispatch(command);
      else if (command.kind === "brokerSubscriptionInfo") list = command;
    };
    remote.wire.send({
      kind: "brokerInfo",
      brokerId: { kind: "brokerId", value: brokerId },
      brokerName,
      networkConnection: true,
      networkProperties: NETWORK_PROPERTIES,
    });
    await remote.logIn(`FerryMQ_${this.#connector.name}_${brokerId}`, this.#connector.credentials);
    return list;
  }

  async #startForwarding(link: Link, site: LinkSite, list: Wire<"brokerSubscriptionInfo"> | undefined): Promise<void> {
    const [connector, host, remote] = [this.#connector, this.#host, this.#remote];
    const { intake, lists } = link;
    removeSpareCopies(remote, host);
    await link.startSending(list);
    const destination = { kind: "topic", name: link.advisoryTopics } as const;
    const watcher = remote.newConsumer({ destination, prefetch: LARGEST_PREFETCH, dispatchAsync: true }, (advisory) => {
      if (advisory === null) return;
      link.onAdvisory(advisory);
      watcher.acknowledge(advisory);
    });
    await remote.wire.ask(watcher.info);
    const { brokerId } = host.federation;
    const asking = new AskingAsClient({ brokerId, intake, lists, remote, site, terms: connector.settings });
    this.#moves = new Moves({ asking, connector, host, link, site, wire: remote.wire });
    await link.watchDemand(asking);
    await asking.probe();
    link.topics.dropInherited();
  }
}
