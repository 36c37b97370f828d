import type net from "node:net";
import { Inbox } from "./inbox.ts";
import { closeOf, openSocket } from "./socket.ts";
import { definedOnly, StompError, type StompFrame, type StompHeaders } from "./stomp.ts";

/** A frame's text. Nothing is escaped. */
export function stompFrame(command: string, headers: StompHeaders = {}, body = ""): string {
  const lines = Object.entries(definedOnly(headers)).map(([name, value]) => `${name}:${value}\n`);
  return `${command}\n${lines.join("")}\n${body}\0`;
}

/** A bare socket, for what a library would never send. Frames come as they were on the wire, still escaped. */
export class RawStomp {
  readonly socket: net.Socket;
  readonly frames = new Inbox<StompFrame>("the raw STOMP socket");
  /** The time of each line end between frames, other than the one that ends a frame. */
  readonly heartBeats = new Inbox<number>("the raw STOMP socket's heart-beats");
  readonly closed: Promise<void>;
  #unparsed = Buffer.alloc(0);
  #isAfterFrame = false;

  /** Opens the socket and sends nothing. */
  static async open(port: number): Promise<RawStomp> {
    return new RawStomp(await openSocket(port));
  }

  /** Opens the socket and connects, by default with STOMP 1.2. */
  static async connect(port: number, headers: StompHeaders = {}): Promise<RawStomp> {
    const raw = await RawStomp.open(port);
    const answer = await raw.exchange("CONNECT", { "accept-version": "1.2", host: "localhost", ...headers });
    if (answer.command !== "CONNECTED") throw new StompError(answer.headers);
    return raw;
  }

  constructor(socket: net.Socket) {
    this.socket = socket;
    socket.on("data", (chunk) => this.#parse(chunk));
    this.closed = closeOf(socket);
    socket.on("close", () => {
      for (const inbox of [this.frames, this.heartBeats]) inbox.fail(new Error("The socket has closed"));
    });
  }

  write(command: string, headers: StompHeaders = {}, body = ""): void {
    this.socket.write(stompFrame(command, headers, body));
  }

  /** Writes a frame, and returns the next one that comes. */
  exchange(command: string, headers: StompHeaders = {}, body = ""): Promise<StompFrame> {
    this.write(command, headers, body);
    return this.frames.next();
  }

  #parse(chunk: Buffer): void {
    this.#unparsed = Buffer.concat([this.#unparsed, chunk]);
    for (;;) {
      for (; this.#unparsed[0] === 0x0a; this.#unparsed = this.#unparsed.subarray(1)) {
        if (!this.#isAfterFrame) this.heartBeats.push(Date.now());
        this.#isAfterFrame = false;
      }
      const headEnd = this.#unparsed.indexOf("\n\n");
      if (headEnd === -1) return;
      const [command, ...lines] = this.#unparsed.toString("utf8", 0, headEnd).split("\n");
      // Reversed, so that the first of repeated headers wins.
      const headers = Object.fromEntries(lines.reverse().map((line) => line.split(/:(.*)/s, 2)));
      const bodyEnd = this.#unparsed.indexOf(0, headEnd + 2 + Number(headers["content-length"] ?? 0));
      if (bodyEnd === -1) return;
      const body = this.#unparsed.subarray(headEnd + 2, bodyEnd);
      this.#unparsed = this.#unparsed.subarray(bodyEnd + 1);
      this.#isAfterFrame = true;
      this.frames.push({ command, headers, body, text: body.toString() });
    }
  }
}
