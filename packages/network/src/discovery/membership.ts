import type { Timer } from "@ferrymq/commands";
import type { DatagramSocket, DiscoveryHost, MulticastGroup, OnDatagram } from "./settings.ts";

const REJOIN_AFTER_MS = 5000;

/** A place in a multicast group. It keeps trying to join, since a broker may start before its network interface. */
export class Membership {
  readonly #host: DiscoveryHost;
  readonly #group: MulticastGroup;
  readonly #onDatagram: OnDatagram;
  #socket: DatagramSocket | undefined;
  #joining: Promise<void>;
  #timer: Timer | undefined;
  #lastProblem: string | undefined;
  #hasLeft = false;

  constructor(host: DiscoveryHost, group: MulticastGroup, onDatagram: OnDatagram) {
    this.#host = host;
    this.#group = group;
    this.#onDatagram = (text, isFromThisMachine) => {
      if (!this.#hasLeft) onDatagram(text, isFromThisMachine);
    };
    this.#joining = this.#join();
  }

  /** Does nothing until it has joined. */
  send(text: string): void {
    this.#socket?.send(text);
  }

  async leave(): Promise<void> {
    this.#hasLeft = true;
    this.#timer?.cancel();
    await this.#joining;
    await this.#socket?.close();
  }

  async #join(): Promise<void> {
    try {
      this.#socket = await this.#host.joinGroup(this.#group, this.#onDatagram);
    } catch (error) {
      if (this.#hasLeft) return;
      const { message } = error as Error;
      if (message !== this.#lastProblem) {
        this.#host.log.error({ group: this.#group.group }, `${message}. It will be tried again`);
      }
      this.#lastProblem = message;
      this.#timer = this.#host.clock.after(REJOIN_AFTER_MS, () => {
        this.#joining = this.#join();
      });
    }
  }
}
