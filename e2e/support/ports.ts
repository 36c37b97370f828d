import { randomInt } from "node:crypto";
import net from "node:net";
import { cleanUpLater } from "../../test-support/cleanup.ts";

// Both ranges lie below the ports that the kernel hands out for port 0 and for outgoing connections.
const FIRST_PORT = 12_000;
const PORT_COUNT = 10_000;

/**
 * A free port that stays ours until the test file ends, even while nothing listens on it.
 * Test processes claim a port by listening on its twin, which the kernel frees if they die.
 */
export async function reservePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = FIRST_PORT + randomInt(PORT_COUNT);
    const claim = await tryListening(port + PORT_COUNT);
    if (claim === undefined) continue;
    cleanUpLater(() => claim.close());
    const probe = await tryListening(port);
    if (probe === undefined) continue;
    await new Promise((resolve) => probe.close(resolve));
    return port;
  }
  throw new Error("Found no free port");
}

function tryListening(port: number): Promise<net.Server | undefined> {
  return new Promise((resolve) => {
    const server = net.createServer((socket) => socket.destroy());
    server.once("error", () => resolve(undefined));
    server.listen(port, "127.0.0.1", () => resolve(server.unref()));
  });
}
