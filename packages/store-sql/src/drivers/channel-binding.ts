import { TLSSocket } from "node:tls";
import type pg from "pg";

export class ChannelBindingError extends Error {}

const BOUND_MECHANISM = "SCRAM-SHA-256-PLUS";

/**
 * Connects as libpq does with `channel_binding=require`. The driver binds the login to the TLS connection where the
 * server offers that, but would go on without. Here it sends no password, or proof of one, in any other way.
 */
export async function connectWithChannelBinding(client: pg.Client): Promise<void> {
  const { connection } = client;
  let isBound = false;
  let isRefused = false;
  const refuse = (): void => {
    isRefused = true;
    connection.stream.destroy();
  };
  // These run before the driver's own listeners, which it adds as it connects.
  connection.on("authenticationCleartextPassword", refuse);
  connection.on("authenticationMD5Password", refuse);
  connection.on("authenticationSASL", ({ mechanisms }) => {
    if (!(connection.stream instanceof TLSSocket && mechanisms.includes(BOUND_MECHANISM))) refuse();
  });
  connection.on("authenticationSASLFinal", () => {
    isBound = true;
  });

  await client.connect().catch((error) => {
    if (!isRefused) throw error;
  });
  if (isRefused || !isBound) {
    throw new ChannelBindingError("channel binding is required, which needs TLS and a SCRAM-SHA-256 login");
  }
}
