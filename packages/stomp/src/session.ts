import { type Connection, type Pipe, unreachable } from "@ferrymq/commands";
import { Consumers } from "./consumers.ts";
import { DestinationNames } from "./destinations.ts";
import type { Dialect } from "./dialect.ts";
import type { Frame } from "./frame.ts";
import type { Handshake } from "./handshake.ts";
import { Header } from "./headers.ts";
import type { Receipts } from "./receipts.ts";
import { SendReader } from "./send.ts";
import { ProtocolError } from "./syntax.ts";

export interface SessionOptions {
  readonly connection: Connection;
  readonly pipe: Pipe;
  readonly receipts: Receipts;
  readonly handshake: Handshake;
  readonly dialect: Dialect;
}

/** Turns the frames between CONNECTED and DISCONNECT into commands. */
export class Session {
  readonly consumers: Consumers;
  readonly #connection: Connection;
  readonly #receipts: Receipts;
  readonly #names: DestinationNames;
  readonly #sendReader: SendReader;

  constructor({ connection, pipe, receipts, handshake, dialect }: SessionOptions) {
    const { version, clientId } = handshake;
    const names = new DestinationNames(connection);
    this.consumers = new Consumers({ connection, pipe, receipts, names, version, dialect, clientId });
    this.#connection = connection;
    this.#receipts = receipts;
    this.#names = names;
    this.#sendReader = new SendReader(names, dialect);
  }

  handle(frame: Frame, now: number): void {
    switch (frame.command) {
      case "SEND":
        this.#send(frame, now);
        break;
      case "ACK":
      case "NACK":
        this.consumers.acknowledgements.handle(frame);
        break;
      case "SUBSCRIBE":
        this.consumers.subscribe(frame);
        break;
      case "UNSUBSCRIBE":
        this.consumers.unsubscribe(frame);
        break;
      case "BEGIN":
        this.#transact(frame, "begin");
        break;
      case "COMMIT":
        this.#transact(frame, "commit");
        break;
      case "ABORT":
        this.#transact(frame, "rollback");
        break;
      case "CONNECT":
      case "STOMP":
      case "DISCONNECT":
        throw new ProtocolError(`${frame.command} is out of place: the client is already connected`);
      default:
        unreachable(frame.command);
    }
  }

  #send(frame: Frame, now: number): void {
    const destinations = this.#names.ofFrame(frame);
    const message = this.#sendReader.read(frame, destinations[0], now);
    const alsoTo = destinations.length > 1 ? destinations.slice(1) : undefined;
    const transactionId = frame.text(Header.transaction);
    this.#connection.submit({ kind: "send", ref: this.#receipts.refFor(frame), message, alsoTo, transactionId });
  }

  #transact(frame: Frame, kind: "begin" | "commit" | "rollback"): void {
    const transactionId = frame.requiredText(Header.transaction);
    if (kind !== "begin") this.consumers.acknowledgements.endTransaction(transactionId, kind === "rollback");
    this.#connection.submit({ kind, ref: this.#receipts.refFor(frame), transactionId });
  }
}
