import type { Records } from "../records.ts";
import type { Mark } from "../wire/frames.ts";

const PREFIX = "mark/";

interface Progress {
  readonly peerId: string;
  receivedUpTo: number;
  readonly isFromThisRun: boolean;
  isOpen: boolean;
}

/**
 * The receiver's half of handing messages over exactly once: for each connection, the number of the last batch that it
 * brought. That is stored atomically with the batch's messages, and kept until the sender no longer needs to ask.
 */
export class ReceivedBatches {
  readonly #records: Records;
  readonly #byLinkId = new Map<string, Progress>();

  constructor(records: Records) {
    this.#records = records;
    for (const [linkId, json] of records.under(PREFIX)) {
      const [peerId, receivedUpTo] = JSON.parse(json);
      this.#byLinkId.set(linkId, { peerId, receivedUpTo, isFromThisRun: false, isOpen: false });
    }
  }

  open(linkId: string, peerId: string): void {
    this.#byLinkId.set(linkId, { peerId, receivedUpTo: 0, isFromThisRun: true, isOpen: true });
  }

  close(linkId: string): void {
    const progress = this.#byLinkId.get(linkId);
    if (progress !== undefined) progress.isOpen = false;
  }

  /** A batch with nothing to store needs no write: after a restart its sender will not send it again anyway. */
  enter(linkId: string, number: number, isStored: boolean): void {
    const progress = this.#byLinkId.get(linkId) as Progress;
    progress.receivedUpTo = number;
    if (isStored) this.#records.set(PREFIX + linkId, JSON.stringify([progress.peerId, number]));
  }

  markOf(linkId: string): Mark {
    const progress = this.#byLinkId.get(linkId);
    return [linkId, progress?.receivedUpTo ?? 0, progress?.isFromThisRun !== true];
  }

  closedLinksOf(peerId: string): string[] {
    return [...this.#byLinkId]
      .filter(([, progress]) => progress.peerId === peerId && !progress.isOpen)
      .map(([linkId]) => linkId);
  }

  erase(linkId: string): void {
    if (this.#byLinkId.delete(linkId)) this.#records.set(PREFIX + linkId, undefined);
  }
}
