import { Socket } from "node:net";
import { Duplex } from "node:stream";

type Remote = Partial<Pick<Socket, "remoteAddress" | "remotePort">>;
type Done = (error?: Error | null) => void;

/** Makes a connection that another server has accepted, or any stream, behave as a listener's own sockets do. */
export function asSocket(stream: Duplex, remote: Remote): Socket {
  if (!(stream instanceof Socket) || stream.readableEncoding !== null) {
    // Pipes use only what every stream has.
    return new StreamSocket(stream, remote) as Duplex as Socket;
  }
  stream.allowHalfOpen = true;
  return stream.setNoDelay(true).setTimeout(0);
}

/**
 * Unlike a socket, a stream may keep a chunk that it has reported as written, answer from within a write, give text in
 * place of bytes, and never close. This hides all that.
 */
class StreamSocket extends Duplex {
  readonly remoteAddress: string | undefined;
  readonly remotePort: number | undefined;
  readonly #stream: Duplex;

  constructor(stream: Duplex, { remoteAddress, remotePort }: Remote) {
    super();
    this.remoteAddress = remoteAddress;
    this.remotePort = remotePort;
    this.#stream = stream;
    stream.on("data", (chunk: Uint8Array | string) => {
      const bytes = typeof chunk === "string" ? Buffer.from(chunk, stream.readableEncoding ?? "utf8") : chunk;
      if (!this.push(Buffer.from(bytes))) stream.pause();
    });
    stream.on("end", () => this.push(null));
    stream.on("error", (error) => this.destroy(error));
    // What it sent before it closed is still read.
    stream.on("close", () => this.push(null));
  }

  override _read(): void {
    this.#stream.resume();
  }

  override _writev(writes: { chunk: Buffer }[], done: Done): void {
    const copy = Buffer.concat(writes.map(({ chunk }) => chunk));
    setImmediate(() => this.#stream.write(copy, done));
  }

  override _final(done: Done): void {
    this.#stream.end(done);
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#stream.destroy();
    done(error);
  }
}
