import { Destination } from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";
import type { BridgeHost } from "./host.ts";
import type { LocalClient } from "./local-client.ts";
import { subscriptionName } from "./names.ts";

/** No route's consumer has it. */
const SPARE_CONSUMER_ID = 0x7fff_ffff;

/** A bridge's client id on this broker, under which its subscriptions are stored. */
export function localClientIdOf(bridge: string): string {
  return `bridge:${bridge}`;
}

/** What a bridge holds on this broker. */
export class Holdings {
  readonly #ofRoutes = new Map<BridgeRouteConfig, () => number>();
  readonly #ofRemovedRoutes: (() => number)[] = [];

  /** Call once the routes have subscribed. Any other subscription stops collecting, and is deleted if it is empty. */
  static async take(
    host: BridgeHost,
    local: LocalClient,
    bridge: string,
    routes: readonly BridgeRouteConfig[],
  ): Promise<Holdings> {
    const holdings = new Holdings();
    const clientId = localClientIdOf(bridge);
    const wanted = new Set<string>();
    for (const route of routes) {
      const name = subscriptionName(route.local, route.selector);
      if (!route.local.isQueue) wanted.add(name);
      const count = route.local.isQueue ? () => host.countInQueues(route.local) : await host.counterOf(clientId, name);
      holdings.#ofRoutes.set(route, count);
    }
    for (const { identity, filters } of host.federation.durableSubscriptionsOf(clientId)) {
      if (wanted.has(identity.name)) continue;
      const consumerId = SPARE_CONSUMER_ID;
      await local.request({ kind: "subscribe", consumerId, subscription: identity, creditMode: "window", credit: 0 });
      for (const { destination } of filters) {
        await local.request({ kind: "removeFilter", consumerId, destination: Destination.parse(destination) });
      }
      await local.request({ kind: "detach", consumerId });
      const count = await host.counterOf(clientId, identity.name);
      if (count() === 0) await local.request({ kind: "deleteSubscription", subscription: identity });
      else holdings.#ofRemovedRoutes.push(count);
    }
    if (holdings.kept > 0) {
      const message = "A bridge or route that was removed still holds messages, which are kept until it is put back";
      host.log.warn({ bridge, messages: holdings.kept, clientId }, message);
    }
    return holdings;
  }

  get waiting(): number {
    return sum([...this.#ofRoutes.values()]);
  }

  get kept(): number {
    return sum(this.#ofRemovedRoutes);
  }

  waitingFor(route: BridgeRouteConfig): number {
    return this.#ofRoutes.get(route)?.() ?? 0;
  }
}

function sum(counters: readonly (() => number)[]): number {
  return counters.reduce((total, count) => total + count(), 0);
}
