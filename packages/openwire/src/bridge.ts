import { isAdvisoryTopic, type Log, NO_REF, type Peer, type Send, type SessionRequest } from "@ferrymq/commands";
import type { Scope } from "./scope.ts";
import type { Wire } from "./wire/structures.ts";

/** How many of the latest messages are recognised if they come again. Many times a bridge's prefetch. */
const REMEMBERED_MESSAGES = 16_384;

/** The session keeps the recent message ids while the ActiveMQ is disconnected. */
export const BRIDGE_SESSION: SessionRequest = { resume: true, keepForMs: 7 * 24 * 3_600_000 };

/** What an ActiveMQ's network connector says of itself before it logs in. */
export type RemoteBroker = Pick<Wire<"brokerInfo">, "brokerName" | "duplex">;

export function logBridge(log: Log, { brokerName, duplex }: RemoteBroker, { address }: Peer): void {
  log.info({ brokerName, address }, "An ActiveMQ forwards to this broker");
  if (duplex) log.warn({ brokerName, address }, "An ActiveMQ asks for a duplex bridge, but nothing is sent back to it");
}

/**
 * Takes what an ActiveMQ's network connector forwards. After a cut or a crash it sends again whatever it saw no answer
 * to, and not in its producers' order, so each message's id is stored with it, in a ring of session records.
 */
export class Bridge {
  readonly #scope: Scope;
  readonly #ring: (string | undefined)[] = [];
  readonly #known = new Set<string>();
  #count = 0;

  constructor(scope: Scope, records: ReadonlyMap<string, string>) {
    this.#scope = scope;
    for (const record of records.values()) {
      const [number, id]: [number, string] = JSON.parse(record);
      this.#remember(number, id);
      this.#count = Math.max(this.#count, number + 1);
    }
  }

  forward(send: Send): void {
    const { ref, message } = send;
    const { destination, details } = message;
    const id = `${details.producerId}:${details.producerSequence} ${destination.key}`;
    // A wildcard also draws the other broker's advisories, which say nothing about this one.
    if (this.#known.has(id) || isAdvisoryTopic(destination)) {
      this.#scope.onOutcome({ kind: "confirmed", ref, result: undefined });
      return;
    }
    const number = this.#count++;
    this.#remember(number, id);
    const record = { key: String(number % REMEMBERED_MESSAGES), value: JSON.stringify([number, id]) };
    const ownRef = this.#scope.expect((refusal) => {
      if (refusal !== undefined) this.#known.delete(id);
      // ActiveMQ drops the whole bridge at any refusal, so a reply whose requester has left is dropped instead.
      if (refusal !== undefined && !(destination.isTemporary && refusal.reason === "not-found")) {
        this.#scope.onOutcome({ kind: "refused", ref, refusal });
      } else if (ref !== NO_REF) {
        this.#scope.onOutcome({ kind: "confirmed", ref, result: undefined });
      }
    });
    const records = message.persistent ? [record] : [];
    this.#scope.submit({ ...send, ref: ownRef, deduplicate: false, isForwarded: true, records });
  }

  #remember(number: number, id: string): void {
    const slot = number % REMEMBERED_MESSAGES;
    this.#known.delete(this.#ring[slot] ?? "");
    this.#ring[slot] = id;
    this.#known.add(id);
  }
}
