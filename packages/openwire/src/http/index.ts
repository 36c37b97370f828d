import { type AdapterContext, NO_BYTES, RefusalError } from "@ferrymq/commands";
import { type Exchange, type Header, RequestError } from "./exchange.ts";
import { Tunnel } from "./tunnel.ts";

export type { Exchange } from "./exchange.ts";

const MAX_CLIENT_ID_LENGTH = 1024;

const ALLOW: Header = ["Allow", "GET, HEAD, POST, OPTIONS"];
/** The spelling is ActiveMQ's. */
const ACCEPTS_GZIP: Header = ["Accepts-Encoding", "gzip"];
const PLAIN_TEXT: readonly Header[] = [
  ["Content-Type", "text/plain; charset=utf-8"],
  ["X-Content-Type-Options", "nosniff"],
];

/** The Java client's `http://` and `https://` transport on one listener. Its header `clientID` names its tunnel. */
export class HttpTransport {
  readonly #context: AdapterContext;
  readonly #maxTunnels: number;
  readonly #tunnels = new Map<string, Tunnel>();

  constructor(context: AdapterContext, maxTunnels: number) {
    this.#context = context;
    this.#maxTunnels = maxTunnels;
  }

  async serve(exchange: Exchange): Promise<void> {
    try {
      await this.#route(exchange);
    } catch (error) {
      if (!(error instanceof RequestError || error instanceof RefusalError)) throw error;
      const status = error instanceof RequestError ? error.status : 400;
      await exchange.respond({ status, headers: [ALLOW, ...PLAIN_TEXT], body: Buffer.from(`${error.message}\n`) });
    }
  }

  close(): void {
    for (const tunnel of this.#tunnels.values()) tunnel.end();
  }

  async #route(exchange: Exchange): Promise<void> {
    // A browser sends this with every POST, so no page can give a command, whatever name it has for this machine.
    if (exchange.header("origin") !== undefined) throw new RequestError(403, "A web page may use only /api/message");
    if (exchange.method === "OPTIONS") {
      await exchange.respond({ status: 200, headers: [ALLOW, ACCEPTS_GZIP], body: NO_BYTES });
      return;
    }
    const clientId = exchange.header("clientid");
    if (clientId === undefined) {
      throw new RequestError(404, "This port serves REST under /api/message, and the Java client's HTTP transport");
    }
    if (exchange.method === "HEAD") await this.#open(clientId, exchange);
    else if (exchange.method === "GET") this.#tunnelOf(clientId).poll(exchange);
    else if (exchange.method === "POST") await this.#tunnelOf(clientId).post(exchange);
    else throw new RequestError(405, "The methods are GET, HEAD, POST and OPTIONS");
  }

  async #open(clientId: string, exchange: Exchange): Promise<void> {
    if (clientId.length > MAX_CLIENT_ID_LENGTH) {
      throw new RequestError(400, `A clientID may have at most ${MAX_CLIENT_ID_LENGTH} characters`);
    }
    if (this.#tunnels.has(clientId)) throw new RequestError(400, "This clientID is in use");
    if (this.#tunnels.size >= this.#maxTunnels) {
      throw new RequestError(503, `This listener has its limit of ${this.#maxTunnels} clients`);
    }
    const tunnel: Tunnel = new Tunnel(exchange.peer, this.#context, () => {
      if (this.#tunnels.get(clientId) === tunnel) this.#tunnels.delete(clientId);
    });
    this.#tunnels.set(clientId, tunnel);
    await exchange.respond({ status: 200, headers: tunnel.polls.admit(exchange), body: NO_BYTES });
  }

  #tunnelOf(clientId: string): Tunnel {
    const tunnel = this.#tunnels.get(clientId);
    if (tunnel === undefined) throw new RequestError(410, "This clientID has no connection; a HEAD opens one");
    return tunnel;
  }
}
