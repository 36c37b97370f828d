import type { Backlog } from "../backlog/backlog.ts";
import type { Consumer } from "../clients/consumer.ts";
import { type Cause, count, duration, nameOfClient, STUCK_AFTER_MS } from "./findings.ts";

const MAX_CONSUMERS_EXPLAINED = 10;

/** How many of the backlog's messages the consumer holds. */
function heldBy({ sources, unsettled }: Consumer, backlog: Backlog): number {
  if (backlog.counters.inFlight === 0) return 0;
  if (sources.size === 1) return unsettled.length;
  backlog.parts.jobs.charge(unsettled.length / 16);
  return unsettled.toArray().filter(({ entry }) => entry?.backlog === backlog).length;
}

/**
 * The consumers that keep the backlog's messages from moving, the longest stuck first.
 * `offered` are those that waiting messages may go to. Those that are only busy are summed up in one finding.
 */
export function explainConsumers(backlog: Backlog, all: readonly Consumer[], offered: ReadonlySet<Consumer>): Cause[] {
  const now = backlog.parts.clock.monotonic();
  const isInTheWay = (consumer: Consumer): boolean => offered.has(consumer) && consumer.isBehind;
  const stillFor = ({ holdingSince, stalledSince, unsettled }: Consumer): number =>
    now - (unsettled.length > 0 ? holdingSince : stalledSince);
  const isStuck = (consumer: Consumer): boolean => stillFor(consumer) >= STUCK_AFTER_MS;
  const holding = all.filter((consumer) => isStuck(consumer) && heldBy(consumer, backlog) > 0);
  const stuck = [...new Set([...holding, ...all.filter((consumer) => isStuck(consumer) && isInTheWay(consumer))])];
  const holdsAny = new Set(holding);
  stuck.sort(
    (first, second) => Number(holdsAny.has(second)) - Number(holdsAny.has(first)) || stillFor(second) - stillFor(first),
  );
  const busy = all.filter((consumer) => !isStuck(consumer) && isInTheWay(consumer));
  const causes = stuck.slice(0, MAX_CONSUMERS_EXPLAINED).map((consumer) => explainStuck(consumer, now));
  return busy.length === 0 ? causes : [...causes, explainBusy(busy)];
}

function explainStuck(consumer: Consumer, now: number): Cause {
  const { connection, holdingSince, lastSettledAt, unsettled } = consumer;
  const about = { severity: "warning", connectionId: connection.id } as const;
  const name = `Consumer ${nameOfClient(connection)}`;
  if (unsettled.length === 0) return { ...about, ...obstacleOf(consumer) };
  const holds = (): string => {
    const held = `holds ${count(unsettled.length, "message")}`;
    const time = duration(now - holdingSince);
    const skipsOldest = lastSettledAt > holdingSince;
    return skipsOldest
      ? `${held}, and has left the oldest unacknowledged for ${time} while acknowledging later ones`
      : `${held} and has acknowledged none for ${time}`;
  };
  if (connection.isCongested) {
    return { ...about, code: "not-reading", describe: () => `${name} is not reading from its socket: it ${holds()}.` };
  }
  if (consumer.isBehind && consumer.room <= 0) {
    return { ...about, code: "prefetch-full", describe: () => `${name} has a full prefetch: it ${holds()}.` };
  }
  return { ...about, code: "stuck-consumer", describe: () => `${name} ${holds()}.` };
}

function explainBusy(consumers: readonly Consumer[]): Cause {
  const { code, describe } = obstacleOf(consumers[0]);
  const severity = code === "memory-full" ? "info" : "ok";
  if (consumers.length === 1) return { code, severity, describe, connectionId: consumers[0].connection.id };
  return {
    code,
    severity,
    describe: () => `${count(consumers.length, "consumer")} are busy with the messages that they have.`,
  };
}

/** Why it can take no message at this moment. */
function obstacleOf(consumer: Consumer): Pick<Cause, "code" | "describe"> {
  const { connection, creditMode, inWindow, unsettledBytes } = consumer;
  const name = `Consumer ${nameOfClient(connection)}`;
  if (connection.isCongested) return { code: "not-reading", describe: () => `${name} is not reading from its socket.` };
  if (consumer.isShortOfMemory) {
    const holds = (): string => `${name} holds ${count(unsettledBytes, "byte")} unacknowledged`;
    return { code: "memory-full", describe: () => `${holds()}, which is its share while memory is short.` };
  }
  const held = creditMode === "connection" ? connection.inWindow : inWindow;
  if (held === 0)
    return { code: "no-credit", describe: () => `${name} has given no credit: it has not asked for a message.` };
  return { code: "prefetch-full", describe: () => `${name} has a full prefetch of ${count(held, "message")}.` };
}
