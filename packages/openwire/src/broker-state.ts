import type { Gateway } from "@ferrymq/commands";
import type { Transaction } from "./transactions.ts";

export interface ClientIdOwner {
  /** The client's own name for its connection, which stays the same over a failover. */
  readonly connectionId: string | null;
}

/** What the OpenWire connections of one broker know together, whichever listener they came through. */
export interface BrokerState {
  /** By client id. */
  readonly clientIdOwners: Map<string, ClientIdOwner>;
  readonly globalTransactions: Map<string, Transaction>;
}

const states = new WeakMap<Gateway, BrokerState>();

export function brokerStateOf(gateway: Gateway): BrokerState {
  const state = states.get(gateway) ?? { clientIdOwners: new Map(), globalTransactions: new Map() };
  states.set(gateway, state);
  return state;
}
