import { isInSubnets, subnetList } from "./limits/addresses.ts";

const LOOPBACK = subnetList(["127.0.0.0/8", "::1"]);

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === "localhost" || isInSubnets(host, LOOPBACK);
}
