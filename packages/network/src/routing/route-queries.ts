import type { Destination, Export, Federation, NetworkView, QueuePattern } from "@ferrymq/commands";
import type { NetworkState } from "../link-state/network-state.ts";
import { exportsOf } from "./exports.ts";

type Questions = "exportsOf" | "queuePatterns" | "reachesGroup" | "isQueueLinkedFrom" | "marksRules";

/** Answers what the core asks about the network when it works out a destination's route. */
export class RouteQueries implements Pick<NetworkView, Questions> {
  readonly #federation: Federation;
  readonly #state: NetworkState;
  #queuePatterns: QueuePattern[] | undefined;

  constructor(federation: Federation, state: NetworkState) {
    this.#federation = federation;
    this.#state = state;
  }

  /** Earlier answers no longer hold. */
  invalidate(): void {
    this.#federation.invalidateRoutes();
  }

  onQueuePatternsChanged(): void {
    this.#queuePatterns = undefined;
    this.invalidate();
  }

  exportsOf(topic: Destination): Export[] {
    return exportsOf(this.#state, topic);
  }

  queuePatterns(): readonly QueuePattern[] {
    const { ownId, table } = this.#state;
    this.#queuePatterns ??= table
      .find("queue")
      .filter(({ brokerId }) => brokerId !== ownId)
      .map(({ brokerId, destination }) => ({
        pattern: destination as Destination,
        reaches: (queue) => this.#carries(ownId, brokerId, queue),
      }));
    return this.#queuePatterns;
  }

  reachesGroup(key: string, topic: Destination): boolean {
    const { ownId, table } = this.#state;
    return table.find("group", key).some(({ brokerId }) => this.#carries(ownId, brokerId, topic));
  }

  isQueueLinkedFrom(brokerId: string, queue: Destination): boolean {
    return this.#carries(brokerId, this.#state.ownId, queue);
  }

  marksRules(brokerId: string): boolean {
    return this.#state.table.find("broker", brokerId)[0]?.value.revision !== undefined;
  }

  /** Links that are down count. */
  #carries(from: string, to: string, destination: Destination): boolean {
    return this.#state.topology.reach({ from, live: false, destination }).has(to);
  }
}
