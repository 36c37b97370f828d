import type { Protocol } from "@ferrymq/commands";
import { OpenWireConnection } from "./connection.ts";
import { DatagramTransport } from "./datagrams.ts";
import { startsWithWireFormatInfo } from "./negotiation.ts";
import type { OpenWireOptions } from "./options.ts";

export { ClusterClients } from "./cluster-clients.ts";
export { openwireCodec } from "./content.ts";
export type { BridgeHandOver, OpenWireOptions } from "./options.ts";

export function openwireProtocolWith(options: OpenWireOptions): Protocol {
  return {
    name: "openwire",
    subprotocols: [],
    prefersText: false,
    recognizes: startsWithWireFormatInfo,
    accept: (pipe, context) => new OpenWireConnection(pipe, context, options),
  };
}

export const openwireProtocol: Protocol = openwireProtocolWith({});

/** For a pipe on which each chunk that is read, and each frame that is written, is one datagram. */
export const openwireUdpProtocol: Protocol = {
  ...openwireProtocol,
  recognizes: () => true,
  accept: (pipe, context) => new DatagramTransport(pipe, context),
};
