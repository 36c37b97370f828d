export { Bridges } from "./bridges.ts";
export type { BridgeHost, BridgeSettings, BridgeStatus } from "./host.ts";
