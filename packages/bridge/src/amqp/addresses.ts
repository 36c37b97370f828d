import type { Destination } from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";
import type { Site } from "../remote.ts";

/** The address, with the capability by which brokers tell a topic from a queue. */
export function terminusOf(
  name: Destination,
  { isBare }: BridgeRouteConfig,
): { address: string; capabilities: string[] } {
  return { address: isBare || name.isQueue ? name.name : name.key, capabilities: [name.kind] };
}

/** The annotation by which a bridge knows its own messages. RabbitMQ agrees to `no-local`, and sends them back all the same. */
export function markOf({ host, settings }: Site): string {
  return `x-opt-bridge-${host.federation.brokerId}-${settings.name}`;
}

export function describeError(error: unknown): string {
  const { condition, description, message } = (error ?? {}) as Record<string, string | undefined>;
  return [condition, description ?? message].filter(Boolean).join(": ") || "no reason was given";
}
