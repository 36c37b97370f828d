import { createHash } from "node:crypto";
import {
  type Deliver,
  Destination,
  Message,
  NO_BYTES,
  Persistence,
  type RefusalReason,
  type Timer,
} from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";
import { LogThrottle } from "@ferrymq/transport";
import { backOffMs } from "./back-off.ts";
import { diallerFor } from "./diallers.ts";
import { Holdings, localClientIdOf } from "./holdings.ts";
import type { BridgeHost, BridgeSettings, BridgeStatus } from "./host.ts";
import { LocalClient } from "./local-client.ts";
import { Renamer } from "./names.ts";
import { Outbound, outboundRoutesOf } from "./outbound.ts";
import type { Dialler, OnTaken, Site } from "./remote.ts";

const LONGEST_RECONNECT_DELAY_MS = 30_000;
/** After a connection that lasted this long, or got a message across, the delays start afresh. */
const STEADY_AFTER_MS = 10_000;
const REFUSALS_LOGGED_AT_ONCE = 5;
const MAX_ERROR_LENGTH = 1000;
const NOTE = "note";
/** Any other refusal by this broker may pass, so the far side is left to send the message again. */
const LASTING: readonly RefusalReason[] = ["invalid-destination", "invalid-message", "not-authorized"];

/** One bridge: a client of this broker that stays, and a connection to the far side that is made again for ever. */
export class Bridge {
  readonly settings: BridgeSettings;
  holdings = new Holdings();
  onConfirmed: (delivery: Deliver) => void = () => {};
  readonly #host: BridgeHost;
  readonly #dial: Dialler;
  readonly #renamer: Renamer;
  readonly #counts = { sent: 0, received: 0, refused: 0 };
  readonly #refusalLines = new LogThrottle(REFUSALS_LOGGED_AT_ONCE);
  #local: LocalClient | undefined;
  #attempt: AbortController | undefined;
  #retry: Timer | undefined;
  #failures = 0;
  #note: string | undefined;
  #state: BridgeStatus["state"] = "connecting";
  #since: number;
  #lastError: string | undefined;

  constructor(settings: BridgeSettings, host: BridgeHost) {
    this.settings = settings;
    this.#host = host;
    this.#dial = diallerFor(settings, host);
    this.#renamer = new Renamer(settings.routes, "in");
    this.#since = host.clock.now();
  }

  get isUp(): boolean {
    return this.#state === "up";
  }

  get status(): BridgeStatus {
    const { name, shownUrl: url, routes } = this.settings;
    const { waiting, kept } = this.holdings;
    return {
      ...{ name, url, state: this.#state, since: this.#since, lastError: this.#lastError },
      ...{ waiting, kept, ...this.#counts },
      sends: routes.some(({ direction }) => direction !== "in"),
      receives: routes.some(({ direction }) => direction !== "out"),
    };
  }

  /** Resolves once its routes collect, and does not wait for the far side. Never rejects: it tries again. */
  async start(): Promise<void> {
    const [host, settings] = [this.#host, this.settings];
    const local = new LocalClient(host, `${settings.name} (a bridge)`);
    const outbound = new Outbound({
      ...{ host, local, settings },
      onConfirmed: (delivery) => {
        this.#counts.sent++;
        this.#failures = 0;
        this.onConfirmed(delivery);
      },
      onRefused: (cause) => this.#onRefused(cause),
    });
    this.#local = local;
    local.onLost = (cause) => this.#restart(local, cause);
    try {
      this.#note = (await local.connect(localClientIdOf(settings.name))).get(NOTE);
      await outbound.open();
      this.holdings = await Holdings.take(host, local, settings.name, outboundRoutesOf(settings));
      if (this.#local !== local) return;
      this.#publishState("0");
      this.#connect(local, outbound);
    } catch (error) {
      this.#restart(local, (error as Error).message);
    }
  }

  /** Its routes go on collecting. */
  async stop(): Promise<void> {
    this.#publishState("");
    await this.#halt()?.leave();
  }

  #halt(): LocalClient | undefined {
    const local = this.#local;
    this.#local = undefined;
    this.#retry?.cancel();
    this.#attempt?.abort();
    return local;
  }

  /** This broker has ended the bridge's connection to it, as when an operator kicks it. */
  #restart(local: LocalClient, cause: string): void {
    if (this.#local !== local) return;
    this.#report(cause);
    this.#halt()?.close();
    this.#later(() => void this.start());
  }

  #later(action: () => void): void {
    this.#retry = this.#host.clock.after(backOffMs(this.#failures++, LONGEST_RECONNECT_DELAY_MS), action);
  }

  #connect(local: LocalClient, outbound: Outbound): void {
    const { clock } = this.#host;
    const attempt = new AbortController();
    const { signal } = attempt;
    let upAt = Infinity;
    const fail = (cause: string): void => {
      if (signal.aborted) return;
      attempt.abort();
      this.#report(cause);
      if (clock.monotonic() - upAt > STEADY_AFTER_MS) this.#failures = 0;
      this.#later(() => this.#connect(local, outbound));
    };
    this.#attempt = attempt;
    signal.addEventListener("abort", () => outbound.stop());
    this.#dial(this.#siteFor(local, signal, fail)).then(
      (remote) => {
        if (signal.aborted) return;
        upAt = clock.monotonic();
        this.#report(undefined);
        outbound.start(remote);
      },
      (error: Error) => fail(error.message),
    );
  }

  #siteFor(local: LocalClient, signal: AbortSignal, fail: Site["fail"]): Site {
    const [host, settings] = [this.#host, this.settings];
    // Every MQTT broker takes 23 letters and digits, and two plants with one configuration must not share a session.
    const digest = createHash("sha256").update(`${host.federation.brokerId}/${settings.name}`).digest("hex");
    return {
      ...{ host, settings, signal, fail },
      clientId: settings.clientId ?? settings.name.replace(/[-_]/g, "").slice(0, 11) + digest.slice(0, 12),
      inboundRoutes: settings.routes.filter(({ direction }) => direction !== "out"),
      get isFull() {
        return local.isThrottled;
      },
      note: this.#note,
      leaveNote: (value) => {
        if (value !== this.#note) local.tell({ kind: "changeRecords", records: [{ key: NOTE, value }] });
        this.#note = value;
      },
      receive: (message, route, onTaken) => {
        if (!signal.aborted) this.#receive(local, message, route, onTaken, fail);
      },
      onUnreadable: (cause) => this.#onRefused(`A message from the far side was refused: ${cause}`),
      report: (cause) => {
        if (!signal.aborted) this.#report(cause);
      },
    };
  }

  #receive(local: LocalClient, message: Message, route: BridgeRouteConfig, onTaken: OnTaken, fail: Site["fail"]): void {
    const refuse = (cause: string): void => {
      this.#onRefused(`A message from ${message.destination.key} on the far side was refused: ${cause}`);
      onTaken(cause);
    };
    try {
      local.send(this.#renamer.rename(message, route), (refusal) => {
        if (refusal === undefined) {
          this.#counts.received++;
          onTaken();
        } else if (LASTING.includes(refusal.reason) || message.qos === 0) {
          refuse(refusal.message);
        } else {
          fail(`This broker cannot take a message now: ${refusal.message}`);
        }
      });
    } catch (error) {
      refuse((error as Error).message);
    }
  }

  #onRefused(cause: string): void {
    this.#counts.refused++;
    this.#lastError = cause.slice(0, MAX_ERROR_LENGTH);
    if (this.#refusalLines.admit() === undefined) return;
    this.#host.log.warn({ bridge: this.settings.name, refused: this.#counts.refused }, this.#lastError);
  }

  /** It is down for this cause, or else up. Only a change is logged. */
  #report(cause: string | undefined): void {
    const { clock, log } = this.#host;
    const state = cause === undefined ? "up" : "down";
    const reason = cause?.slice(0, MAX_ERROR_LENGTH);
    if (state === this.#state && (reason === undefined || reason === this.#lastError)) return;
    const fields = { bridge: this.settings.name, url: this.settings.shownUrl, reason };
    if (reason === undefined) log.info(fields, "A bridge is up");
    else log.warn(fields, "A bridge is down");
    this.#lastError = reason ?? this.#lastError;
    if (state === this.#state) return;
    if (state === "up" || this.#state === "up") this.#publishState(state === "up" ? "1" : "0");
    this.#state = state;
    this.#since = clock.now();
  }

  /** An empty text clears the topic. */
  #publishState(text: string): void {
    const message = new Message({
      destination: new Destination("topic", ["$SYS", "broker", "bridge", this.settings.name, "state"]),
      body: text === "" ? NO_BYTES : Buffer.from(text),
      bodyKind: "text",
      retain: true,
      persistence: Persistence.none,
      timestamp: this.#host.clock.now(),
    });
    this.#local?.tell({ kind: "send", message });
  }
}
