import type { Socket } from "node:net";
import { checkServerIdentity, TLSSocket } from "node:tls";
import pg from "pg";
import type { DatabaseAddress, Server } from "../options.ts";
import { connectWithChannelBinding } from "./channel-binding.ts";
import { tlsOptions } from "./tls.ts";

/** What the server answers if `pg_hba.conf` does not let this kind of connection in. */
const INVALID_AUTHORIZATION = "28000";

/** Connects with TLS or without, and with `prefer` or `allow` falls back on the other, as libpq does. */
export async function logIn(address: DatabaseAddress, server: Server, newSocket: () => Socket): Promise<pg.Client> {
  // libpq never uses TLS on a Unix socket.
  const mode = server.host.startsWith("/") ? "disable" : address.tls.mode;
  const usesTlsFirst = mode !== "disable" && mode !== "allow";
  const first = newClient(address, server, usesTlsFirst, newSocket);
  try {
    return await connect(first, address);
  } catch (firstError) {
    const mayFallBack = mode === "prefer" || mode === "allow";
    const isAboutTls = isKeptOut(firstError) || saysServerLacksTls(firstError) || failedHandshake(first, firstError);
    if (!mayFallBack || !isAboutTls) throw firstError;
    return connect(newClient(address, server, !usesTlsFirst, newSocket), address).catch((secondError) => {
      // The error that is reported is that of the way which the server accepts.
      const wasWrongWay =
        saysServerLacksTls(secondError) || (isKeptOut(secondError) && !saysServerLacksTls(firstError));
      throw wasWrongWay ? firstError : secondError;
    });
  }
}

function newClient(address: DatabaseAddress, server: Server, usesTls: boolean, newSocket: () => Socket): pg.Client {
  const { database, user, password, serverOptions, applicationName = "ferrymq", channelBinding = "disable" } = address;
  const checksName = address.tls.mode === "verify-full";
  const client = new pg.Client({
    ...server,
    database,
    user,
    password,
    options: serverOptions,
    ssl: usesTls && { ...tlsOptions(address), checkServerIdentity: checksName ? checkServerIdentity : () => undefined },
    enableChannelBinding: usesTls && channelBinding !== "disable",
    application_name: applicationName,
    pipeline: true,
    stream: newSocket,
  });
  // The next call on this session reports the failure.
  client.on("error", () => {});
  return client;
}

async function connect(client: pg.Client, { channelBinding }: DatabaseAddress): Promise<pg.Client> {
  await (channelBinding === "require" ? connectWithChannelBinding(client) : client.connect());
  return client;
}

function isKeptOut(error: unknown): boolean {
  return error instanceof pg.DatabaseError && error.code === INVALID_AUTHORIZATION;
}

function saysServerLacksTls(error: unknown): boolean {
  // The driver gives this error no code.
  return error instanceof Error && error.message.includes("does not support SSL");
}

/** The two sides found no common cipher or version, or the certificate was rejected. */
function failedHandshake({ connection: { stream } }: pg.Client, error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  if (code === undefined || !(stream instanceof TLSSocket)) return false;
  return code.startsWith("ERR_SSL_") || code === "EPROTO" || code === String(stream.authorizationError);
}
