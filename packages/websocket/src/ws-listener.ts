import { createServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { Acceptor, type Arrival, type Listener } from "@ferrymq/transport";
import { NOT_A_WEBSOCKET } from "./limits.ts";
import type { WebSocketSettings } from "./settings.ts";
import { upgraderFor } from "./ws-upgrade.ts";

/** The `ws` engine. TLS, PROXY headers and limits are those of a TCP listener, whose sockets are passed to HTTP. */
export async function listenWithWs(settings: WebSocketSettings): Promise<Listener> {
  const arrivals = new WeakMap<Duplex, Arrival>();

  const http = createServer((_request, response) => {
    response.writeHead(426, { upgrade: "websocket", connection: "close", "content-type": "text/plain" });
    response.end(NOT_A_WEBSOCKET);
  });
  const acceptor = new Acceptor(settings, (arrival) => {
    arrivals.set(arrival.socket, arrival);
    http.emit("connection", arrival.socket);
    arrival.socket.resume();
  });
  await acceptor.open();

  const upgrade = upgraderFor(settings, settings.context(acceptor.port));
  http.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    const arrival = arrivals.get(socket);
    if (arrival === undefined) return;
    arrivals.delete(socket);
    upgrade(arrival, request, head);
  });
  return acceptor;
}
