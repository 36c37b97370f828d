import type { BacklogKey, Federation, LinkConsumerHandle } from "@ferrymq/commands";
import type { BrokerLink } from "../link/broker-link.ts";
import type { OpenLinks } from "../link/open-links.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import { BacklogRoutes } from "./backlog-routes.ts";

/** As in ActiveMQ, under `decreaseNetworkConsumerPriority`; each further link takes one more off. */
const NEAREST_REMOTE_PRIORITY = -5;
/** Without conduit subscriptions each remote consumer has a turn of its own, up to this many for one link. */
const MAX_CONSUMERS_PER_LINK = 256;

/** One link's consumers of one backlog. */
interface ConsumerSet {
  readonly priority: number;
  readonly consumers: LinkConsumerHandle[];
}

interface ForwardedBacklog {
  routes: BacklogRoutes;
  readonly byLink: Map<BrokerLink, ConsumerSet>;
}

/** Keeps consumers on this broker's backlogs on behalf of its links, for as long as other brokers want their messages. */
export class LinkConsumers {
  readonly #federation: Federation;
  readonly #state: NetworkState;
  readonly #links: OpenLinks;
  readonly #forwarded = new Map<BacklogKey, ForwardedBacklog>();

  constructor(federation: Federation, state: NetworkState, links: OpenLinks) {
    this.#federation = federation;
    this.#state = state;
    this.#links = links;
  }

  onRoomChanged(backlog: BacklogKey, link: BrokerLink): void {
    const consumers = this.#forwarded.get(backlog)?.byLink.get(link)?.consumers ?? [];
    for (const consumer of consumers) consumer.setPaused(link.fullBacklogs.has(backlog));
  }

  /** The backlog has gone, or is a new one of the same name. */
  drop(backlog: BacklogKey): void {
    const forwarded = this.#forwarded.get(backlog);
    this.#forwarded.delete(backlog);
    for (const { consumers } of forwarded?.byLink.values() ?? []) for (const consumer of consumers) consumer.close();
  }

  /** Demand or topology has changed. */
  refresh(backlog: BacklogKey): void {
    const routes = this.#federation.hasBacklog(backlog) ? new BacklogRoutes(this.#state, backlog) : undefined;
    if (!routes?.isWantedElsewhere) {
      this.drop(backlog);
      return;
    }
    const forwarded: ForwardedBacklog = this.#forwarded.get(backlog) ?? { routes, byLink: new Map() };
    const earlierRoutes = forwarded.routes;
    forwarded.routes = routes;
    this.#forwarded.set(backlog, forwarded);
    for (const link of forwarded.byLink.keys()) if (link.state === "closed") forwarded.byLink.delete(link);
    // Any link may be the way on, or the way back, for a message that came from elsewhere.
    for (const link of this.#links.all()) {
      if (link.state !== "ready") continue;
      if (routes.differsFrom(earlierRoutes, link.edge)) {
        for (const consumer of forwarded.byLink.get(link)?.consumers ?? []) consumer.reconsider();
      }
      adjustConsumers(backlog, forwarded, link);
    }
  }
}

function adjustConsumers(backlog: BacklogKey, forwarded: ForwardedBacklog, link: BrokerLink): void {
  const { count, priority } = consumersNeeded(forwarded.routes, link);
  const earlier = forwarded.byLink.get(link);
  const set = earlier?.priority === priority ? earlier : { priority, consumers: [] };
  forwarded.byLink.set(link, set);
  for (const consumer of earlier?.consumers.splice(set === earlier ? count : 0) ?? []) consumer.close();
  while (set.consumers.length < count) {
    const consumer = link.sender.consume({
      backlog,
      priority,
      prefetch: Math.max(link.edge.settings.prefetchSize, 1),
      paused: link.fullBacklogs.has(backlog),
      wants: (message, failures) => forwarded.routes.goesBy(link.edge, message, failures),
    });
    set.consumers.push(consumer);
  }
}

function consumersNeeded({ homePlan }: BacklogRoutes, { edge }: BrokerLink): { count: number; priority: number } {
  const { conduitSubscriptions, decreaseNetworkConsumerPriority } = edge.settings;
  const option = homePlan[0].find((candidate) => candidate.edge?.key === edge.key);
  const recipients = option?.recipients ?? [];
  const remoteCount = recipients.reduce((sum, { count }) => sum + count, 0);
  const highestPriority = recipients.reduce((highest, { priority }) => Math.max(highest, priority), 0);
  return {
    count: conduitSubscriptions ? 1 : Math.min(Math.max(remoteCount, 1), MAX_CONSUMERS_PER_LINK),
    priority: decreaseNetworkConsumerPriority
      ? NEAREST_REMOTE_PRIORITY - ((option?.distance ?? 1) - 1)
      : highestPriority,
  };
}
