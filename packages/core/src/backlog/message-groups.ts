import type { Message } from "@ferrymq/commands";
import type { Attachment } from "./attachment.ts";

/** Beyond either limit on one queue, the tenth of its groups that were used longest ago are free to move. */
const MAX_GROUPS = 100_000;
const MAX_ID_CHARACTERS = 10_000_000;

/** A group's messages go to one consumer, until it leaves or a message closes the group. */
export class MessageGroups {
  /** Least recently used first. */
  readonly #owners = new Map<string, Attachment>();
  #idCharacters = 0;

  allows(attachment: Attachment, message: Message): boolean {
    const owner = this.ownerOf(message);
    return owner === undefined || owner === attachment || !owner.receiver.keepsGroupOf(message);
  }

  ownerOf({ details }: Message): Attachment | undefined {
    return details.groupId === undefined ? undefined : this.#owners.get(details.groupId);
  }

  /** The message is being delivered through this attachment. */
  assign(attachment: Attachment, message: Message): "assigned" | "released-some" {
    const { groupId = "", groupSequence = 0 } = message.details;
    const wasOwned = this.#release(groupId);
    if (groupSequence < 0) return wasOwned ? "released-some" : "assigned";
    this.#owners.set(groupId, attachment);
    this.#idCharacters += groupId.length;
    attachment.groupCount++;
    if (this.#owners.size <= MAX_GROUPS && this.#idCharacters <= MAX_ID_CHARACTERS) return "assigned";
    const oldest = [...this.#owners.keys()].slice(0, Math.ceil(this.#owners.size / 10));
    for (const id of oldest) this.#release(id);
    return "released-some";
  }

  /** Returns whether it owned any. */
  releaseAll(attachment: Attachment): boolean {
    if (attachment.groupCount === 0) return false;
    for (const [groupId, owner] of this.#owners) {
      if (owner === attachment) this.#release(groupId);
    }
    return true;
  }

  #release(groupId: string): boolean {
    const owner = this.#owners.get(groupId);
    if (owner === undefined) return false;
    this.#owners.delete(groupId);
    this.#idCharacters -= groupId.length;
    owner.groupCount--;
    return true;
  }
}

/** Of the peers that could take the message now and own fewer groups than this one, the one that owns the fewest. */
export function leastLoaded(than: Attachment, peers: readonly Attachment[], message: Message): Attachment | undefined {
  let best = than;
  for (const peer of peers) {
    if (best.groupCount === 0) break;
    if (peer.groupCount < best.groupCount && peer.receiver.hasRoom && peer.receiver.wants(message, 0)) best = peer;
  }
  return best === than ? undefined : best;
}
