import rhea from "rhea";
import { expect } from "vitest";
import WebSocket from "ws";
import { connectAmqp } from "../support/amqp.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, type StompHeaders } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";

/** A client of any protocol, subscribed to the topic `crossing.NAME`. */
export interface Party {
  name: string;
  /** Resolves once the broker has confirmed it. */
  publish(text: string): Promise<unknown>;
  receive(): Promise<string | undefined>;
}

export async function mqttParty(topic: string, target: number | string, options = {}): Promise<Party> {
  const { client, messages } = await connectMqtt(target, options);
  await client.subscribeAsync(`crossing/${topic}`, { qos: 1 });
  return {
    name: `MQTT.js on ${target}`,
    publish: (text) => client.publishAsync(`crossing/${topic}`, text, { qos: 1 }),
    receive: async () => (await messages.next()).text,
  };
}

export async function stompParty(
  topic: string,
  target: Parameters<typeof connectStomp>[0],
  headers: StompHeaders = {},
): Promise<Party> {
  const client = await connectStomp(target, headers);
  const messages = await client.subscribe(`/topic/crossing.${topic}`);
  return {
    name: `stompit on ${typeof target === "number" ? target : "a stream"}`,
    publish: (text) => client.send(`/topic/crossing.${topic}`, text),
    receive: async () => (await messages.next()).text,
  };
}

export async function amqpParty(topic: string, port: number, options = {}): Promise<Party> {
  const client = await connectAmqp(port, options);
  const messages = await client.receiver(`topic://crossing.${topic}`);
  return {
    name: `rhea on ${port}`,
    publish: (text) => client.send(`topic://crossing.${topic}`, text),
    receive: async () => (await messages.next()).text,
  };
}

/** All three libraries, each with its own subprotocol. */
export async function webSocketParties(topic: string, url: string, tlsOptions = {}): Promise<Party[]> {
  const stompStream = await openStompWebSocket(url, tlsOptions);
  const connection_details = rhea.websocket_connect(WebSocket)(url, ["amqp"], tlsOptions);
  return Promise.all([
    stompParty(topic, stompStream),
    mqttParty(topic, url, tlsOptions),
    amqpParty(topic, Number(new URL(url).port), { connection_details }),
  ]);
}

/** Each party publishes in turn, and every one of them, itself included, must get that message next. */
export async function expectEachReachesAll(parties: Party[]): Promise<void> {
  for (const sender of parties) {
    const text = `Grüße ⛴ from ${sender.name}`;
    await sender.publish(text);
    for (const receiver of parties) expect(await receiver.receive(), `at ${receiver.name}`).toBe(text);
  }
}
