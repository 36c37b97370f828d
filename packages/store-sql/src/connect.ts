import { loadDriver } from "./drivers/load.ts";
import type { Session } from "./drivers/session.ts";
import { InterruptedError, UnusableDatabaseError } from "./errors.ts";
import { type DatabaseAddress, describeAddress } from "./options.ts";

const CONNECT_TIMEOUT_MS = 15_000;

/** One connection to the server that takes writes, for work that would have to begin again if it broke. */
export async function connectOnce(address: DatabaseAddress): Promise<Session> {
  const Driver = await loadDriver(address.kind);
  let problem = "";
  for (const server of address.servers) {
    const session = new Driver(address, server);
    try {
      session.setIdleTimeout(CONNECT_TIMEOUT_MS);
      await session.connect();
      if (await session.isReadOnly()) throw new InterruptedError("the server is read-only");
      session.setIdleTimeout(0);
      return session;
    } catch (error) {
      session.close();
      if (!(error instanceof InterruptedError)) throw error;
      problem = error.message;
    }
  }
  throw new UnusableDatabaseError(`Cannot use ${describeAddress(address)}: ${problem}`);
}
