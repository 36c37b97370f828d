import type { Pipe, PipeHandler } from "@ferrymq/commands";

export type Accept = (pipe: Pipe) => PipeHandler;

/** How one broker reaches the others. Addresses are URIs such as `tcp://host:62626` and `ssl://host:62626`. */
export interface PeerTransport {
  /** Opens this broker's replication port. Resolves to the address that it tells others. */
  listen(accept: Accept): Promise<string>;
  /** Resolves once `accept` has been called. Rejects with a `LinkError`. */
  dial(address: string, accept: Accept): Promise<void>;
  /** Also ends every dial that is under way. */
  close(): Promise<void>;
}

const ANY_HOST = /\/\/(0\.0\.0\.0|\[::\]):/;

/** Puts a real host in place of "every interface". */
export function withHost(address: string, host: string): string {
  return address.replace(ANY_HOST, host.includes(":") ? `//[${host}]:` : `//${host}:`);
}

export function hostOf(address: string): string {
  return new URL(address).hostname.replace(/^\[|\]$/g, "");
}
