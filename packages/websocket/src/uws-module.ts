import { createRequire } from "node:module";
import { ListenError } from "@ferrymq/transport";

// The part of uWebSockets.js 20 that we use. It is no dependency of ours, so neither are its types.

export interface UwsSocket<Data = unknown> {
  send(message: Uint8Array, isBinary: boolean): number;
  ping(): number;
  cork(action: () => void): unknown;
  getBufferedAmount(): number;
  getUserData(): Data;
  end(code: number, reason: string): void;
  close(): void;
}

export interface UwsRequest {
  /** Empty if there is none. */
  getHeader(lowerCaseName: string): string;
  forEach(visit: (lowerCaseName: string, value: string) => void): void;
}

export interface UwsResponse {
  writeStatus(status: string): UwsResponse;
  writeHeader(name: string, value: string): UwsResponse;
  end(body: string, closeConnection: boolean): unknown;
  getRemoteAddress(): ArrayBuffer;
  getRemotePort?(): number;
  upgrade(data: unknown, key: string, subprotocol: string, extensions: string, context: unknown): void;
}

export interface UwsBehaviour<Data> {
  maxPayloadLength: number;
  maxBackpressure: number;
  idleTimeout: number;
  sendPingsAutomatically: boolean;
  upgrade(response: UwsResponse, request: UwsRequest, context: unknown): void;
  open(socket: UwsSocket<Data>): void;
  message(socket: UwsSocket<Data>, message: ArrayBuffer): void;
  ping(socket: UwsSocket<Data>, payload: ArrayBuffer): void;
  pong(socket: UwsSocket<Data>): void;
  drain(socket: UwsSocket<Data>): void;
  close(socket: UwsSocket<Data>): void;
}

export interface UwsApp {
  ws<Data>(pattern: string, behaviour: UwsBehaviour<Data>): UwsApp;
  any(pattern: string, handler: (response: UwsResponse) => void): UwsApp;
  /** Calls back before it returns. */
  listen(host: string, port: number, options: number, callback: (listenSocket: object | false) => void): UwsApp;
  close?(): void;
}

export interface UwsModule {
  App(): UwsApp;
  SSLApp(options: Record<string, string>): UwsApp;
  us_listen_socket_close(listenSocket: object): void;
}

/** A name is looked for from the working directory, and then from where FerryMQ is installed. */
export function loadUws(nameOrPath = "uWebSockets.js"): UwsModule {
  const require = createRequire(import.meta.url);
  let file: string;
  try {
    file = require.resolve(nameOrPath, { paths: [process.cwd(), import.meta.dirname] });
  } catch (error) {
    throw new ListenError(
      `The uws engine needs uWebSockets.js, and "${nameOrPath}" was not found. Install it from its makers ` +
        '(github.com/uNetworking/uWebSockets.js), give its path as "uwsModule", or use the ws engine',
      { cause: error },
    );
  }
  let module: Partial<UwsModule>;
  try {
    module = require(file);
  } catch (error) {
    const reason = (error as Error).message.split("\n")[0];
    throw new ListenError(`uWebSockets.js at ${file} does not load on Node ${process.version}: ${reason}`);
  }
  if (typeof module.App !== "function" || typeof module.us_listen_socket_close !== "function") {
    throw new ListenError(`${file} is not uWebSockets.js 20`);
  }
  return module as UwsModule;
}
