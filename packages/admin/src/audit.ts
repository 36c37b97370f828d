import type { Call } from "./operations/call.ts";

/** Runs a change and logs it, done or failed. Passwords, and a message's body and properties, are not logged. */
export async function audited<Result>(
  { host, caller }: Pick<Call, "host" | "caller">,
  operation: string,
  { body, properties, password, ...input }: Record<string, unknown>,
  run: () => Promise<Result>,
  isWorthLogging: (result: Result) => boolean = () => true,
): Promise<Result> {
  const fields = { event: "admin", operation, user: caller.user, address: caller.peer.address, input };
  try {
    const result = await run();
    if (isWorthLogging(result)) host.audit.info({ ...fields, outcome: "done" }, `${caller.user} ran ${operation}`);
    return result;
  } catch (error) {
    host.audit.warn({ ...fields, outcome: "failed" }, `${operation} failed: ${(error as Error).message}`);
    throw error;
  }
}
