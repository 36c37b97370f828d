import type { EdgeEntry } from "../wire/entries.ts";

/** OpenWire opens with a size, a type of one byte, and this. */
const OPENWIRE_MAGIC = "ActiveMQ";

/** Which protocol the next attempt of one link speaks. A connector does not say whether it leads to an ActiveMQ. */
export class ProtocolGuess {
  isOpenWire: boolean;
  readonly #edge: () => EdgeEntry | undefined;
  #hasJustSwitched = false;

  constructor(edge: () => EdgeEntry | undefined) {
    this.#edge = edge;
    this.isOpenWire = edge()?.activemq !== undefined;
  }

  /** Returns whether to try again at once. An `auto://` listener of ActiveMQ hangs up on us without a word. */
  afterLinkProtocol(firstBytes: Buffer): boolean {
    const isGreeting = firstBytes.includes(OPENWIRE_MAGIC);
    this.isOpenWire = isGreeting || (firstBytes.length === 0 && this.#edge()?.to === undefined);
    return this.#switchesAtOnce(isGreeting);
  }

  afterOpenWire(isFerryMq: boolean): boolean {
    this.isOpenWire = !isFerryMq && this.#edge()?.activemq !== undefined;
    return this.#switchesAtOnce(isFerryMq);
  }

  /** Never twice in a row, or a peer that seems to be both would be dialled without a pause. */
  #switchesAtOnce(isSure: boolean): boolean {
    this.#hasJustSwitched = isSure && !this.#hasJustSwitched;
    return this.#hasJustSwitched;
  }
}
