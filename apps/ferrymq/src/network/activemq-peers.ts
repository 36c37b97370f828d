import {
  type ActiveMqAttempt,
  type Federation,
  type Log,
  NO_BYTES,
  type Peer,
  type Pipe,
  type PipeHandler,
} from "@ferrymq/commands";
import { DEFAULT_LINK_SETTINGS, type DialRequest, type Network } from "@ferrymq/network";
import type { BridgeHandOver } from "@ferrymq/openwire";
import type { Admit, LinkHost } from "@ferrymq/openwire/link";
import { systemClock } from "@ferrymq/transport";
import type { Setup } from "../setup.ts";
import { VERSION } from "../version.ts";
import type { BrokerGuard } from "./broker-guard.ts";

type LinkModule = typeof import("@ferrymq/openwire/link");

interface Parts {
  readonly federation: Federation;
  readonly guard: BrokerGuard;
  readonly log: Log;
  setup(): Setup;
  network(): Network;
}

/** Starts links with ActiveMQs. Their code is loaded when the first is met. */
export class ActiveMqPeers {
  readonly #parts: Parts;
  readonly #host: LinkHost;

  constructor(parts: Parts) {
    const virtualTopics: LinkHost["virtualTopics"] = () =>
      parts.setup().config.virtualTopics.flatMap((topic) => topic.name.map((name) => ({ ...topic, name })));
    this.#parts = parts;
    this.#host = { federation: parts.federation, clock: systemClock, productVersion: VERSION, virtualTopics };
  }

  readonly dial = (pipe: Pipe, request: DialRequest, attempt: ActiveMqAttempt): PipeHandler =>
    this.#onceLoaded(pipe, ({ dialLink }) => dialLink(pipe, request, attempt, this.#host));

  readonly accept = (handOver: BridgeHandOver): PipeHandler =>
    this.#onceLoaded(handOver.pipe, ({ acceptLink }) =>
      acceptLink(handOver, this.#admit(handOver.pipe.peer), this.#host),
    );

  #admit(peer: Peer): Admit {
    const { guard, log, network } = this.#parts;
    return async ({ name, clientId, settings, credentials }) => {
      const applicant = { credentials, peer, hasProvedSecret: false };
      const connector = { name, clientId, applicant, settings: { ...DEFAULT_LINK_SETTINGS, ...settings } };
      await guard.admit(applicant);
      return (activemq, link) => {
        try {
          return network().acceptActiveMq(connector, activemq, link);
        } catch (error) {
          log.warn({ address: peer.address }, `Refused a link: ${(error as Error).message}`);
          throw error;
        }
      };
    };
  }

  /** Keeps what happens to the pipe until its real handler is there. */
  #onceLoaded(pipe: BridgeHandOver["pipe"], start: (module: LinkModule) => PipeHandler): PipeHandler {
    let handler: PipeHandler | undefined;
    // An empty chunk makes it read what its decoder has already.
    const early: ((handler: PipeHandler) => void)[] = [(real) => real.onData(NO_BYTES, systemClock.now())];
    const pass = (event: (handler: PipeHandler) => void): void => void (handler ? event(handler) : early.push(event));
    pipe.pause();
    import("@ferrymq/openwire/link")
      .then((module) => {
        pipe.resume();
        handler = start(module);
        for (const event of early.splice(0)) event(handler);
      })
      .catch((error: unknown) => {
        this.#parts.log.error({ err: error }, "A link with an ActiveMQ could not be started");
        pipe.close();
      });
    return {
      onData: (chunk, now) => pass((real) => real.onData(chunk, now)),
      onCongestion: (congested) => pass((real) => real.onCongestion(congested)),
      onSilence: () => pass((real) => real.onSilence()),
      onIdle: () => pass((real) => real.onIdle()),
      onClose: () => pass((real) => real.onClose()),
    };
  }
}
