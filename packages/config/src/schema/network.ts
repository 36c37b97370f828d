import { z } from "zod";
import { parseConnectorUri } from "../network-uri.ts";
import { readingUri } from "./listener.ts";
import { sslContext } from "./ssl-context.ts";
import { exactlyOneOf, flag, integer, patterns, secret, text } from "./values.ts";

const destinations = z
  .array(
    z
      .strictObject({
        queue: patterns("queue").optional().describe("A queue's name, or a pattern."),
        topic: patterns("topic").optional().describe("A topic's name, or a pattern."),
      })
      .check(exactlyOneOf("queue", "topic"))
      .transform(({ queue, topic }) => (queue ?? topic ?? []).map(({ key }) => key)),
  )
  .prefault([]);

const connectorKeys = z.strictObject({
  name: text.prefault("NC").describe("Tells apart the connectors that lead to one broker. A new name is a new link."),
  uri: text.describe("`static:(tcp://a:61616,...)`, `masterslave:(...)` or `multicast://default`, with options."),
  userName: text.optional().describe("The login at the other broker. Never sent to one that was found by multicast."),
  password: secret.optional().describe("Its password, in plain text or as a Jasypt `ENC(...)` value."),
  duplex: flag.prefault(false).describe("Messages move both ways over this connection."),
  networkTTL: integer(-1).prefault(1).describe("How many links messages and demand may cross; -1 is any number."),
  messageTTL: integer(-1).optional().describe("The same for messages alone."),
  consumerTTL: integer(-1).optional().describe("The same for demand alone."),
  conduitSubscriptions: flag.prefault(true).describe("The other broker's consumers of a queue count as one."),
  decreaseNetworkConsumerPriority: flag
    .prefault(false)
    .describe("Forward only what this broker's own consumers have no room for."),
  dynamicOnly: flag.prefault(false).describe("Keep messages for a durable subscriber here until it is connected."),
  prefetchSize: integer(1).prefault(1000).describe("How many messages of one queue may be on their way."),
  excludedDestinations: destinations.describe("Never forwarded, whatever the two lists below say."),
  dynamicallyIncludedDestinations: destinations.describe(
    "If there are any, only these are forwarded on demand. Entries as above.",
  ),
  staticallyIncludedDestinations: destinations.describe("Forwarded even with no consumer. Entries as above."),
  drain: flag
    .optional()
    .describe("For a duplex link to an ActiveMQ: take the messages of all its queues, and send it none of a queue."),
  sslContext: sslContext
    .optional()
    .describe(
      "For `ssl://` peers, with the keys of `sslContext`; `trustStore` alone will do. Unset, it is the broker's.",
    ),
});

export const networkConnector = connectorKeys.transform((keys, context) => {
  const { uri, name, userName, password, sslContext: tls, networkTTL, ...settings } = keys;
  const link = {
    ...settings,
    messageTTL: settings.messageTTL ?? networkTTL,
    consumerTTL: settings.consumerTTL ?? networkTTL,
    excludedDestinations: settings.excludedDestinations.flat(),
    dynamicallyIncludedDestinations: settings.dynamicallyIncludedDestinations.flat(),
    staticallyIncludedDestinations: settings.staticallyIncludedDestinations.flat(),
  };
  return {
    ...readingUri("uri", context, () => parseConnectorUri(uri)),
    name,
    userName,
    password,
    sslContext: tls,
    link,
  };
});

export type NetworkConnectorConfig = z.output<typeof networkConnector>;
