import type { Destination } from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";

/** The address, with the capability by which brokers tell a topic from a queue. */
export function terminusOf(
  name: Destination,
  { isBare }: BridgeRouteConfig,
): { address: string; capabilities: string[] } {
  return { address: isBare || name.isQueue ? name.name : name.key, capabilities: [name.kind] };
}

export function describeError(error: unknown): string {
  const { condition, description, message } = (error ?? {}) as Record<string, string | undefined>;
  return [condition, description ?? message].filter(Boolean).join(": ") || "no reason was given";
}
