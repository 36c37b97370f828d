import { randomUUID } from "node:crypto";
import type { BrokerProcess } from "../support/broker.ts";
import { Inbox, texts } from "../support/inbox.ts";
import { type ConnectorKeys, connectorTo, startNetwork, untilLinked } from "../support/network.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { Relay } from "../support/relay.ts";
import { connectStomp, type StompClient, type StompHeaders } from "../support/stomp.ts";

export const stompAt = (broker: BrokerProcess, headers: StompHeaders = {}): Promise<StompClient> =>
  connectStomp(broker.ports.stomp, headers);

const SENDS_IN_FLIGHT = 100;

/** Sends rising numbers until it is stopped or its connection ends. `stop` resolves to those that were confirmed. */
export function keepSending(client: StompClient, destination: string, first = 0) {
  const confirmed = new Inbox<string>(`the receipts for ${destination}`);
  let next = first;
  let isStopped = false;
  const sendInTurn = async () => {
    while (!isStopped) {
      const text = String(next++);
      await client.send(destination, text);
      confirmed.push(text);
    }
  };
  const sending = Promise.allSettled(Array.from({ length: SENDS_IN_FLIGHT }, sendInTurn));
  const stop = async () => {
    isStopped = true;
    await sending;
    return confirmed.all;
  };
  return { confirmed, stop };
}

/** A dials B through a relay that the test can cut. */
export async function startRelayedPair(keys: ConnectorKeys = {}, config: Record<string, unknown> = {}) {
  const { B } = await startNetwork({ B: { config } });
  const relay = await Relay.open(B.ports.openwire);
  const networkConnectors = [connectorTo(relay.port, keys)];
  const { A } = await startNetwork({ A: { admin: true, config: { ...config, networkConnectors } } });
  await Promise.all([untilLinked(A), untilLinked(B)]);
  return { A, B, relay };
}

/** What waits in a queue on this broker, or is with its consumers. */
export async function held(broker: BrokerProcess, queue: string): Promise<string[]> {
  const client = await stompAt(broker);
  const messages = await client.browse(queue);
  await client.disconnect();
  return texts(messages);
}

/** The topic's retained value on this broker, found by a new subscription. */
export async function retainedAt(broker: BrokerProcess, topic: string): Promise<string[]> {
  const client = await RawMqtt.connect(broker.ports.mqtt);
  const marker = `marker/${randomUUID()}`;
  await client.subscribe(topic);
  await client.subscribe(marker);
  await client.publish(marker, "marker");
  const messages = await client.receiveUntil("marker");
  await client.disconnect();
  return texts(messages);
}

/** The links as this broker's admin port shows them. */
export async function linksAt(broker: BrokerProcess): Promise<Record<string, unknown>[]> {
  const response = await fetch(`http://127.0.0.1:${broker.ports.admin}/api/v1/network`);
  return (await response.json()).links;
}
