import type { EntryBacklog } from "./entry.ts";
import type { Lane } from "./lane.ts";
import type { Receiver, Source } from "./receiver.ts";

/** How far a filtered receiver has looked in a lane, so that it tests each message once. */
export interface Position {
  /** It wants nothing in the window up to this sequence. */
  passed: number;
  /** It wants nothing on disk up to this sequence. */
  scanned: number;
  isScanning: boolean;
}

/** A dispatcher, as its attachments see it. */
export interface AttachmentHost {
  readonly backlog: EntryBacklog;
  /** How many of its attachments wait in their receivers' lines. */
  inLineCount: number;
  hasNothingFor(attachment: Attachment): boolean;
  resume(attachment: Attachment): void;
  detach(attachment: Attachment): void;
}

/** One receiver's tie to one backlog. */
export class Attachment implements Source {
  readonly receiver: Receiver;
  isAttached = true;
  /** The round of dispatch in which it last had to wait for the disk. */
  blockedInRound = -1;
  /** How many of the queue's message groups it owns. */
  groupCount = 0;
  positions: Map<Lane, Position> | undefined;
  readonly #host: AttachmentHost;
  readonly #onDetached: ((attachment: Attachment) => void) | undefined;
  #isInLine = false;

  constructor(host: AttachmentHost, receiver: Receiver, onDetached?: (attachment: Attachment) => void) {
    this.#host = host;
    this.receiver = receiver;
    this.#onDetached = onDetached;
  }

  get backlog(): EntryBacklog {
    return this.#host.backlog;
  }

  get isInLine(): boolean {
    return this.#isInLine;
  }

  set isInLine(isInLine: boolean) {
    if (this.isAttached) this.#host.inLineCount += Number(isInLine) - Number(this.#isInLine);
    this.#isInLine = isInLine;
  }

  get isExhausted(): boolean {
    return this.#host.hasNothingFor(this);
  }

  resume(): void {
    this.#host.resume(this);
  }

  close(): void {
    if (!this.isAttached) return;
    if (this.#isInLine) this.#host.inLineCount--;
    this.isAttached = false;
    this.receiver.sources.delete(this);
    this.#host.detach(this);
    this.#onDetached?.(this);
  }
}
