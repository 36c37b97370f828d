// The cases in which messages wait for MQTT sessions whose devices are away.
import { concurrently, Deliveries, sendBurst } from "../loads/bulk.ts";
import { makePayload } from "../loads/payload.ts";
import { cpuSeconds } from "../machine.ts";
import type { Run } from "../run.ts";
import { mqtt } from "../wires/mqtt.ts";
import { LargeMessageReader } from "../wires/mqtt-large.ts";
import { stomp } from "../wires/stomp.ts";
import type { Route } from "../wires/wire.ts";
import type { Holdings } from "./allowance.ts";
import type { Outcome, Watch } from "./watch.ts";

const ROUTE: Route = { kind: "topic", levels: ["fleet", "all"], reliable: true };
const TOPIC = ROUTE.levels.join("/");
const CLIENTS_AT_ONCE = 100;
const READ_BYTES = 64 * 1024;
const TINY_BYTES = 24;
const DAY_MS = 86_400_000;
/** The default `expireMessagesPeriod`, and time for the sweep. */
const FIRST_SWEEP_MS = 35_000;
/** Reading back more than this would take longer than the case itself. */
const MOST_DELIVERIES = 2_000_000;
/** Twice the silence after which a master steps down. */
const LEAST_LINK_SECONDS = 6;
const MOST_LINK_SECONDS = 60;
const IDLE_CPU_SHARE = 0.1;

/** `messages` of `payloadBytes` wait for each of `sessions`. */
interface Backlogs {
  readonly sessions: number;
  readonly messages: number;
  readonly payloadBytes: number;
}

function sessionOf(number: number): { clientId: string; durable: true } {
  return { clientId: `device-${number}`, durable: true };
}

/** Each session has the common topic, and `ownFilters` more that no other has. */
function leaveSessions(run: Run, count: number, ownFilters = 0): Promise<void> {
  return concurrently(count, CLIENTS_AT_ONCE, async (number) => {
    const client = await run.connect(mqtt, sessionOf(number));
    const filters = Array.from({ length: ownFilters }, (_, index) => `devices/${number}/${index}`);
    await client.subscribeToAll([TOPIC, ...filters], 1);
    await client.disconnect();
  });
}

function holdingsOf({ sessions, messages }: Omit<Backlogs, "payloadBytes">): Holdings {
  return { sessions, storedMessages: messages, furtherHolders: messages * (sessions - 1), storedBacklogs: sessions };
}

async function expectWaiting(run: Run, count: number): Promise<void> {
  const response = await fetch(`http://127.0.0.1:${run.ports.admin}/metrics`);
  const waiting = Number(/^ferrymq_waiting_messages (\d+)/m.exec(await response.text())?.[1]);
  if (waiting !== count) throw new Error(`The broker holds ${waiting} messages of the ${count} that it confirmed`);
}

/** Reads every session, or an even sample of them if they hold too much. The broker's count then stands for the rest. */
async function readBack(run: Run, backlogs: Backlogs): Promise<Outcome> {
  const { sessions, messages, payloadBytes } = backlogs;
  const confirmed = sessions * messages;
  const stride = run.settings.readsAll ? 1 : Math.ceil(confirmed / MOST_DELIVERIES);
  if (stride > 1) await expectWaiting(run, confirmed);
  let checked = 0;
  await concurrently(Math.ceil(sessions / stride), CLIENTS_AT_ONCE, async (index) => {
    const deliveries = new Deliveries(run, 1, payloadBytes);
    const session = { ...sessionOf(index * stride), readBytes: READ_BYTES };
    const client = await run.connect((options) => mqtt(options, deliveries.onPayload), session);
    await deliveries.waitFor(messages);
    await client.disconnect();
    checked += deliveries.count;
  });
  return { holdings: holdingsOf(backlogs), confirmed, checked };
}

export async function expiryAfterRestart(run: Run, watch: Watch, sessions: number, messages: number): Promise<Outcome> {
  const backlogs = { sessions, messages, payloadBytes: 3000 };
  await leaveSessions(run, sessions);
  const publisher = await run.connect(stomp);
  const route = { ...ROUTE, expiresAt: Date.now() + DAY_MS };
  await sendBurst(publisher, 0, { route, count: messages, payloadBytes: backlogs.payloadBytes, inFlight: 20 });
  await publisher.disconnect();
  await watch.restart();
  await run.sleep(Math.min(FIRST_SWEEP_MS, run.scaled(FIRST_SWEEP_MS)));
  return readBack(run, backlogs);
}

export async function largeMessage(run: Run, sessions: number): Promise<Outcome> {
  const payload = makePayload(0, 20 * 2 ** 20);
  await leaveSessions(run, sessions);
  const publisher = await run.connect(mqtt);
  const { frame } = await publisher.publish(ROUTE, payload, () => publisher.connection.answered());
  await publisher.connection.ask(frame);

  const expected = LargeMessageReader.expectedBytes(TOPIC, payload);
  const readers = await Promise.all(
    Array.from({ length: sessions }, (_, number) => {
      const session = { ...sessionOf(number), readBytes: READ_BYTES };
      return run.connect(async (options) => new LargeMessageReader(options, expected, payload.length), session);
    }),
  );
  const checked = (): number => readers.filter(({ isDone }) => isDone).length;
  await run.waitUntil(
    () => checked() === sessions,
    () => readers.reduce((sum, { receivedBytes }) => sum + receivedBytes, 0),
  );
  const holdings = { ...holdingsOf({ sessions, messages: 1 }), connections: sessions };
  return { holdings, confirmed: sessions, checked: checked() };
}

export async function pipelinedBurst(run: Run, sessions: number, messages: number): Promise<Outcome> {
  await leaveSessions(run, sessions);
  const publisher = await run.connect(mqtt);
  await sendBurst(publisher, 0, { route: ROUTE, count: messages, payloadBytes: TINY_BYTES, inFlight: messages });
  return readBack(run, { sessions, messages, payloadBytes: TINY_BYTES });
}

/** Nothing tells a client that a link has all the filters, but the brokers then have no more to do. */
async function untilBrokersAreIdle(run: Run): Promise<void> {
  const cpuSoFar = (): number => run.brokerProcesses.reduce((sum, { pid }) => sum + cpuSeconds(pid), 0);
  for (let second = 1; second <= MOST_LINK_SECONDS; second++) {
    const before = cpuSoFar();
    await run.sleep(1000);
    const isBusy = cpuSoFar() - before > IDLE_CPU_SHARE;
    if (!isBusy && second >= LEAST_LINK_SECONDS) return;
  }
  throw new Error(`The brokers are still busy ${MOST_LINK_SECONDS} s after the link, with ${run.failovers} failovers`);
}

/** The messages are published on the third broker, so they arrive only if the link works. */
export async function linkToPair(run: Run, sessions: number): Promise<Outcome> {
  const backlogs = { sessions, messages: 10, payloadBytes: TINY_BYTES };
  const ownFilters = 99;
  await leaveSessions(run, sessions, ownFilters);
  const addresses = run.groupPorts.map(({ openwire }) => `tcp://127.0.0.1:${openwire}`);
  const config = { networkConnectors: [{ uri: `masterslave:(${addresses.join(",")})` }] };
  const ports = await run.startLinkedBroker({ member: { config, dataName: "data" } });
  await untilBrokersAreIdle(run);
  const publisher = await run.connect(mqtt, { ports });
  await sendBurst(publisher, 0, { route: ROUTE, count: backlogs.messages, payloadBytes: TINY_BYTES, inFlight: 1 });
  const outcome = await readBack(run, backlogs);
  const filters = sessions * ownFilters;
  return { ...outcome, holdings: { ...outcome.holdings, furtherFilters: filters, topics: filters } };
}
