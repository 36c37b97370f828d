import { type Federation, RefusalError, type SessionClaim } from "@ferrymq/commands";
import type { Connections } from "../clients/connections.ts";
import type { Configuration } from "../kernel/configuration.ts";
import { type Access, storedOwner } from "../routing/access.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Departures } from "./departures.ts";
import type { Grant } from "./grant.ts";
import type { MigratingSessions } from "./migrating-sessions.ts";
import type { Migrations } from "./migrations.ts";
import { planOf } from "./plans.ts";

interface Parts {
  readonly access: Access;
  readonly config: Configuration;
  readonly connections: Connections;
  readonly departures: Departures;
  readonly migrations: Migrations;
  readonly migrating: MigratingSessions;
  readonly subscriptions: Subscriptions;
}

/** A session or durable subscription has one owning broker. This gives it up when its client connects to another. */
export class OutgoingHandovers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  owns(clientId: string): ReturnType<Federation["ownsClient"]> {
    const { connections, migrating, subscriptions } = this.#parts;
    const owned = migrating.find(clientId) ?? subscriptions.durableOf(clientId)[0];
    return (
      owned && { principal: storedOwner(owned.principal), isConnected: connections.holderOf(clientId) !== undefined }
    );
  }

  /** Throws a `RefusalError` if the client may not have it. */
  handOver({ clientId, principal, takeOver, discardSession }: SessionClaim, to: string): void {
    const { access, config, connections, migrating, subscriptions } = this.#parts;
    if (this.owns(clientId) === undefined) return;
    const holder = connections.holderOf(clientId);
    const claimant = { principal, clientId, grants: undefined };
    for (const owned of [migrating.find(clientId), holder, ...subscriptions.durableOf(clientId)]) {
      if (owned !== undefined) access.requireOwner(claimant, owned.principal, `client id ${clientId}`);
    }
    if (holder !== undefined && !takeOver) {
      const message = `Client id ${clientId} is connected to broker ${config.settings.brokerName}`;
      throw new RefusalError("client-id-in-use", message);
    }
    holder?.abort({ reason: "taken-over", message: "A connection to another broker took over this client id" });
    const session = migrating.find(clientId);
    if (session !== undefined && discardSession) migrating.end(session, "discarded");
    if (this.owns(clientId) !== undefined) this.#depart(clientId, to);
  }

  #depart(clientId: string, to: string): void {
    const { departures, migrations, migrating, subscriptions } = this.#parts;
    const session = migrating.find(clientId);
    const moving = [...(session?.subscriptions ?? []), ...subscriptions.durableOf(clientId)];
    const state = { clientId, session: session && migrating.pack(session), subscriptions: moving.map(planOf) };
    for (const subscription of moving) migrations.activateEarly(subscription);
    const departure = departures.begin(clientId, to, moving);
    if (session !== undefined) migrating.end(session, "resumed");
    const lineages = Object.fromEntries(departure.stubs.map(({ key, migration }) => [key, migration.lineages]));
    const grant: Grant = { from: migrations.storeId, ...state, lineages };
    departure.sendGrant(grant);
  }
}
