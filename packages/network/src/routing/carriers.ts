import type { BacklogKey, LinkConsumerHandle } from "@ferrymq/commands";
import type { Link } from "../link/link.ts";
import type { Node } from "../node.ts";
import { ChannelRoutes } from "./channel-routes.ts";

/** As in ActiveMQ, under `decreaseNetworkConsumerPriority`; each further link takes one more off. */
const NEAREST_REMOTE_PRIORITY = -5;
/** Without conduit subscriptions each remote consumer has a turn of its own, up to this many for one link. */
const MAX_CARRIERS_PER_LINK = 256;

interface Team {
  readonly priority: number;
  readonly carriers: LinkConsumerHandle[];
}

interface Carried {
  routes: ChannelRoutes;
  readonly teams: Map<Link, Team>;
}

/** Keeps consumers on this broker's backlogs on behalf of its links, for as long as other brokers want their messages. */
export class Carriers {
  readonly #node: Node;
  readonly #carried = new Map<BacklogKey, Carried>();

  constructor(node: Node) {
    this.#node = node;
  }

  setPaused(channel: BacklogKey, link: Link, paused: boolean): void {
    for (const carrier of this.#carried.get(channel)?.teams.get(link)?.carriers ?? []) carrier.setPaused(paused);
  }

  /** The channel's backlog has gone, or is a new one. */
  drop(channel: BacklogKey): void {
    const carried = this.#carried.get(channel);
    this.#carried.delete(channel);
    for (const { carriers } of carried?.teams.values() ?? []) for (const carrier of carriers) carrier.close();
  }

  /** Demand or topology has changed. */
  refresh(channel: BacklogKey): void {
    const { federation, links } = this.#node;
    const routes = federation.hasBacklog(channel) ? new ChannelRoutes(this.#node, channel) : undefined;
    if (!routes?.isWantedElsewhere) {
      this.drop(channel);
      return;
    }
    const carried = this.#carried.get(channel) ?? { routes, teams: new Map() };
    const earlierRoutes = carried.routes;
    carried.routes = routes;
    this.#carried.set(channel, carried);
    for (const link of carried.teams.keys()) if (link.state === "closed") carried.teams.delete(link);
    // Any link may be the way on, or the way back, for a message that came from elsewhere.
    for (const link of links.all()) {
      if (link.state !== "ready") continue;
      if (routes.differsFrom(earlierRoutes, link.edge)) {
        for (const carrier of carried.teams.get(link)?.carriers ?? []) carrier.reconsider();
      }
      this.#staff(channel, carried, link);
    }
  }

  #staff(channel: BacklogKey, carried: Carried, link: Link): void {
    const { size, priority } = teamFor(carried.routes, link);
    const earlier = carried.teams.get(link);
    const team = earlier?.priority === priority ? earlier : { priority, carriers: [] };
    carried.teams.set(link, team);
    for (const carrier of earlier?.carriers.splice(team === earlier ? size : 0) ?? []) carrier.close();
    while (team.carriers.length < size) {
      const carrier = link.courier.consume({
        backlog: channel,
        priority,
        prefetch: Math.max(link.edge.settings.prefetchSize, 1),
        paused: link.fullChannels.has(channel),
        wants: (message, failures) => carried.routes.goesBy(link.edge, message, failures),
      });
      team.carriers.push(carrier);
    }
  }
}

function teamFor({ homePlan }: ChannelRoutes, { edge }: Link): { size: number; priority: number } {
  const { conduitSubscriptions, decreaseNetworkConsumerPriority } = edge.settings;
  const option = homePlan[0].find((candidate) => candidate.edge?.key === edge.key);
  const takers = option?.takers ?? [];
  const consumerCount = takers.reduce((sum, { count }) => sum + count, 0);
  const highestPriority = takers.reduce((highest, { priority }) => Math.max(highest, priority), 0);
  return {
    size: conduitSubscriptions ? 1 : Math.min(Math.max(consumerCount, 1), MAX_CARRIERS_PER_LINK),
    priority: decreaseNetworkConsumerPriority
      ? NEAREST_REMOTE_PRIORITY - ((option?.distance ?? 1) - 1)
      : highestPriority,
  };
}
