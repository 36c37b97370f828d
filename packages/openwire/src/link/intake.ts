import { type Destination, type LinkSite, type Message, type Refusal, RefusalError } from "@ferrymq/commands";
import { destinationsOf } from "../names.ts";
import { fromActiveMq } from "../stored-message.ts";
import type { WireMessage } from "../wire/structures.ts";
import type { CoreClient } from "./core-client.ts";
import type { LinkHost } from "./host.ts";
import type { Lists } from "./lists.ts";
import { RecentIds } from "./recent-ids.ts";
import { isSpareCopy, withoutMark } from "./spare-copies.ts";

type Done = (refusal: Refusal | undefined) => void;

interface Parts {
  readonly core: CoreClient;
  readonly host: LinkHost;
  readonly lists: Lists;
  readonly site: LinkSite;
  readonly peerId: string;
  /** Of the link's session. */
  readonly records: ReadonlyMap<string, string>;
  /** A message names it for its reply. */
  onReplyTo(destination: Destination): void;
}

export function brokerPathOf({ brokerPath }: Pick<WireMessage, "brokerPath">): string[] {
  return brokerPath?.flatMap((broker) => broker?.value ?? []) ?? [];
}

/** Publishes what comes from an ActiveMQ, once each. */
export class Intake {
  readonly recentIds: RecentIds;
  readonly #parts: Parts;
  /** ActiveMQ has filled its own consumer queues, and those that the link carries are forwarded on demand. */
  readonly #hasCopyFor = (queue: Destination): boolean => this.#parts.lists.carries(queue);

  constructor(parts: Parts) {
    this.#parts = parts;
    this.recentIds = new RecentIds(parts.records);
  }

  /** Calls `done` once the message is safe here, or is known to be of no use. */
  take(wire: WireMessage, done: Done): void {
    try {
      const [destination] = destinationsOf(wire.destination);
      const path = brokerPathOf(wire);
      const isBack = path.map(withoutMark).some(this.#parts.site.isInNetwork);
      const isEcho = isBack && (!destination.isQueue || isSpareCopy(this.#parts.host, destination, path));
      if (isEcho || this.#parts.lists.leavesOut(destination)) done(undefined);
      else this.#publish(wire, this.#toMessage(wire, destination, path), isBack, done);
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      done(error);
    }
  }

  #toMessage(wire: WireMessage, destination: Destination, path: string[]): Message {
    const message = fromActiveMq(wire, destination);
    const brokerPath = [...new Set([...path, this.#parts.peerId])];
    return message.with({ details: { ...message.details, brokerPath, user: wire.userId ?? undefined } });
  }

  /** The core recognises the repeats of a topic's messages, which also come of subscriptions that overlap. */
  #publish(wire: WireMessage, message: Message, isBack: boolean, done: Done): void {
    const { core, onReplyTo, site } = this.#parts;
    const { destination } = message;
    const isRemembered = destination.isQueue && message.persistent;
    if (isRemembered && this.recentIds.has(message, wire.brokerInTime)) {
      done(undefined);
      return;
    }
    if (wire.replyTo?.kind.startsWith("temp-")) onReplyTo(destinationsOf(wire.replyTo)[0]);
    site.traffic.received++;
    const records = isRemembered ? [this.recentIds.add(message, wire.brokerInTime)] : undefined;
    // A virtual topic's copy that has been here before would be taken for a repeat.
    core.submit({ kind: "send", message, records, isForwarded: !isBack, hasCopyFor: this.#hasCopyFor }, (refusal) => {
      if (refusal !== undefined) this.recentIds.forget(message);
      // A reply whose requester has left is dropped.
      done(destination.isTemporary && refusal?.reason === "not-found" ? undefined : refusal);
    });
  }
}
