import { once } from "node:events";
import net from "node:net";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { reservePort } from "../../test-support/ports.ts";

interface Passage {
  readonly client: net.Socket;
  readonly server: net.Socket;
  /** While it is set, the server's answers go here in place of the client. */
  onAnswerLost?: () => void;
  isServerLeftOpen?: boolean;
  isServerDeaf?: boolean;
}

/** Passes connections on to a port on loopback, until a test breaks them. */
export class Relay {
  readonly port: number;
  readonly #target: number;
  readonly #passages = new Set<Passage>();
  #state: "whole" | "cut" | "refusing" = "whole";
  #pauseMs = 0;
  #trigger: { text: string; onAnswerLost(): void } | undefined;

  static async open(target: number): Promise<Relay> {
    const relay = new Relay(await reservePort(), target);
    const server = net.createServer({ noDelay: true }, (client) => relay.#serve(client));
    await once(server.listen(relay.port, "127.0.0.1"), "listening");
    cleanUpLater(() => {
      server.close();
      relay.refuse();
    });
    return relay;
  }

  private constructor(port: number, target: number) {
    this.port = port;
    this.#target = target;
  }

  /** As a pulled cable: nothing passes, and neither side is told. */
  cut(): void {
    this.#state = "cut";
  }

  /** Closes every connection on both sides, and each new one at once. */
  refuse(): void {
    this.#state = "refusing";
    for (const { client, server } of this.#passages) {
      client.destroy();
      server.destroy();
    }
    this.#passages.clear();
  }

  /** Closes the clients' side of each connection, and never tells the server. */
  dropClientsUnnoticed(): void {
    for (const passage of this.#passages) {
      passage.isServerLeftOpen = true;
      passage.client.destroy();
    }
  }

  /** New connections work again. Those that a cut has cost bytes are closed. */
  mend(): void {
    if (this.#state === "cut") this.refuse();
    this.#state = "whole";
  }

  /** From now on it pauses after each read, so that the sockets' buffers stay as small as on a real network. */
  slowDown(pauseMs: number): void {
    this.#pauseMs = pauseMs;
  }

  /** The clients that are connected now hear nothing more. */
  loseAnswers(): void {
    for (const passage of this.#passages) passage.onAnswerLost = () => {};
  }

  /** The server hears nothing more from the clients that are connected now. */
  loseRequests(): void {
    for (const passage of this.#passages) passage.isServerDeaf = true;
  }

  /** The next client to send this text hears nothing more. Resolves when an answer to it has been lost. */
  loseAnswersAfter(text: string): Promise<void> {
    return new Promise((onAnswerLost) => {
      this.#trigger = { text, onAnswerLost };
    });
  }

  #serve(client: net.Socket): void {
    if (this.#state === "refusing") {
      client.destroy();
      return;
    }
    const server = net.connect({ port: this.#target, host: "127.0.0.1", noDelay: true });
    const passage: Passage = { client, server };
    this.#passages.add(passage);
    client.on("data", (chunk) => {
      if (this.#trigger !== undefined && chunk.includes(this.#trigger.text)) {
        passage.onAnswerLost = this.#trigger.onAnswerLost;
        this.#trigger = undefined;
      }
      if (!passage.isServerDeaf) this.#pass(chunk, client, server);
    });
    server.on("data", (chunk) => {
      if (passage.onAnswerLost === undefined) this.#pass(chunk, server, client);
      else passage.onAnswerLost();
    });
    for (const [socket, other] of [
      [client, server],
      [server, client],
    ]) {
      socket.on("error", () => {});
      socket.on("close", () => {
        if (other.destroyed) this.#passages.delete(passage);
        else if (this.#state === "whole" && !passage.isServerLeftOpen) other.resume().end();
      });
    }
  }

  /** It keeps little itself, so a side that does not read holds up the other, as it would without a relay. */
  #pass(chunk: Buffer, from: net.Socket, to: net.Socket): void {
    if (this.#state !== "whole" || !to.writable) return;
    from.pause();
    to.write(chunk, () => (this.#pauseMs === 0 ? from.resume() : setTimeout(() => from.resume(), this.#pauseMs)));
  }
}
