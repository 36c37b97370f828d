import type { Protocol } from "@ferrymq/commands";
import { StompConnection } from "./connection.ts";

export { stompCodec } from "./codec.ts";

const OPENING_COMMANDS = ["CONNECT", "STOMP"];

export const stompProtocol: Protocol = {
  name: "stomp",
  subprotocols: ["v12.stomp", "v11.stomp", "v10.stomp", "stomp"],
  prefersText: true,

  recognizes(firstBytes): boolean | undefined {
    const start = firstBytes.toString("latin1", 0, 64).replace(/^[\r\n\t ]{0,32}/, "");
    if (OPENING_COMMANDS.some((command) => start.startsWith(command))) return true;
    return OPENING_COMMANDS.some((command) => command.startsWith(start)) ? undefined : false;
  },

  accept: (pipe, context) => new StompConnection(pipe, context),
};
