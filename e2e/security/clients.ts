// One login on each protocol, with what the client is told in common words.

import { once } from "node:events";
import { request } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";

export const LISTENERS = [
  ...["mqtt", "stomp", "amqp", "ws", "http"].map((name) => ({ name, uri: `${name}://127.0.0.1:0` })),
  { name: "openwire", uri: "tcp://127.0.0.1:0" },
];

export interface Session {
  /** Resolves once the broker has confirmed it. */
  send(queue: string, body: string): Promise<unknown>;
  closed: Promise<unknown>;
  close(): Promise<unknown>;
}

type Open = (broker: BrokerProcess, user: string, password: string, clientId?: string) => Promise<Session>;

const mqtt =
  (protocolVersion: 4 | 5): Open =>
  async ({ ports }, username, password, clientId) => {
    const { client } = await connectMqtt(ports.mqtt, { protocolVersion, username, password, clientId });
    return {
      send: (queue, body) => client.publishAsync(`$queue/${queue.replaceAll(".", "/")}`, body, { qos: 1 }),
      closed: once(client as never, "close").catch(() => {}),
      close: () => client.endAsync(),
    };
  };

const stomp =
  (overWebSocket: boolean): Open =>
  async ({ ports }, login, passcode, clientId) => {
    const target = overWebSocket ? await openStompWebSocket(`ws://127.0.0.1:${ports.ws}`) : ports.stomp;
    const client = await connectStomp(target, { login, passcode, "client-id": clientId });
    return {
      send: (queue, body) => client.send(`/queue/${queue}`, body),
      closed: client.closed,
      close: () => client.disconnect(),
    };
  };

const amqp: Open = async ({ ports }, username, password, clientId) => {
  const client = await connectAmqp(ports.amqp, { username, password, ...(clientId && { container_id: clientId }) });
  return { send: (queue, body) => client.send(queue, body), closed: client.closed, close: () => client.close() };
};

/** Those that stay connected. */
export const CLIENTS = { mqtt3: mqtt(4), mqtt5: mqtt(5), stomp: stomp(false), ws: stomp(true), amqp };

export type Outcome = "in" | "wrong" | "unavailable" | "forbidden" | "too many";

/** MQTT's return and reason codes, HTTP's statuses, STOMP's `reason` and AMQP's conditions. */
const OUTCOMES: Record<string, Outcome> = {
  ...{ 4: "wrong", 134: "wrong", 401: "wrong", "bad-credentials": "wrong" },
  ...{ 3: "unavailable", 136: "unavailable", 503: "unavailable", unavailable: "unavailable" },
  ...{ 5: "forbidden", 135: "forbidden", 403: "forbidden", "not-authorized": "forbidden" },
  ...{ 151: "too many", 429: "too many", "limit-exceeded": "too many", "amqp:resource-limit-exceeded": "too many" },
  "amqp:unauthorized-access": "forbidden",
};

export async function outcomeOf(opening: Promise<Pick<Session, "close">>): Promise<Outcome> {
  try {
    await (await opening).close();
    return "in";
  } catch (error) {
    // rhea gives the code of the SASL outcome only in its text: 1 is `auth`, and 4 is `sys-temp`.
    const saslOutcome = { 1: "wrong", 4: "unavailable" }[/Failed to authenticate: (\d)/.exec(error.message)?.[1]];
    const outcome = saslOutcome ?? OUTCOMES[error.reason ?? error.condition ?? error.code];
    if (outcome === undefined) throw error;
    return outcome;
  }
}

export async function restOutcome({ ports }: BrokerProcess, user: string, password: string): Promise<Outcome> {
  const login = { user, password };
  const { status } = await request(ports.http, "/api/message/probe?type=queue", { login, body: "probe" });
  return status === 200 ? "in" : OUTCOMES[status];
}

/** What each protocol's client is told, if that is the same for all. Otherwise a table of the differences. */
export async function onEveryProtocol(broker: BrokerProcess, user: (protocol: string) => string, password: string) {
  const entries = await Promise.all([
    ...Object.entries(CLIENTS).map(async ([name, open]) => [name, await outcomeOf(open(broker, user(name), password))]),
    restOutcome(broker, user("rest"), password).then((outcome) => ["rest", outcome]),
  ]);
  return entries.every(([, outcome]) => outcome === entries[0][1]) ? entries[0][1] : Object.fromEntries(entries);
}

export const logIn = (broker: BrokerProcess, user: string, password: string, clientId?: string) =>
  outcomeOf(CLIENTS.mqtt5(broker, user, password, clientId));
