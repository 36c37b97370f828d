import type { BridgeSettings } from "@ferrymq/bridge";
import type { Config } from "@ferrymq/config";
import type { ConnectorSettings } from "@ferrymq/network";
import type { Hooks } from "./plugins/plugins.ts";
import type { Guards } from "./security.ts";

/** What a reload replaces. */
export interface Setup {
  /** Its listeners are those that the broker started with, but for their certificates. */
  readonly config: Config;
  readonly guards: Guards;
  readonly hooks: Hooks;
  readonly connectors: readonly ConnectorSettings[];
  readonly bridges: readonly BridgeSettings[];
}
