import { randomInt } from "node:crypto";
import net from "node:net";

// These ports and their twins lie below those that the kernel hands out for port 0 and for outgoing connections.
const FIRST_PORT = 12_000;
const PORT_COUNT = 10_000;
const MOST_ATTEMPTS = 100;

/**
 * Free ports that stay free while nothing listens on them, as when a standby waits or a broker restarts.
 * A process claims a port by listening on its twin, which the kernel frees if that process dies.
 */
export class PortClaims {
  readonly #twins: net.Server[] = [];

  async claim(): Promise<number> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const port = FIRST_PORT + randomInt(PORT_COUNT);
      const twin = await tryListening(port + PORT_COUNT);
      if (twin === undefined) continue;
      this.#twins.push(twin);
      const probe = await tryListening(port);
      if (probe === undefined) continue;
      await new Promise((resolve) => probe.close(resolve));
      return port;
    }
    throw new Error("Found no free port");
  }

  release(): void {
    for (const twin of this.#twins.splice(0)) twin.close();
  }
}

function tryListening(port: number): Promise<net.Server | undefined> {
  return new Promise((resolve) => {
    const server = net.createServer((socket) => socket.destroy());
    server.once("error", () => resolve(undefined));
    server.listen(port, "127.0.0.1", () => resolve(server.unref()));
  });
}
