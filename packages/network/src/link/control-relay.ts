import type { NetworkState } from "../link-state/network-state.ts";
import type { ControlMessage, LinkFrame } from "../wire/frames.ts";
import type { OpenLinks } from "./open-links.ts";

/** More than any network is wide. It ends a message that circles while brokers disagree about the way. */
const MAX_HOPS = 255;

/** Carries control messages between any two brokers that are connected now. They are not stored, and may be lost. */
export class ControlRelay {
  readonly #state: NetworkState;
  readonly #links: OpenLinks;
  readonly #deliver: (from: string, message: ControlMessage) => void;

  constructor(state: NetworkState, links: OpenLinks, deliver: (from: string, message: ControlMessage) => void) {
    this.#state = state;
    this.#links = links;
    this.#deliver = deliver;
  }

  send(to: string, message: ControlMessage): void {
    this.relay({ type: "note", from: this.#state.ownId, to, hopsLeft: MAX_HOPS, note: message });
  }

  sendToAll(message: ControlMessage): void {
    const { ownId, topology } = this.#state;
    for (const brokerId of topology.connectedTo(ownId).keys()) this.send(brokerId, message);
  }

  relay(frame: LinkFrame & { type: "note" }): void {
    const { ownId, topology } = this.#state;
    if (frame.to === ownId) {
      this.#deliver(frame.from, frame.note);
      return;
    }
    const link = this.#links.on(topology.connectedTo(ownId).get(frame.to)?.first.key ?? "");
    // A trace must not pile up behind a slow link.
    if (link?.state !== "ready" || frame.hopsLeft === 0 || (link.isCongested && frame.note.kind === "traced")) return;
    link.sendAfterAdvertising({ ...frame, hopsLeft: frame.hopsLeft - 1 });
  }
}
