import { Fifo, NO_BYTES } from "@ferrymq/commands";

/** A stream that opens with a preamble, and goes on in frames whose header gives the length of their body. */
export interface Framing {
  readonly preambleBytes: number;
  readonly headerBytes: number;
  /** Throws if the peer speaks another protocol. */
  checkPreamble(preamble: Buffer): void;
  /** Throws if no such frame is allowed now. */
  bodyBytes(header: Buffer): number;
}

/** Takes chunks that may end anywhere. Its memory follows the bytes that have arrived, never an announced length. */
export class FrameSplitter {
  readonly #framing: Framing;
  readonly #chunks = new Fifo<Buffer>();
  /** How much of the first chunk has been used. */
  #offset = 0;
  #available = 0;
  #hasPreamble = false;
  #begun: { readonly header: Buffer; readonly bodyBytes: number } | undefined;

  constructor(framing: Framing) {
    this.#framing = framing;
  }

  feed(chunk: Buffer): void {
    if (chunk.length > 0) this.#chunks.push(chunk);
    this.#available += chunk.length;
  }

  /** The next whole frame, or undefined until more bytes arrive. */
  next(): { readonly header: Buffer; readonly body: Buffer } | undefined {
    const framing = this.#framing;
    if (!this.#hasPreamble) {
      if (this.#available < framing.preambleBytes) return undefined;
      framing.checkPreamble(this.#take(framing.preambleBytes));
      this.#hasPreamble = true;
    }
    if (this.#begun === undefined) {
      if (this.#available < framing.headerBytes) return undefined;
      const header = this.#take(framing.headerBytes);
      this.#begun = { header, bodyBytes: framing.bodyBytes(header) };
    }
    const { header, bodyBytes } = this.#begun;
    if (this.#available < bodyBytes) return undefined;
    this.#begun = undefined;
    return { header, body: this.#take(bodyBytes) };
  }

  /** Copies only what lies in more than one chunk. */
  #take(byteCount: number): Buffer {
    const parts: Buffer[] = [];
    for (let left = byteCount; left > 0; ) {
      const chunk = this.#chunks.at(0) as Buffer;
      const part = chunk.subarray(this.#offset, this.#offset + left);
      parts.push(part);
      left -= part.length;
      this.#offset += part.length;
      if (this.#offset < chunk.length) continue;
      this.#chunks.shift();
      this.#offset = 0;
    }
    this.#available -= byteCount;
    return parts.length > 1 ? Buffer.concat(parts) : (parts[0] ?? NO_BYTES);
  }
}
