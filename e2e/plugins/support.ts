import { type Broker, type BrokerEvents, type BrokerOptions, createBroker } from "@ferrymq/app";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { connectAmqp } from "../support/amqp.ts";
import { Inbox } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";

const SCHEMES = ["mqtt", "stomp", "amqp", "ws", "tcp", "http"];

/** Lets anyone in, under the name that they give. */
export const BY_NAME: BrokerOptions["authenticate"] = ({ userName }, { protocol }) =>
  protocol === "in-process" ? { name: userName ?? "program" } : { name: `${userName}`, groups: ["devices"] };

/** An embedded broker with a listener for each protocol. `errors` gets what it logs as one. */
export async function embed(options: BrokerOptions = {}) {
  const errors = new Inbox<{ msg: string; err?: Error }>("the log's errors");
  const logger = { debug() {}, info() {}, warn() {}, error: (fields, msg) => errors.push({ ...fields, msg }) };
  const transportConnectors = SCHEMES.map((scheme) => ({ uri: `${scheme}://127.0.0.1:0` }));
  const broker = await createBroker({ persistent: false, transportConnectors, logger, ...options });
  cleanUpLater(() => broker.stop());
  return { broker, errors };
}

export function eventsOf<Name extends keyof BrokerEvents>(broker: Broker, name: Name): Inbox<BrokerEvents[Name][0]> {
  const events = new Inbox<BrokerEvents[Name][0]>(`the ${name} events`);
  broker.on(name, events.push);
  return events;
}

/** A real client, logged in as `user`, whose client id is `user-id`. Destinations are topics with dots. */
export interface Speaker {
  /** Resolves once the broker has confirmed it, and rejects if that refuses. */
  send(topic: string, text: string, properties?: Record<string, string>): Promise<unknown>;
  /** Returns the way to unsubscribe. */
  subscribe(topic: string): Promise<() => Promise<unknown>>;
  leave(): Promise<unknown>;
  /** Closes the socket with no word. */
  vanish(): Promise<unknown>;
  readonly closed: Promise<unknown>;
}

type Ports = Readonly<Record<string, number>>;

export const SPEAKERS: Record<string, (ports: Ports, user: string) => Promise<Speaker>> = {
  async mqtt(ports, username) {
    const login = { username, password: "secret", clientId: `${username}-id` };
    const { client } = await connectMqtt(ports.mqtt, { protocolVersion: 5, ...login });
    const spelt = (topic: string) => topic.replaceAll(".", "/").replaceAll("*", "+");
    return {
      send: (topic, text, userProperties) =>
        client.publishAsync(spelt(topic), text, { qos: 1, ...(userProperties && { properties: { userProperties } }) }),
      async subscribe(topic) {
        await client.subscribeAsync(spelt(topic));
        return () => client.unsubscribeAsync(spelt(topic));
      },
      leave: () => client.endAsync(),
      vanish: async () => client.stream.destroy(),
      closed: new Promise<void>((resolve) => client.once("close", resolve)),
    };
  },

  async stomp(ports, login) {
    const client = await connectStomp(ports.stomp, { login, passcode: "secret", "client-id": `${login}-id` });
    return {
      send: (topic, text, properties) => client.send(`/topic/${topic}`, text, properties),
      async subscribe(topic) {
        const subscription = await client.subscribe(`/topic/${topic}`);
        return () => subscription.unsubscribe();
      },
      leave: () => client.disconnect(),
      vanish: () => client.drop(),
      closed: client.closed,
    };
  },

  async amqp(ports, username) {
    const client = await connectAmqp(ports.amqp, { username, password: "secret", container_id: `${username}-id` });
    return {
      send: (topic, body, application_properties) => client.send(`topic://${topic}`, { body, application_properties }),
      async subscribe(topic) {
        const receiver = await client.receiver(`topic://${topic}`);
        return async () => receiver.link.close();
      },
      leave: () => client.close(),
      vanish: () => client.drop(),
      closed: client.closed,
    };
  },
};

export const PROTOCOLS = Object.keys(SPEAKERS);
