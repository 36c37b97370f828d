import type { PipeHandler } from "@ferrymq/commands";
import type { ClusterClients } from "./cluster-clients.ts";
import type { Terms } from "./negotiation.ts";
import type { FramePipe } from "./scope.ts";
import type { FrameDecoder } from "./wire/decoder.ts";
import type { Wire } from "./wire/structures.ts";

/** A connection that has turned out to be another broker's. The decoder may have more frames already. */
export interface BridgeHandOver {
  readonly info: Wire<"brokerInfo">;
  readonly pipe: FramePipe;
  readonly decoder: FrameDecoder;
  readonly terms: Terms;
  /** Once it has logged in. */
  readonly maxFrameBytes: number;
}

/** What a listener may add to plain OpenWire. */
export interface OpenWireOptions {
  /** Takes over the connection of an ActiveMQ's network connector. */
  readonly acceptBridge?: (handOver: BridgeHandOver) => PipeHandler;
  readonly clusterClients?: ClusterClients;
  /** The client waits for the broker's WireFormatInfo before it sends its own. */
  readonly greetsFirst?: boolean;
}
