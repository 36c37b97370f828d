import type { Timer } from "@ferrymq/commands";
import type { Dial } from "../settings.ts";
import type { ConnectorSettings, DiscoveryHost, PeerAddress } from "./settings.ts";

/** Up to this share of each delay is left out, so that brokers which lost one hub do not all come back together. */
const JITTER = 0.25;

/**
 * idle: not dialling until `start`.
 * waiting: for the next attempt.
 * dialling: an attempt is under way.
 * up: the link works.
 * ended: stopped or removed, or the address is this broker's own.
 */
type State = "idle" | "waiting" | "dialling" | "up" | "ended";

export function urlOfTarget(addresses: readonly PeerAddress[]): string {
  const urls = addresses.map(({ url }) => url);
  return urls.length === 1 ? urls[0] : `masterslave:(${urls.join(",")})`;
}

/** Keeps one link up for ever, to the first of its addresses that answers. */
export class Redialler {
  hasBeenUp = false;
  readonly #host: DiscoveryHost;
  readonly #connector: ConnectorSettings;
  readonly #addresses: readonly PeerAddress[];
  readonly #dial: Dial;
  readonly #abort = new AbortController();
  #state: State = "idle";
  #isWanted = false;
  #isRemoved = false;
  #nextAddress = 0;
  #delayMs: number;
  #timer: Timer | undefined;

  constructor(host: DiscoveryHost, connector: ConnectorSettings, addresses: readonly PeerAddress[]) {
    this.#host = host;
    this.#connector = connector;
    this.#addresses = addresses;
    this.#delayMs = connector.backOff.initialReconnectDelay;
    const { name, link, credentials, secret } = connector;
    this.#dial = host.addDial({
      name,
      url: urlOfTarget(addresses),
      settings: link,
      // Anyone may announce an address, so whoever answers there is told no password.
      ...(connector.discovery.kind === "multicast" ? { secret } : { credentials }),
      openPipe: (handle) => connector.dialler.open(addresses[this.#nextAddress], handle, this.#abort.signal),
      onUp: () => this.#onUp(),
      onDown: ({ isSelf, isWrongProtocol }) => {
        if (isSelf) this.#onFoundSelf();
        else if (isWrongProtocol && this.#state === "dialling") this.#attempt();
        else this.#onDown();
      },
    });
  }

  start(): void {
    this.#isWanted = true;
    if (this.#state !== "idle") return;
    this.#delayMs = this.#connector.backOff.initialReconnectDelay;
    this.#attempt();
  }

  /** Makes no more attempts until `start`. A link that is up stays up. */
  rest(): void {
    this.#isWanted = false;
    if (this.#state !== "waiting") return;
    this.#timer?.cancel();
    this.#state = "idle";
  }

  /** Closes the link. What is kept for its peer stays. */
  stop(): void {
    this.#state = "ended";
    this.#timer?.cancel();
    this.#abort.abort();
  }

  /** Stops, in favour of the same link under other settings. That one has yet to be started. */
  replacedFor(connector: ConnectorSettings, addresses = this.#addresses): Redialler {
    this.stop();
    const successor = new Redialler(this.#host, connector, addresses);
    successor.hasBeenUp = this.hasBeenUp;
    return successor;
  }

  remove(): void {
    this.stop();
    if (!this.#isRemoved) this.#dial.remove();
    this.#isRemoved = true;
  }

  #attempt(): void {
    this.#state = "dialling";
    const address = this.#addresses[this.#nextAddress];
    const opening = this.#connector.dialler.open(
      address,
      (pipe) => this.#dial.connect(pipe, address.url),
      this.#abort.signal,
    );
    opening.catch((error: Error) => {
      if (this.#state === "ended") return;
      this.#dial.reportFailure(error.message);
      this.#onDown();
    });
  }

  #onUp(): void {
    if (this.#state === "ended") return;
    this.#state = "up";
    this.hasBeenUp = true;
    this.#delayMs = this.#connector.backOff.initialReconnectDelay;
  }

  #onFoundSelf(): void {
    if (this.#state !== "ended") this.remove();
  }

  #onDown(): void {
    if (this.#state === "ended") return;
    this.#nextAddress = this.#state === "up" ? 0 : (this.#nextAddress + 1) % this.#addresses.length;
    if (!this.#isWanted) {
      this.#state = "idle";
    } else if (this.#nextAddress > 0) {
      this.#attempt();
    } else {
      this.#state = "waiting";
      this.#timer = this.#host.clock.after(this.#takeDelay(), () => this.#attempt());
    }
  }

  #takeDelay(): number {
    const { maxReconnectDelay, useExponentialBackOff, backOffMultiplier } = this.#connector.backOff;
    const delayMs = Math.min(this.#delayMs, maxReconnectDelay);
    if (useExponentialBackOff) this.#delayMs = delayMs * backOffMultiplier;
    return delayMs * (1 - JITTER * this.#host.random());
  }
}
