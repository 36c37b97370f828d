import { STANDARD_SCHEMES } from "../support/broker.ts";
import type { Program } from "../support/programs.ts";

/** Arguments that move a broker with no configuration off the standard ports, which may be in use. */
export const ON_FREE_PORTS = [
  ...Object.keys(STANDARD_SCHEMES).flatMap((name) => ["--port", `${name}=0`]),
  "--admin-port",
  "0",
];

/** Waits until the broker is ready, and returns its listeners' ports by name. */
export async function portsWhenReady(broker: Program): Promise<Record<string, number>> {
  const lines = await broker.lines.takeUntil((line) => line.includes("FerryMQ is ready"));
  const listening = lines.filter((line) => line.includes("Listening on")).map((line) => JSON.parse(line));
  return Object.fromEntries(listening.map(({ listener, port }) => [listener, port]));
}
