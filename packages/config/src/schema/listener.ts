import type { MulticastGroup } from "@ferrymq/network";
import { z } from "zod";
import { type ListenerAddress, ListenerUriError, parseListenerUri } from "../listener-uri.ts";
import { parseMulticastUri } from "../network-uri.ts";
import type { TlsLimits } from "../tls/limits.ts";
import { type AutoProtocol, readUriOptions } from "../uri-options.ts";
import { type SslContextConfig, sslContext } from "./ssl-context.ts";
import { duration, flag, integer, names, oneOf, sizeBetween, text, wholeNameExpressions } from "./values.ts";

const MIB = 1024 * 1024;

export const webSocket = z.strictObject({
  engine: oneOf("ws", "uws").prefault("ws").describe("`uws` is uWebSockets.js, which you install yourself."),
  module: text.optional().describe("With `uws`: the module's name or path, if it is not `uWebSockets.js`."),
  allowedOrigins: names
    .prefault([])
    .describe("Sites whose pages may connect without a login, beside loopback, such as `https://app.example.com`."),
});

const connectorKeys = z.strictObject({
  name: text.optional().describe("For logs and `--port NAME=PORT`. Unset, it is the scheme."),
  uri: text.describe("Scheme, address, port and ActiveMQ's options, such as `mqtt://0.0.0.0:1883`."),
  maximumConnections: integer(1).optional().describe("More are refused. Unset, it is the URI's, or 100000."),
  maxFrameSize: sizeBetween("1kb", "1gb")
    .optional()
    .describe("The largest frame or message, up to 1gb. Unset, it is the URI's `wireFormat.maxFrameSize`, or 100mb."),
  loginTimeout: duration
    .refine((ms) => ms > 0, { error: "expected more than 0, since a login always has a deadline" })
    .optional()
    .describe("How long a new connection has to log in. Unset, it is 30s."),
  maxInactivity: duration
    .prefault(0)
    .describe("Close a client that agreed on no heart-beat after this much silence; 0 is never."),
  allowLinkStealing: flag
    .optional()
    .describe("A user's new connection replaces that user's old one with the same client id. MQTT always does."),
  needClientAuth: flag.optional().describe("With TLS: refuse a client without a certificate that `trustStore` signed."),
  wantClientAuth: flag.optional().describe("With TLS: ask for such a certificate, but go on without."),
  proxyProtocol: flag
    .prefault(false)
    .describe("Each connection starts with a load balancer's PROXY header. Let nothing else reach this port."),
  discoveryUri: text.optional().describe("Announce this listener by multicast, such as on `multicast://default`."),
  publishedHost: text
    .optional()
    .describe(
      "The host that clients and brokers are told of. Unset, it is the URI's, or for 0.0.0.0 the machine's name.",
    ),
  updateClusterClients: flag.prefault(false).describe("Tell Java `failover:` clients of the network's other brokers."),
  updateClusterClientsOnRemove: flag.prefault(false).describe("Tell them also when a broker leaves."),
  rebalanceClusterClients: flag.prefault(false).describe("Ask them to spread over the brokers when those change."),
  updateClusterFilter: wholeNameExpressions("commas")
    .optional()
    .describe("Tell only of brokers whose names match one of these expressions."),
  sslContext: sslContext.optional().describe("This listener's own certificates, with the keys of `sslContext`."),
  webSocket: webSocket.optional().describe("This listener's own settings, with the keys of `webSocket`."),
});

type WebSocketConfig = z.output<typeof webSocket>;

/** A transport connector, with its URI taken apart and its keys laid over the URI's options. */
export interface ListenerConfig extends ListenerAddress {
  readonly name: string;
  readonly maximumConnections: number;
  readonly maxFrameSize: number;
  readonly loginTimeout: number;
  readonly maxInactivity: number;
  readonly allowLinkStealing: boolean;
  readonly clientAuth: "need" | "want" | "none";
  /** From the URI. They replace those of the `sslContext`. */
  readonly tlsLimits: TlsLimits;
  /** The only ones that an `auto` listener serves, if its URI names any. */
  readonly autoProtocols: readonly AutoProtocol[] | undefined;
  readonly proxyProtocol: boolean;
  readonly discovery: MulticastGroup | undefined;
  readonly publishedHost: string | undefined;
  readonly updateClusterClients: boolean;
  readonly updateClusterClientsOnRemove: boolean;
  readonly rebalanceClusterClients: boolean;
  readonly updateClusterFilter: readonly RegExp[] | undefined;
  /** Its own; else the broker's applies. */
  readonly sslContext: SslContextConfig | undefined;
  /** Its own; else the broker's applies. */
  readonly webSocket: WebSocketConfig | undefined;
}

function toListener(keys: z.output<typeof connectorKeys>, discovery: MulticastGroup | undefined): ListenerConfig {
  const address = parseListenerUri(keys.uri);
  const options = readUriOptions(address.uriOptions);
  const wanted = (keys.wantClientAuth ?? options.wantClientAuth) ? "want" : "none";
  return {
    ...address,
    uriOptions: options.adapterOptions,
    name: keys.name ?? address.scheme,
    maximumConnections: keys.maximumConnections ?? options.maximumConnections ?? 100_000,
    maxFrameSize: Math.min(keys.maxFrameSize ?? options.maxFrameSize ?? 100 * MIB, 1024 * MIB),
    loginTimeout: keys.loginTimeout ?? options.loginTimeout ?? 30_000,
    allowLinkStealing: keys.allowLinkStealing ?? options.allowLinkStealing ?? false,
    clientAuth: (keys.needClientAuth ?? options.needClientAuth) ? "need" : wanted,
    tlsLimits: options.tlsLimits,
    autoProtocols: address.protocol === "auto" ? options.autoProtocols : undefined,
    maxInactivity: keys.maxInactivity,
    proxyProtocol: keys.proxyProtocol,
    discovery,
    publishedHost: keys.publishedHost,
    updateClusterClients: keys.updateClusterClients,
    updateClusterClientsOnRemove: keys.updateClusterClientsOnRemove,
    rebalanceClusterClients: keys.rebalanceClusterClients,
    updateClusterFilter: keys.updateClusterFilter,
    sslContext: keys.sslContext,
    webSocket: keys.webSocket,
  };
}

export const transportConnector = connectorKeys.transform((keys, context) => {
  const { discoveryUri: uri } = keys;
  const discovery = uri === undefined ? undefined : readingUri("discoveryUri", context, () => parseMulticastUri(uri));
  return readingUri("uri", context, () => toListener(keys, discovery?.group));
});

/** What is wrong with the URI becomes a problem of its key. */
export function readingUri<Result>(key: string, context: z.core.$RefinementCtx, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ListenerUriError)) throw error;
    context.issues.push({ code: "custom", message: error.message, input: undefined, path: [key] });
    return z.NEVER;
  }
}
