import { type Clock, type Destination, RefusalError, type Send } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import { Hook } from "../kernel/hook.ts";
import { forEach, type Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Fullness, Pressure, Resistance } from "../routing/pressure.ts";
import { NARROW_ROUTE_WIDTH } from "../routing/router.ts";
import { type ClientConnection, DEFERRED, type Reply } from "./connection.ts";
import { type HeldSend, HeldSends, type Stream, type Waiter } from "./held-sends.ts";
import type { Sending } from "./sending.ts";

/** Catches space that nothing announces, such as a disk that someone cleared, and sends whose time is up. */
const RETRY_PERIOD_MS = 100;
/** The held sends of clients that have left are kept up to this much in all. */
const MAX_ABANDONED_BYTES = 64 * 1024 * 1024;
/** Once all connections together hold this much, each one's socket is paused at its first held send. */
const MAX_HELD_BYTES = 64 * 1024 * 1024;

/** A client that is over its rate limit is paused sooner, since a fleet of them may be. */
const RATE_LIMITED_HELD_BYTES = 16 * 1024;

const LIMITS: Record<Fullness["usage"], { readonly name: FullReport["usageName"]; readonly text: string }> = {
  memory: { name: "memory", text: "the memory limit is reached" },
  store: { name: "store", text: "the store limit is reached" },
  "store-medium": { name: "store", text: "the store's disk is full, or too few of its replicas are in step" },
  "store-share": {
    name: "store",
    text: "the store limit is nearly reached, and the rest is kept for smaller backlogs",
  },
  temp: { name: "temp", text: "the temporary space limit is reached" },
};

/** A client that is `gone` sends no more, so it need not be slowed for a broker that is only busy. */
type Stance = "waiting" | "gone" | "out-of-time";

/** A send has found no room. */
export interface FullReport {
  readonly connection: ClientConnection;
  readonly destination: Destination;
  readonly usageName: "memory" | "store" | "temp";
  /** How many bytes of it are in use. */
  readonly usageCount: number;
}

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly jobs: Jobs;
  readonly pressure: Pressure;
  readonly sending: Sending;
  readonly turns: Turns;
  readonly warnings: Warnings;
}

/** Holds the sends that have no room, while everything else on their connections carries on. */
export class FlowControl {
  /** A send has been refused, at once or after waiting. */
  readonly refused = new Hook<[connection: ClientConnection, send: Send, error: unknown]>();
  readonly full = new Hook<[report: FullReport]>();
  /** Held sends are about to take what room there is. */
  readonly retrying = new Hook<[]>();
  rateLimitedSends = 0;
  readonly #parts: Parts;
  readonly #holding = new Map<ClientConnection, HeldSends>();
  /** Those of them that do not wait for their rate limit, in the order in which they are served. */
  readonly #toRetry = new Set<ClientConnection>();
  /** By client id: those that have left while some of their sends were still in line. */
  readonly #departed = new Map<string, HeldSends>();
  #heldBytes = 0;
  #retry: "idle" | "due" | "running" | "running-and-due" = "idle";
  #isTimerSet = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get rateLimitedConnections(): number {
    return this.#holding.size - this.#toRetry.size;
  }

  heldBy(connection: ClientConnection): HeldSends | undefined {
    return this.#holding.get(connection);
  }

  allHeld(): Iterable<[ClientConnection, HeldSends]> {
    return [...this.#holding];
  }

  send(connection: ClientConnection, command: Send): Reply {
    const { pressure, sending } = this.#parts;
    let send: Send | undefined;
    let resistance: Resistance | undefined;
    let waitMs = 0;
    try {
      send = sending.rewrite(connection, command);
      if (send === undefined) return undefined;
      const route = sending.routeFor(connection, send);
      const isBehindOthers = this.#holding.size > 0 && this.#isBehindOthers(connection, send);
      resistance = isBehindOthers ? "busy" : pressure.on(send.message, route);
      if (resistance === undefined) {
        waitMs = connection.admission?.sendLimit?.take(send.message.body.length) ?? 0;
        if (waitMs === 0) return sending.accept(connection, send, route);
        resistance = "busy";
      }
      if (resistance !== "busy") this.#reportFull(connection, resistance);
      if (this.#isOutOfPatience(resistance, 0)) throw noSpace(resistance);
    } catch (error) {
      this.refused.emit(connection, command, error);
      throw error;
    }
    this.#hold(connection, send, resistance, waitMs);
    return DEFERRED;
  }

  /** Runs the action once the connection has no held send. */
  afterSendsOf(connection: ClientConnection, action: () => void): void {
    after(this.#holding.get(connection), { mustWait: ({ isEmpty }) => !isEmpty, action });
    this.recheckRate(connection);
  }

  /** The connection's rate limit has changed, or no longer holds it back. */
  recheckRate(connection: ClientConnection): void {
    const held = this.#holding.get(connection);
    if (!held?.isRateLimited) return;
    this.#cancelRateWait(connection, held);
    this.#retryOne(connection, "waiting");
  }

  /** Runs the action once none of the connection's sends waits only because the broker is busy. */
  afterLineOf(connection: ClientConnection, action: () => void): void {
    after(this.#holding.get(connection), { mustWait: ({ line }) => line.length > 0, action });
  }

  /** Runs the action once no send in this transaction is held: on one connection, or with none given, on any. */
  afterSendsIn(transactionId: string, connection: ClientConnection | undefined, action: () => void): void {
    const mustWait = ({ transacted }: HeldSends): boolean => transacted.get(transactionId) > 0;
    const held = connection === undefined ? [...this.#holding.values()].find(mustWait) : this.#holding.get(connection);
    const lookAgain = (): void => this.afterSendsIn(transactionId, connection, action);
    after(held, { mustWait, action: connection === undefined && held !== undefined ? lookAgain : action });
  }

  /** Space may have been freed. */
  retrySoon(): void {
    if (this.#toRetry.size === 0) return;
    if (this.#retry === "running") this.#retry = "running-and-due";
    if (this.#retry !== "idle") return;
    this.#retry = "due";
    this.#parts.jobs.later({ run: () => this.#retryAll() });
  }

  /** A client that sends without asking for confirmation and then leaves still expects its messages to arrive. */
  abandon(connection: ClientConnection): void {
    const held = this.#holding.get(connection);
    if (held === undefined) return;
    held.deadline?.cancel();
    this.#cancelRateWait(connection, held);
    this.#retryOne(connection, "gone");
    if (this.#parts.turns.isStopped || this.#areTooManyAbandoned()) this.#retryOne(connection, "out-of-time");
    const { clientId } = connection;
    if (clientId === undefined || held.line.length === 0) return;
    this.#departed.set(clientId, held);
    this.afterLineOf(connection, () => {
      if (this.#departed.get(clientId) === held) this.#departed.delete(clientId);
      this.retrySoon();
    });
  }

  #isBehindOthers(connection: ClientConnection, send: Send): boolean {
    const held = this.#holding.get(connection);
    if (held !== undefined) return held.line.length > 0 || held.blocks(send) || held.followsAnother;
    return this.#predecessorOf(connection) !== undefined;
  }

  #predecessorOf({ clientId }: ClientConnection): HeldSends | undefined {
    return clientId === undefined ? undefined : this.#departed.get(clientId);
  }

  #hold(connection: ClientConnection, send: Send, resistance: Resistance, rateWaitMs: number): void {
    const { clock, jobs } = this.#parts;
    const held = this.#holding.get(connection) ?? new HeldSends(this.#predecessorOf(connection));
    send.message.unpin();
    const bytesBefore = held.bytes;
    held.add({ send, decide: connection.defer(send.ref), heldAt: clock.monotonic() });
    if (held.line.length === 1 && (resistance !== "busy" || held.blocks(send))) held.stepAside();
    this.#heldBytes += held.bytes - bytesBefore;
    this.#holding.set(connection, held);
    if (rateWaitMs > 0) this.#waitForRate(connection, held, rateWaitMs);
    if (held.isRateLimited) this.rateLimitedSends++;
    else this.#toRetry.add(connection);
    this.#throttle(connection, held);
    this.#setTimer();
    if (jobs.isSliceOver) this.retrySoon();
  }

  /** Counts the message against its sender's rate limit, or starts the wait for that. One that is leaving runs up a debt. */
  #isWithinRate(connection: ClientConnection, held: HeldSends, { message }: Send): boolean {
    const isLeaving = connection.hasSaidGoodbye || connection.state === "closed";
    const waitMs = connection.admission?.sendLimit?.take(message.body.length, isLeaving) ?? 0;
    if (waitMs > 0 && !isLeaving) this.#waitForRate(connection, held, waitMs);
    return !held.isRateLimited;
  }

  #waitForRate(connection: ClientConnection, held: HeldSends, waitMs: number): void {
    this.#toRetry.delete(connection);
    held.rateTimer = this.#parts.jobs.after(waitMs, () => this.recheckRate(connection));
  }

  #cancelRateWait(connection: ClientConnection, held: HeldSends): void {
    held.rateTimer?.cancel();
    held.rateTimer = undefined;
    this.#toRetry.add(connection);
  }

  #areTooManyAbandoned(): boolean {
    if (this.#heldBytes <= MAX_ABANDONED_BYTES) return false;
    let bytes = 0;
    for (const [{ state }, held] of this.#holding) bytes += state === "closed" ? held.bytes : 0;
    return bytes > MAX_ABANDONED_BYTES;
  }

  #retryAll(): void {
    const { jobs } = this.#parts;
    this.retrying.emit();
    const job = forEach([...this.#toRetry], (connection) => this.#retryOne(connection, "waiting"));
    this.#retry = "running";
    jobs.start(job, () => {
      const isDue = this.#retry === "running-and-due";
      this.#retry = "idle";
      if (isDue) this.retrySoon();
    });
  }

  #retryOne(connection: ClientConnection, stance: Stance): void {
    const held = this.#holding.get(connection);
    if (held === undefined || held.isRateLimited) return;
    const bytesBefore = held.bytes;
    for (const stream of held.streams) {
      while (stream.sends.length > 0 && this.#decideFirst(connection, held, stream, stance) === undefined) {}
    }
    if (this.#parts.turns.isStopped || !held.followsAnother) this.#serveLine(connection, held, stance);
    if (held.bytes !== bytesBefore) {
      // Whoever got space goes to the back, so that producers are served in rotation.
      this.#heldBytes -= bytesBefore - held.bytes;
      this.#toRetry.delete(connection);
      if (held.isEmpty) this.#holding.delete(connection);
      else if (!held.isRateLimited) this.#toRetry.add(connection);
      held.deadline?.cancel();
      held.deadline = undefined;
      this.#throttle(connection, held);
    }
    for (const waiter of held.waiters.splice(0)) after(held, waiter);
  }

  #serveLine(connection: ClientConnection, held: HeldSends, stance: Stance): void {
    for (let first = held.line.at(0); first !== undefined; first = held.line.at(0)) {
      const isBlocked = held.streams.size > 0 && held.blocks(first.send);
      const resistance = isBlocked ? undefined : this.#decideFirst(connection, held, undefined, stance);
      if (resistance === "busy") return;
      if (resistance !== undefined) this.#reportFull(connection, resistance);
      if (isBlocked || resistance !== undefined) held.stepAside();
    }
  }

  /** Takes or refuses the first send of the stream, or of the line. If that must go on waiting, returns why. */
  #decideFirst(
    connection: ClientConnection,
    held: HeldSends,
    stream: Stream | undefined,
    stance: Stance,
  ): Resistance | undefined {
    const { clock, jobs, pressure, sending } = this.#parts;
    const { send, decide, heldAt } = (stream?.sends ?? held.line).at(0) as HeldSend;
    if (held.isRateLimited) return "busy";
    try {
      const route = sending.routeFor(connection, send);
      const resistance = pressure.on(send.message, route);
      if (resistance === "busy" && this.#mustSlowDown(stance, route.width)) {
        if (jobs.isSliceOver) this.retrySoon();
        return resistance;
      }
      if (resistance !== undefined && resistance !== "busy") {
        if (stance === "out-of-time" || this.#isOutOfPatience(resistance, clock.monotonic() - heldAt)) {
          throw noSpace(resistance);
        }
        return resistance;
      }
      if (!this.#isWithinRate(connection, held, send)) return "busy";
      const [destination] = route.named;
      if (stream !== undefined && destination.kind === "queue")
        destination.meter.blockedMs += clock.monotonic() - heldAt;
      const result = sending.accept(connection, send, route);
      held.shift(stream);
      decide(() => result);
    } catch (error) {
      held.shift(stream);
      this.refused.emit(connection, send, error);
      if (connection.state === "closed") sending.countUndeliverable(send);
      decide(() => {
        throw error;
      });
    }
    return undefined;
  }

  /** A burst to thousands of subscribers is spread out even if its sender has left, unless the broker is stopping. */
  #mustSlowDown(stance: Stance, width: number): boolean {
    return stance === "waiting" || (width > NARROW_ROUTE_WIDTH && !this.#parts.turns.isStopped);
  }

  #isOutOfPatience(resistance: Resistance, waitedMs: number): resistance is Fullness {
    if (resistance === "busy") return false;
    const { settings } = this.#parts.config;
    const { policy } = resistance.destination;
    const timeoutMs = policy.sendFailIfNoSpaceAfterTimeoutMs ?? settings.sendFailIfNoSpaceAfterTimeoutMs;
    return (policy.sendFailIfNoSpace ?? settings.sendFailIfNoSpace) || (timeoutMs > 0 && waitedMs >= timeoutMs);
  }

  #throttle(connection: ClientConnection, held: HeldSends): void {
    const { config, turns } = this.#parts;
    const { heldBytesPerConnection, heldSendDeadlineMs } = config.settings.limits;
    const ownAllowance = held.isRateLimited ? RATE_LIMITED_HELD_BYTES : heldBytesPerConnection;
    const allowance = this.#heldBytes > Math.max(MAX_HELD_BYTES, heldBytesPerConnection) ? 0 : ownAllowance;
    const mustPause = held.bytes > (held.isPaused ? allowance / 2 : allowance);
    if (mustPause !== held.isPaused) connection.emit({ kind: "throttle", paused: mustPause });
    held.isPaused = mustPause;
    if (!mustPause || connection.state === "closed") return;
    // A paused socket also stops this client's settlements, which may be what would free the space.
    held.deadline ??= turns.after(heldSendDeadlineMs, () => {
      held.deadline = undefined;
      const holdsDeliveries = [...connection.consumers.values()].some(({ unsettled }) => unsettled.length > 0);
      if (holdsDeliveries) this.#retryOne(connection, "out-of-time");
      else this.#throttle(connection, held);
    });
  }

  #setTimer(): void {
    if (this.#isTimerSet) return;
    this.#isTimerSet = true;
    this.#parts.turns.after(RETRY_PERIOD_MS, () => {
      this.#isTimerSet = false;
      if (this.#retry === "idle") this.#retryAll();
      if (this.#holding.size > 0) this.#setTimer();
    });
  }

  #reportFull(connection: ClientConnection, fullness: Fullness): void {
    const { name } = fullness.destination;
    if (fullness.destination.kind === "queue") fullness.destination.meter.blockedSends++;
    this.#parts.warnings.warn(`full-${fullness.usage}`, { destination: name.key }, noSpace(fullness).message);
    const usageName = LIMITS[fullness.usage].name;
    this.full.emit({ connection, destination: name, usageName, usageCount: this.#parts.pressure.usedBytes(usageName) });
  }
}

function after(held: HeldSends | undefined, waiter: Waiter): void {
  if (held !== undefined && waiter.mustWait(held)) held.waiters.push(waiter);
  else waiter.action();
}

function noSpace({ destination, usage }: Fullness): RefusalError {
  return new RefusalError("no-space", `There is no room in ${destination.name.key}: ${LIMITS[usage].text}`);
}
