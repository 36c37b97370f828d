import { closeOf, openSocket } from "../support/socket.ts";

/** Connectors on loopback from `name: scheme`, or `name: { scheme, ...more keys }`. */
export function connectors(listeners) {
  return Object.entries(listeners).map(([name, listener]) => {
    const { scheme, query = "", ...keys } = typeof listener === "string" ? { scheme: listener } : listener;
    return { name, uri: `${scheme}://127.0.0.1:0${query}`, ...keys };
  });
}

export function sslContextOf(server, authority) {
  return { certificate: server.certFile, key: server.keyFile, trustStore: authority.certFile };
}

/** Sends these bytes, and resolves with all that comes back once the broker has hung up. */
export async function exchangeUntilClosed(port, bytes, { halfClose = false } = {}) {
  const socket = await openSocket(port);
  const chunks = [];
  socket.on("data", (chunk) => chunks.push(chunk));
  if (halfClose) socket.end(bytes);
  else socket.write(bytes);
  await closeOf(socket);
  return Buffer.concat(chunks).toString("latin1");
}
