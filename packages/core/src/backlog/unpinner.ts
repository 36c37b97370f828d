import type { Broker } from "../broker.ts";
import type { Consumer } from "../clients/consumer.ts";
import type { Backlog } from "./backlog.ts";
import type { Entry } from "./entry.ts";

const PERIOD_MS = 100;

/**
 * A message is a slice of the chunk that it was read in, and pins all of it. Copying each one is slow, and in a backlog
 * that is flowing most are gone within milliseconds. So there only those that are met on two visits in a row are copied.
 */
export class Unpinner {
  readonly #broker: Broker;
  #backlogs: Backlog[] = [];

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  visitSoon(backlog: Backlog): void {
    if (backlog.awaitsUnpinning) return;
    backlog.awaitsUnpinning = true;
    if (this.#backlogs.push(backlog) === 1) this.#broker.turns.after(PERIOD_MS, () => this.#visitAll());
  }

  #visitAll(): void {
    // A wildcard consumer is on many backlogs, and is visited once.
    const consumers = new Set<Consumer>();
    const backlogs = this.#backlogs.splice(0);
    for (const backlog of backlogs) {
      backlog.awaitsUnpinning = false;
      for (const { consumer } of backlog.dispatcher.rota.members) consumers.add(consumer);
    }
    for (const { window } of backlogs.flatMap(({ lanes }) => lanes)) {
      for (const entry of window.toArray()) this.#visit(entry);
    }
    for (const { unsettled } of consumers) {
      for (const { entry } of unsettled.toArray()) this.#visit(entry);
    }
  }

  #visit(entry: Entry | undefined): void {
    if (entry === undefined || entry.unpinnerVisits === 2) return;
    if (++entry.unpinnerVisits === 2) entry.message.unpin();
    else this.visitSoon(entry.lane.backlog);
  }
}
