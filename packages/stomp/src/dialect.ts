import type { ListenerOptions } from "@ferrymq/commands";

/** The choices that a listener makes where STOMP clients expect different things. */
export interface Dialect {
  /** What follows the body of each frame that the broker sends. */
  readonly frameEnd: string;
  /** Under `ack:client`, a NACK also covers the earlier messages, as the specification says. ActiveMQ's does not. */
  readonly cumulativeNack: boolean;
  readonly textByContentType: boolean;
}

export function dialectOf({ uriOptions, url }: ListenerOptions): Dialect {
  const flag = (name: string, byDefault: boolean): boolean =>
    (uriOptions.get(`transport.${name}`) ?? String(byDefault)) === "true";
  // Some clients find the end of a frame by ActiveMQ's line feed. Over WebSocket it sends none.
  const isWebSocket = /^wss?:/.test(url);
  return {
    frameEnd: flag("lineFeedAfterFrame", !isWebSocket) ? "\0\n" : "\0",
    cumulativeNack: flag("cumulativeNack", true),
    textByContentType: flag("textByContentType", true),
  };
}
