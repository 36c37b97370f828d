import { LinkError } from "@ferrymq/broker-wire";
import type { Credentials } from "@ferrymq/commands";
import type { PeerLink, Peers } from "./replication/peers.ts";

/** One way to reach the other broker of a pair. Without credentials, it logs in with a shared key. */
export interface Route {
  readonly address: string;
  readonly credentials?: Credentials;
}

/** In the order in which to try them. `address` is the other broker's replication port. */
export function routesToPeer(masterConnector: Route | undefined, address: string | undefined): Route[] {
  const routes = masterConnector === undefined ? [] : [masterConnector];
  if (address === undefined) return routes;
  routes.push({ address });
  // The other broker may have lost the key. A password that is meant for TLS is not sent without it.
  if (masterConnector !== undefined && (isSecure(address) || !isSecure(masterConnector.address))) {
    routes.push({ address, credentials: masterConnector.credentials });
  }
  return routes;
}

/** Resolves to a link over the first route that works, or to why none did. */
export async function dialFirst(peers: Peers, routes: readonly Route[]): Promise<PeerLink | string> {
  const failures = new Set<string>();
  for (const { address, credentials } of routes) {
    try {
      return await peers.dial(address, credentials);
    } catch (error) {
      if (!(error instanceof LinkError)) throw error;
      failures.add(`No link to ${address}: ${error.message}`);
    }
  }
  return failures.size === 0 ? "It knows of no other broker" : [...failures].join(". ");
}

function isSecure(address: string): boolean {
  return address.startsWith("ssl:");
}
