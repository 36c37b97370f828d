import type { Destination } from "@ferrymq/commands";
import { Sender, type SenderParts } from "./sender.ts";

/** Temporary destinations on this broker in the place of an ActiveMQ's. The replies that they get are forwarded. */
export class StandIns {
  readonly #parts: SenderParts;
  readonly #senders = new Map<string, Sender>();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  set(destination: Destination, exists: boolean): void {
    const { core, site } = this.#parts;
    const { key } = destination;
    if (!exists) {
      this.#senders.get(key)?.close(() => {
        core.submit({ kind: "deleteDestination", destination }, () => site.standIns.delete(key));
      });
      this.#senders.delete(key);
    } else if (!site.standIns.has(key)) {
      site.standIns.add(key);
      core.submit({ kind: "createDestination", destination });
      this.#senders.set(key, new Sender(this.#parts).open({ destination }));
    }
  }

  /** They end with the link's connection to the core. */
  onLinkClosed(): void {
    for (const key of this.#senders.keys()) this.#parts.site.standIns.delete(key);
  }
}
