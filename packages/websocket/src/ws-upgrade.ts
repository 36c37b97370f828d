import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { AdapterContext } from "@ferrymq/commands";
import type { Arrival, PipeSettings } from "@ferrymq/transport";
import { WebSocketServer } from "ws";
import { allowsOrigin, chooseProtocol, describeRefusedOrigin, headersForLogin } from "./handshake.ts";
import { largestMessageBytes } from "./limits.ts";
import type { WebSocketSettings } from "./settings.ts";
import { DeferringWebSocket, WsPipe } from "./ws-pipe.ts";

/** Takes what an HTTP server's `upgrade` event gives. */
export type Upgrade = (arrival: Arrival, request: IncomingMessage, head: Buffer) => void;

/** The `ws` engine's handshake, from the request to a running adapter. */
export function upgraderFor(settings: WebSocketSettings, context: AdapterContext): Upgrade {
  const { protocols, log, maxInactivityMs = 0 } = settings;
  const pipeSettings: PipeSettings = { log, maxInactivityMs };
  const choose = (request: IncomingMessage) => chooseProtocol(protocols, request.headers["sec-websocket-protocol"]);
  const server = new WebSocketServer({
    WebSocket: DeferringWebSocket,
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: largestMessageBytes(context),
    handleProtocols: (_offered, request) => choose(request).subprotocol ?? false,
  });

  return (arrival, request, head) => {
    const { origin } = request.headers;
    if (!allowsOrigin(settings, origin, arrival.peer.certificate !== undefined)) {
      arrival.logRefusal(describeRefusedOrigin(origin));
      refuseUpgrade(arrival.socket, 403, describeRefusedOrigin(origin));
      return;
    }
    const { protocol } = choose(request);
    const peer = { ...arrival.peer, headers: headersForLogin(settings, request.headers) };
    server.handleUpgrade(request, arrival.socket, head, (webSocket) => {
      const pipe = new WsPipe(webSocket, arrival, peer, protocol.prefersText, pipeSettings);
      pipe.start(protocol, context, arrival.adopt(pipe));
    });
  };
}

export function refuseUpgrade(socket: Duplex, status: number, reason: string): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain; charset=utf-8",
    `Content-Length: ${Buffer.byteLength(reason)}`,
  ];
  // Nothing else may be watching this socket, for its errors or for a peer that never hangs up.
  socket.on("error", () => {});
  socket.resume().end(`${head.join("\r\n")}\r\n\r\n${reason}`, () => socket.destroy());
}
