import { z } from "zod";
import { type BridgeAddress, type BridgeRouteConfig, readBridgeUrl, readRoute } from "../bridge-routes.ts";
import { sslContext } from "./ssl-context.ts";
import { duration, exactlyOneOf, flag, integer, oneOf, patterns, secret, size, text } from "./values.ts";

const MAX_ROUTES = 1000;

const route = z
  .strictObject({
    topic: patterns("topic").optional().describe("A topic of this broker, or a pattern."),
    queue: patterns("queue").optional().describe("A queue of this broker, or a pattern."),
    direction: oneOf("out", "in", "both").prefault("out").describe("`out` is to the far side. `both` is for topics."),
    remote: text.optional().describe("The name or pattern on the far side, in its spelling. Unset, it is the same."),
    remotePrefix: text.optional().describe("Instead of `remote`: what stands before the name on the far side."),
    selector: text.optional().describe("Only the messages that this selects cross."),
  })
  .check(exactlyOneOf("queue", "topic"));

const bridgeKeys = z.strictObject({
  name: text.describe("Letters, digits, `-` and `_`. What it has collected is kept under this name."),
  url: text.describe(
    "`mqtt`, `mqtts`, `ws` or `wss`; `amqp` or `amqps`; `tcp` or `ssl` (ActiveMQ); `http` or `https`.",
  ),
  userName: text.optional().describe("The login on the far side."),
  password: secret.optional().describe("Its password, in plain text or as a Jasypt `ENC(...)` value."),
  sslContext: sslContext
    .optional()
    .describe("A client certificate, or whom to trust, with the keys of `sslContext`. Unset, the public authorities."),
  verifyHostName: flag.prefault(true).describe("The far side's certificate must name the host in `url`."),
  clientId: text
    .optional()
    .describe("Names its session on the far side. Unset, it is made of `name` and the store's id."),
  routes: z.array(route).min(1).max(MAX_ROUTES).describe("What crosses, and which way."),
  maxInFlight: integer(1, 30_000).prefault(1000).describe("How many messages of one route may be unconfirmed."),
  timeout: duration.prefault("30s").describe("How long an MQTT or AMQP broker may be silent, or a webhook may take."),
  protocolVersion: integer(4, 5)
    .optional()
    .describe("MQTT: 5, or 4 for 3.1.1. Unset, 5 unless the far side refuses it."),
  maxQos: integer(0, 2).prefault(2).describe("MQTT: the highest QoS to use. An MQTT 5 broker may lower it."),
  retain: flag.prefault(true).describe("MQTT: send the retained flag. An MQTT 5 broker may turn this off."),
  maxPacketSize: size.optional().describe("MQTT: larger messages are dead-lettered. An MQTT 5 broker may lower it."),
  concurrency: integer(1, 1000).prefault(1).describe("Webhooks: requests at once. Above 1, order is not kept."),
  token: secret.optional().describe("Webhooks: sent as `Authorization: Bearer`."),
  secret: secret.optional().describe("Webhooks: signs each request. It is `whsec_` and a key in Base64."),
});

type Keys = z.output<typeof bridgeKeys>;

export interface BridgeConfig extends Omit<Keys, "routes">, BridgeAddress {
  readonly routes: readonly BridgeRouteConfig[];
}

export const bridge = bridgeKeys.transform((keys, context): BridgeConfig => {
  const fail = (message: string, ...path: (string | number)[]): never => {
    context.issues.push({ code: "custom", message, path, input: keys.name });
    return z.NEVER;
  };
  const address = readBridgeUrl(keys.url);
  if (typeof address === "string") return fail(address, "url");
  const routes: BridgeRouteConfig[] = [];
  for (const [index, entry] of keys.routes.entries()) {
    const read = readRoute(entry, address.protocol, routes);
    if (typeof read === "string") return fail(read, "routes", index);
    routes.push(...read);
  }
  return { ...keys, ...address, routes };
});
