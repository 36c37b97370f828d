import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import {
  type AdapterContext,
  Fifo,
  MAX_FRAME_BYTES_BEFORE_LOGIN,
  NO_BYTES,
  type Peer,
  type Timer,
} from "@ferrymq/commands";
import { OpenWireConnection } from "../connection.ts";
import { preferredTerms } from "../negotiation.ts";
import type { FramePipe } from "../scope.ts";
import { joinParts, WireError } from "../wire/bytes.ts";
import { plainEncoder } from "../wire/encoder.ts";
import { type Draft, PLAIN_FORMAT } from "../wire/schema.ts";
import type { Structure } from "../wire/structures.ts";
import { Claim } from "./claim.ts";
import { type Exchange, type Header, RequestError } from "./exchange.ts";
import { readCommand } from "./xstream-reader.ts";
import { writeCommand } from "./xstream-writer.ts";

/** The client gives up after 30 seconds without a command, so a poll that finds none gets a keep-alive. */
export const POLL_MS = 10_000;
/** A client polls as soon as it has opened its tunnel. */
export const FIRST_REQUEST_MS = 10_000;
/** How long a connection that has ended keeps its last words for the client. */
export const LINGER_MS = 5000;
/** A client whose polling thread is busy may skip a keep-alive. */
const SILENT_PERIODS = 3;
const DEFAULT_INACTIVITY_MS = 30_000;
/** With this many commands waiting, the client gets no more messages until it has taken half of them. */
const CONGESTED_COMMANDS = 64;
export const MAX_WAITING_COMMANDS = 100_000;
/** The client sends one command at a time, and perhaps a keep-alive beside it. */
const MAX_POSTS_AT_ONCE = 4;
/** Base64 must fit in one string. */
const MAX_XML_BYTES = 500 * 1024 * 1024;

const KEEP_ALIVE = { kind: "keepAliveInfo" } as const;
const BINARY: Header = ["Content-Type", "application/octet-stream"];

interface Poll {
  readonly exchange: Exchange;
  readonly timer: Timer;
}

/** One client of the HTTP transport, between its requests and a connection. A POST brings a command; a GET takes one. */
export class Tunnel implements FramePipe {
  readonly peer: Peer;
  readonly polls: Claim;
  readonly posts: Claim;
  readonly #context: AdapterContext;
  readonly #connection: OpenWireConnection;
  readonly #onGone: () => void;
  readonly #silenceMs: number;
  readonly #heldPosts: (() => void)[] = [];
  #output = new Fifo<Draft<Structure>>();
  #poll: Poll | undefined;
  #postCount = 0;
  /** Polls that wait, and responses that are being written. */
  #getCount = 0;
  #deadline: Timer;
  #loginCommandId: number | undefined;
  #isLoggedIn = false;
  #isPaused = false;
  #isCongested = false;
  #isClosed = false;
  #hasSaidGoodbye = false;

  constructor(peer: Peer, context: AdapterContext, onGone: () => void) {
    this.peer = peer;
    this.polls = new Claim(peer.certificate?.fingerprint256);
    this.posts = new Claim(peer.certificate?.fingerprint256);
    this.#context = context;
    this.#onGone = onGone;
    // Silence may be the only sign that the client has gone, so watching for it cannot be turned off.
    this.#silenceMs = SILENT_PERIODS * (preferredTerms(context).inactivityMs || DEFAULT_INACTIVITY_MS);
    // With none of a listener's options: a link cannot run on a tunnel, and other brokers' addresses are for TCP.
    this.#connection = new OpenWireConnection(this, context, {});
    this.#deadline = context.clock.after(FIRST_REQUEST_MS, () => this.#connection.onSilence());
    // This transport negotiates nothing. With no options, the connection expects plain frames and sets no idle limits.
    this.#passOn({ kind: "wireFormatInfo", version: PLAIN_FORMAT.version });
  }

  poll(exchange: Exchange): void {
    this.polls.admit(exchange);
    if (this.#poll !== undefined) throw new RequestError(409, "Another GET is waiting for this clientID");
    if (this.#output.length === 0) this.#checkOpen();
    const poll = { exchange, timer: this.#context.clock.after(POLL_MS, () => this.#answer(KEEP_ALIVE)) };
    this.#poll = poll;
    this.#getCount++;
    this.#watchForSilence();
    void exchange.closed.then(() => {
      this.#getCount--;
      // A client gives up a poll only when it stops.
      if (this.#poll === poll) this.end();
      else this.#watchForSilence();
    });
    this.#flush();
  }

  /** The client sends its next command only after the response, so holding that back is what slows it down. */
  async post(exchange: Exchange): Promise<void> {
    const headers = this.posts.admit(exchange);
    if (this.#postCount >= MAX_POSTS_AT_ONCE) throw new RequestError(409, "Other POSTs are waiting for this clientID");
    this.#postCount++;
    this.#watchForSilence();
    try {
      if (this.#isPaused) await Promise.race([new Promise<void>((go) => this.#heldPosts.push(go)), exchange.closed]);
      this.#checkOpen();
      const xml = await this.#readXml(exchange);
      this.#checkOpen();
      this.#receive(readCommand(xml));
    } catch (error) {
      // Later commands must not overtake one that was lost.
      if (!this.#isClosed) this.#connection.fail((error as Error).message);
      throw error instanceof WireError ? new RequestError(400, error.message) : error;
    } finally {
      this.#postCount--;
      this.#watchForSilence();
    }
    await exchange.respond({ status: 200, headers, body: NO_BYTES });
  }

  /** The client is gone, or the listener is. */
  end(): void {
    this.#connection.onClose();
    this.#refusePoll();
    this.#deadline.cancel();
    this.#onGone();
  }

  writeCommand(command: Draft<Structure>): void {
    if (this.#isClosed || command.kind === "wireFormatInfo") return;
    if (command.kind === "response" && command.correlationId === this.#loginCommandId) this.#isLoggedIn = true;
    this.#output.push(command);
    this.#flush();
  }

  write(): void {
    throw new Error("A tunnel takes commands, not frames");
  }

  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
    for (const go of this.#heldPosts.splice(0)) go();
  }

  setIdleLimits(): void {}

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    // The core has taken these messages back.
    const unread = this.#output.toArray().filter(({ kind }) => kind !== "messageDispatch");
    this.#output = new Fifo();
    for (const command of unread) this.#output.push(command);
    this.resume();
    this.#deadline.cancel();
    this.#deadline = this.#context.clock.after(LINGER_MS, () => this.end());
    // A client that is closing gives up its poll itself, and a failover client would take a refusal for a failure.
    if (!this.#hasSaidGoodbye) this.#refusePoll();
  }

  async #readXml(exchange: Exchange): Promise<Buffer> {
    const maxOutputLength = Math.min(
      this.#context.listener.maxFrameBytes,
      this.#isLoggedIn ? MAX_XML_BYTES : MAX_FRAME_BYTES_BEFORE_LOGIN,
    );
    const body = await exchange.readBody(maxOutputLength);
    if (body === undefined) throw new RequestError(413, `A command is over the limit of ${maxOutputLength} bytes`);
    if (exchange.header("content-type") !== "application/x-gzip") return body;
    return promisify(gunzip)(body, { maxOutputLength }).catch(() => {
      throw new RequestError(400, `A compressed command is damaged, or holds more than ${maxOutputLength} bytes`);
    });
  }

  #receive(command: Structure): void {
    if (this.#output.length >= MAX_WAITING_COMMANDS) {
      throw new RequestError(429, `The client has left ${MAX_WAITING_COMMANDS} answers unread`);
    }
    if (command.kind === "wireFormatInfo") return;
    if (command.kind === "shutdownInfo") this.#hasSaidGoodbye = true;
    if (command.kind !== "connectionInfo") {
      this.#passOn(command);
      return;
    }
    // The answer shows that the login has succeeded. A client ignores one that it did not ask for.
    this.#loginCommandId = command.commandId;
    this.#passOn({ ...command, responseRequired: true });
  }

  /** As a frame, so that it meets every check and limit that one over TCP does. */
  #passOn(command: Draft<Structure>): void {
    this.#connection.onData(joinParts(plainEncoder.encode(command)));
  }

  #flush(): void {
    const command = this.#poll && this.#output.shift();
    if (command !== undefined) this.#answer(command);
    const isCongested = this.#output.length >= (this.#isCongested ? CONGESTED_COMMANDS / 2 : CONGESTED_COMMANDS);
    if (isCongested === this.#isCongested) return;
    this.#isCongested = isCongested;
    this.#connection.onCongestion(isCongested);
  }

  #answer(command: Draft<Structure>): void {
    const body = writeCommand(command, this.#context.listener.uriOptions.get("transport.exceptionPackage"));
    const written = this.#takePoll()?.respond({ status: 200, headers: [BINARY], body });
    // The client would ask again, and never know that it had missed a command.
    void written?.then((isWritten) => isWritten || this.end());
  }

  #refusePoll(): void {
    void this.#takePoll()?.respond({ status: 410, headers: [], body: NO_BYTES });
  }

  #takePoll(): Exchange | undefined {
    const poll = this.#poll;
    this.#poll = undefined;
    poll?.timer.cancel();
    return poll?.exchange;
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new RequestError(410, "This connection has ended");
  }

  #watchForSilence(): void {
    if (this.#isClosed) return;
    this.#deadline.cancel();
    if (this.#getCount + this.#postCount > 0) return;
    this.#deadline = this.#context.clock.after(this.#silenceMs, () => this.#connection.onSilence());
  }
}
