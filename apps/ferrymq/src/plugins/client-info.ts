import type { Details, Party, Principal } from "@ferrymq/commands";
import type { ClientInfo } from "./types.ts";

interface Description {
  readonly principal: Principal;
  readonly client: ClientInfo;
  readonly sender: Details["sender"];
}

const descriptions = new WeakMap<Party, Description>();

/** Made once for each client, and again when a reload has changed its groups. */
export function describeParty(party: Party): Description {
  const known = descriptions.get(party);
  if (known?.principal === party.principal) return known;
  const { principal, clientId } = party;
  const client: ClientInfo = Object.freeze({
    user: principal.name,
    groups: Object.freeze([...principal.groups]),
    anonymous: principal.anonymous,
    source: principal.source,
    clientId,
    // Only MQTT has sessions, which stand in for a client that has left.
    protocol: party.client?.protocol ?? "mqtt",
    address: party.client?.peer.address,
    connectionId: party.id,
  });
  const sender = { user: principal.anonymous ? undefined : principal.name, clientId };
  const description = { principal, client, sender };
  descriptions.set(party, description);
  return description;
}
