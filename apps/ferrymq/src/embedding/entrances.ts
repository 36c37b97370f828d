import type { IncomingMessage } from "node:http";
import { Server } from "node:net";
import type { Duplex } from "node:stream";
import { configFromObject, type ListenerConfig } from "@ferrymq/config";
import { routeUpgrades } from "@ferrymq/websocket";
import { checkTexts } from "../client/checks.ts";
import { Entrance, type EntranceHost } from "./entrance.ts";

/** The limits are those of a listener, with the same defaults. */
export interface AttachOptions {
  /** Such as `/mq`. Without it, every WebSocket of the server is taken. */
  readonly path?: string;
  readonly maximumConnections?: number;
  readonly maxFrameSize?: number | string;
  readonly loginTimeout?: number | string;
  readonly maxInactivity?: number | string;
}

export interface Attachment {
  /** Frees the path and closes its clients. The server stays open. */
  close(): Promise<void>;
}

/** The ways into a broker that its program provides: its own HTTP servers, and single streams. */
export class Entrances {
  readonly #host: EntranceHost;
  readonly #attachments = new Set<Attachment>();
  #forStreams: Entrance | undefined;

  constructor(host: EntranceHost) {
    this.#host = host;
  }

  attach(server: Server, { path, ...limits }: AttachOptions = {}): Attachment {
    // An Express app has `on` too, and would silently never be upgraded.
    if (!(server instanceof Server)) {
      throw new TypeError("attach takes Node's server: what app.listen() or serve() returns, or fastify.server");
    }
    checkTexts({ path });
    if (path?.startsWith("/") === false) throw new TypeError(`path must start with a slash, as in "/${path}"`);
    const entrance = new Entrance(connectorFor("ws", limits), this.#host);
    const unroute = routeUpgrades(server, path, (request, socket, head) => entrance.admit(socket, request, head));
    const attachment: Attachment = {
      close: () => {
        this.#attachments.delete(attachment);
        unroute();
        return entrance.close();
      },
    };
    this.#attachments.add(attachment);
    return attachment;
  }

  handle(stream: Duplex, request?: IncomingMessage): void {
    this.#forStreams ??= new Entrance(connectorFor("auto"), this.#host);
    this.#forStreams.admit(stream, request);
  }

  async close(): Promise<void> {
    await Promise.all([this.#forStreams, ...this.#attachments].map((each) => each?.close()));
  }
}

/** Throws a `ConfigError` if a limit is wrong. */
function connectorFor(scheme: string, limits: Omit<AttachOptions, "path"> = {}): ListenerConfig {
  return configFromObject({ transportConnectors: [{ ...limits, uri: `${scheme}://127.0.0.1:0` }] })
    .transportConnectors[0];
}
