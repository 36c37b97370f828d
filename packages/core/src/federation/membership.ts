import type { Demand, NetworkView } from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";

/** A hand-over, or the count of them: it says for itself what other brokers must know. */
export interface Announcer {
  demand(): Demand[];
}

/** This broker's place in a network, if it has one. */
export class Membership {
  /** Undefined while this broker is on its own. */
  network: NetworkView | undefined;
  readonly joined = new Hook<[network: NetworkView]>();
  /** What it has to say has changed. */
  readonly announced = new Hook<[announcer: Announcer]>();

  join(network: NetworkView): void {
    this.network = network;
    this.joined.emit(network);
  }
}
