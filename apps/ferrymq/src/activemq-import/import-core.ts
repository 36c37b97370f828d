import { type Authenticator, type Gateway, type Log, type Principal, registerCodec } from "@ferrymq/commands";
import type { Config } from "@ferrymq/config";
import { Core, type CoreSettings } from "@ferrymq/core";
import { openwireCodec } from "@ferrymq/openwire";
import { systemClock } from "@ferrymq/transport";
import { coreSettings } from "../core-settings.ts";
import { planMemory, thisMachine } from "../memory-plan.ts";
import type { Target } from "./target.ts";

/** Nothing is consumed during an import, so there is no use in keeping more in memory. */
const MEMORY_BYTES = 32 * 1024 * 1024;

/** What an anonymous client makes belongs to the first user who claims it. */
const NOBODY: Principal = { name: "", groups: [], anonymous: true };
const NO_LOGINS: Authenticator = { authenticate: () => NOBODY, refresh: (principal) => principal };

/** Runs the work on a core that has the broker's policies and limits, and no ports. It has stopped when this settles. */
export async function withImportCore<Result>(
  config: Config,
  { store, spill }: Target,
  log: Log,
  work: (gateway: Gateway, settings: CoreSettings) => Promise<Result>,
): Promise<Result> {
  registerCodec(openwireCodec);
  const plan = planMemory(coreSettings(config), thisMachine());
  const settings: CoreSettings = {
    ...plan.settings,
    memoryLimit: MEMORY_BYTES,
    advisorySupport: false,
    destinationPurgePeriodMs: 0,
    sendFailIfNoSpace: true,
    timeStamping: undefined,
    // One connection has every prepared transaction open at once.
    limits: { ...plan.settings.limits, transactionsPerConnection: Infinity },
  };
  const fault = new AbortController();
  const faulted = new Promise<never>((_resolve, reject) => {
    fault.signal.addEventListener("abort", () => reject(fault.signal.reason));
  });
  const core = await Core.start({
    settings,
    store,
    spill,
    heapBytes: plan.heapBytes,
    clock: systemClock,
    log,
    audit: log,
    authenticator: NO_LOGINS,
    onFatal: (error) => fault.abort(error),
  });
  const { brokerId, brokerName, federation } = core;
  const gateway: Gateway = { brokerId, brokerName, open: (client) => federation.connect(client, { owner: NOBODY }) };
  const result = await Promise.race([work(gateway, settings), faulted]).finally(() => core.stop());
  fault.signal.throwIfAborted();
  return result;
}
