import { once } from "node:events";
import net from "node:net";
import { onTestFinished } from "vitest";

/**
 * What becomes of the connection: `cut` closes both ends, `strand` closes the client's end and leaves the server
 * waiting, and `stall` leaves both ends waiting.
 */
export type Fault = "cut" | "strand" | "stall";

interface Trap {
  direction: "request" | "answer";
  bytesLeft: number;
  fault: Fault;
  spring(): void;
}

/** A proxy for a database, which can spoil a connection after any byte. */
export class Wiretap {
  port = 0;
  readonly passed = { request: 0, answer: 0 };
  /** Each piece that a client has sent. */
  readonly requests: Buffer[] = [];
  readonly #sockets = new Set<net.Socket>();
  #trap: Trap | undefined;
  #isSilent = false;
  #stranded: { server: net.Socket; withheld: Buffer[] } | undefined;

  static async start(serverPort: number): Promise<Wiretap> {
    const wiretap = new Wiretap();
    const listener = net.createServer((client) => wiretap.#join(client, net.connect(serverPort, "127.0.0.1")));
    await once(listener.listen(0, "127.0.0.1"), "listening");
    wiretap.port = (listener.address() as net.AddressInfo).port;
    onTestFinished(() => {
      listener.close();
      for (const socket of wiretap.#sockets) socket.destroy();
    });
    return wiretap;
  }

  /** Lets this many more bytes through. Resolves once the fault has struck. */
  spoilAfter(direction: Trap["direction"], bytes: number, fault: Fault): Promise<void> {
    return new Promise((spring) => {
      this.#trap = { direction, bytesLeft: bytes, fault, spring };
    });
  }

  /** From now on nothing gets through, on any connection. */
  silence(): void {
    this.#isSilent = true;
  }

  /** Sends the server the rest of the request that was last stranded, and waits until it has hung up. */
  async deliverStranded(): Promise<void> {
    const { server, withheld } = this.#stranded;
    if (server.closed) return;
    await new Promise((resolve) => server.end(Buffer.concat(withheld)).once("close", resolve));
  }

  /** Whether a fault was still waiting to strike. */
  disarm(): boolean {
    const wasArmed = this.#trap !== undefined;
    this.#trap = undefined;
    return wasArmed;
  }

  #join(client: net.Socket, server: net.Socket): void {
    let isSpoilt = false;
    const withheld: Buffer[] = [];
    const forward = (from: net.Socket, to: net.Socket, direction: Trap["direction"]) => {
      this.#sockets.add(from.setNoDelay(true));
      from.on("error", () => {});
      from.on("close", () => isSpoilt || to.end());
      from.on("data", (bytes) => {
        if (direction === "request") this.requests.push(bytes);
        if (isSpoilt && direction === "request") withheld.push(bytes);
        if (isSpoilt || this.#isSilent) return;
        this.passed[direction] += bytes.length;
        const trap = this.#trap?.direction === direction ? this.#trap : undefined;
        to.write(bytes.subarray(0, trap?.bytesLeft));
        if (trap === undefined) return;
        if (trap.fault === "strand" && direction === "request") {
          withheld.push(bytes.subarray(trap.bytesLeft));
          this.#stranded = { server, withheld };
        }
        trap.bytesLeft -= bytes.length;
        if (trap.bytesLeft > 0) return;
        isSpoilt = true;
        this.#trap = undefined;
        if (trap.fault !== "stall") client.end();
        if (trap.fault === "cut") server.end();
        trap.spring();
      });
    };
    forward(client, server, "request");
    forward(server, client, "answer");
  }
}
