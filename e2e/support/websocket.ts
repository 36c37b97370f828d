import { once } from "node:events";
import type { Duplex } from "node:stream";
import { createWebSocketStream, WebSocket } from "ws";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { Inbox } from "./inbox.ts";

/** Text messages arrive as strings, and binary ones as buffers. */
export async function openWebSocket(url, subprotocols = [], options = {}) {
  const socket = new WebSocket(url, subprotocols, options);
  cleanUpLater(() => socket.terminate());
  const messages = new Inbox("a WebSocket");
  socket.on("message", (data, isBinary) => messages.push(isBinary ? data : data.toString()));
  socket.on("error", () => {});
  const closed = new Promise((resolve) => socket.on("close", resolve));
  closed.then((code) => messages.fail(new Error(`The WebSocket closed with ${code}`)));
  await once(socket, "open");
  return { socket, messages, closed };
}

/** For `connectStomp`. */
export async function openStompWebSocket(url: string, options = {}): Promise<Duplex> {
  const socket = new WebSocket(url, "v12.stomp", options);
  cleanUpLater(() => socket.terminate());
  await once(socket, "open");
  return createWebSocketStream(socket);
}
