import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { AdapterContext } from "@ferrymq/commands";
import { Acceptor, type Arrival, type Listener, type PipeSettings } from "@ferrymq/transport";
import { WebSocketServer } from "ws";
import { allowsOrigin, chooseProtocol, describeRefusedOrigin } from "./handshake.ts";
import { largestMessageBytes, NOT_A_WEBSOCKET } from "./limits.ts";
import type { WebSocketSettings } from "./settings.ts";
import { DeferringWebSocket, WsPipe } from "./ws-pipe.ts";

/** The `ws` engine. TLS, PROXY headers and limits are those of a TCP listener, whose sockets are passed to HTTP. */
export async function listenWithWs(settings: WebSocketSettings): Promise<Listener> {
  const { protocols, log, maxInactivityMs = 0 } = settings;
  const pipeSettings: PipeSettings = { log, maxInactivityMs };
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

  const context: AdapterContext = settings.context(acceptor.port);
  const choose = (request: IncomingMessage) => chooseProtocol(protocols, request.headers["sec-websocket-protocol"]);
  const server = new WebSocketServer({
    WebSocket: DeferringWebSocket,
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: largestMessageBytes(context),
    handleProtocols: (_offered, request) => choose(request).subprotocol ?? false,
  });

  http.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    const arrival = arrivals.get(socket);
    if (arrival === undefined) return;
    arrivals.delete(socket);
    const { origin } = request.headers;
    if (!allowsOrigin(settings, origin, arrival.peer.certificate !== undefined)) {
      arrival.logRefusal(describeRefusedOrigin(origin));
      refuse(socket, 403, describeRefusedOrigin(origin));
      return;
    }
    const { protocol } = choose(request);
    server.handleUpgrade(request, socket, head, (webSocket) => {
      const pipe = new WsPipe(webSocket, arrival, protocol.prefersText, pipeSettings);
      pipe.start(protocol, context, arrival.adopt(pipe));
    });
  });
  return acceptor;
}

function refuse(socket: Duplex, status: number, reason: string): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain; charset=utf-8",
    `Content-Length: ${Buffer.byteLength(reason)}`,
  ];
  socket.resume().end(`${head.join("\r\n")}\r\n\r\n${reason}`);
}
