import { once } from "node:events";
import net from "node:net";
import { cleanUpLater } from "../../test-support/cleanup.ts";

/** A connection on loopback, until the test file ends. A reset is one way for a broker to hang up, and no error. */
export async function openSocket(port: number): Promise<net.Socket> {
  const socket = net.connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
  cleanUpLater(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

export function closeOf(socket: net.Socket): Promise<void> {
  return new Promise((resolve) => socket.on("close", () => resolve()));
}
