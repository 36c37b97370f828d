import { Fifo, NO_REF, type Pipe, type Ref, RefusalError } from "@ferrymq/commands";
import type { Dialect } from "./dialect.ts";
import type { Frame } from "./frame.ts";
import { Header } from "./headers.ts";
import { writeLatin1 } from "./syntax.ts";

/** Below this, refs are free for the connection's own commands. */
const FIRST_RECEIPT_REF = 10;
const RECEIPT_START = "RECEIPT\nreceipt-id:";

/** Behind one held send, the receipts of all later frames wait, and the socket is still read. */
const MAX_PENDING_BYTES = 64 * 1024 * 1024;
const OVERHEAD_BYTES = 64;

/** The receipts that a client waits for, in the order of the core's outcomes. Ids go back byte for byte. */
export class Receipts {
  readonly #pipe: Pipe;
  readonly #receiptEnd: string;
  /** Null where the client asked for none. */
  readonly #ids = new Fifo<string | null>();
  #pendingBytes = 0;
  #oldestRef: Ref = FIRST_RECEIPT_REF;

  constructor(pipe: Pipe, { frameEnd }: Dialect) {
    this.#pipe = pipe;
    this.#receiptEnd = `\n\n${frameEnd}`;
  }

  get pendingCount(): number {
    return this.#ids.length;
  }

  /** The ref for the frame's last command. Ask once nothing more can be wrong with the frame. */
  refFor(frame: Frame): Ref {
    return frame.has(Header.receipt) ? this.requiredRefFor(frame) : NO_REF;
  }

  /** Like `refFor`, for a command whose refusal must be told from others' even if the client wants no receipt. */
  requiredRefFor(frame: Frame): Ref {
    const id = frame.has(Header.receipt) ? frame.raw(Header.receipt) : null;
    this.#pendingBytes += (id?.length ?? 0) + OVERHEAD_BYTES;
    if (this.#pendingBytes > MAX_PENDING_BYTES) {
      throw new RefusalError("limit-exceeded", `Too many receipts are awaited: ${this.#ids.length}`);
    }
    this.#ids.push(id);
    return this.#oldestRef + this.#ids.length - 1;
  }

  idOf(ref: Ref): string | undefined {
    return ref >= this.#oldestRef ? (this.#ids.at(ref - this.#oldestRef) ?? undefined) : undefined;
  }

  confirmOldest(): void {
    const id = this.#ids.shift();
    if (id === undefined) return;
    this.#oldestRef++;
    this.#pendingBytes -= (id?.length ?? 0) + OVERHEAD_BYTES;
    if (id !== null) this.write(id);
  }

  write(id: string): void {
    const pipe = this.#pipe;
    const output = pipe.reserve(RECEIPT_START.length + id.length + this.#receiptEnd.length);
    const idStart = writeLatin1(output, pipe.offset, RECEIPT_START);
    pipe.commit(writeLatin1(output, writeLatin1(output, idStart, id), this.#receiptEnd));
  }
}
