import type { Node } from "./node.ts";
import type { LinkFrame, Note } from "./wire/frames.ts";

/** More than any network is wide. It ends a note that circles while brokers disagree about the way. */
const MAX_HOPS = 255;

/** Carries notes between any two brokers that are connected now. */
export class Post {
  readonly #node: Node;

  constructor(node: Node) {
    this.#node = node;
  }

  send(to: string, note: Note): void {
    this.relay({ type: "note", from: this.#node.id, to, hopsLeft: MAX_HOPS, note });
  }

  sendToAll(note: Note): void {
    for (const brokerId of this.#node.topology.connectedTo(this.#node.id).keys()) this.send(brokerId, note);
  }

  relay(frame: LinkFrame & { type: "note" }): void {
    const { id, links, topology } = this.#node;
    if (frame.to === id) {
      this.#deliver(frame.from, frame.note);
      return;
    }
    const link = links.on(topology.connectedTo(id).get(frame.to)?.first.key ?? "");
    // A trace must not pile up behind a slow link.
    if (link === undefined || frame.hopsLeft === 0 || (link.isCongested && frame.note.kind === "traced")) return;
    link.sendAfterAdverts({ ...frame, hopsLeft: frame.hopsLeft - 1 });
  }

  #deliver(from: string, note: Note): void {
    const { absences, claims, traces } = this.#node;
    if (note.kind === "claim") claims.onClaim(from, note.claim);
    else if (note.kind === "claim-refused") claims.onRefused(note.clientId, note.refusal);
    else if (note.kind === "trace") traces.onRequest(from, note.id, note.pattern);
    else if (note.kind === "traced") traces.onEvents(note.id, note.events);
    else if (note.kind === "forget") absences.forgetIfUnreachable(note.brokerId);
  }
}
