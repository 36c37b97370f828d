import { connectAmqp } from "../support/amqp.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp, INDIVIDUAL } from "../support/stomp.ts";

type Ports = BrokerProcess["ports"];

export interface LaneDelivery {
  text: string;
  /** Resolves once the broker has confirmed the acknowledgement; never, or with an error, if it dies first. */
  acknowledge(): Promise<unknown>;
}

/** One protocol's durable way from a producer to a consumer, with confirmations at both ends. */
export interface Lane {
  name: string;
  produce(ports: Ports): Promise<(text: string) => Promise<unknown>>;
  /** What it returns rejects once the connection has ended. */
  consume(ports: Ports): Promise<() => Promise<LaneDelivery>>;
}

const stompLane: Lane = {
  name: "STOMP",
  async produce(ports) {
    const client = await connectStomp(ports.stomp);
    return (text) => client.send("/queue/lane.stomp", text);
  },
  async consume(ports) {
    const client = await connectStomp(ports.stomp);
    const messages = await client.subscribe("/queue/lane.stomp", INDIVIDUAL);
    return async () => {
      const { text, ack } = await messages.next();
      return { text, acknowledge: ack };
    };
  },
};

/** At QoS 2, because PUBREL is MQTT's only confirmation of an acknowledgement. */
const mqttLane: Lane = {
  name: "MQTT",
  async produce(ports) {
    const { client } = await connectMqtt(ports.mqtt);
    return (text) => client.publishAsync("lane/mqtt", text, { qos: 2 });
  },
  async consume(ports) {
    const client = await RawMqtt.connect(ports.mqtt, { clientId: "lane", clean: false });
    // Only once, so that a session lost in a crash shows as lost messages.
    if (!client.connack.sessionPresent) await client.subscribe("lane/mqtt", { qos: 2 });
    const released = new Map<number | undefined, () => void>();
    const completeExchanges = async (): Promise<void> => {
      for (;;) {
        const { messageId } = await client.expect("pubrel");
        client.send({ cmd: "pubcomp", messageId });
        released.get(messageId)?.();
      }
    };
    completeExchanges().catch(() => client.socket.destroy());
    return async () => {
      const { text, messageId } = await client.messages.next();
      const acknowledge = () =>
        new Promise<void>((resolve) => {
          released.set(messageId, resolve);
          client.send({ cmd: "pubrec", messageId });
        });
      return { text, acknowledge };
    };
  },
};

/** In the receiver settle mode `second`, the broker settles a delivery once its outcome is durable. */
const amqpLane: Lane = {
  name: "AMQP",
  async produce(ports) {
    const sender = await (await connectAmqp(ports.amqp)).sender("lane.amqp");
    return (text) => sender.send(text);
  },
  async consume(ports) {
    const client = await connectAmqp(ports.amqp);
    const messages = await client.receiver("lane.amqp", { autoaccept: false, rcv_settle_mode: 1 });
    const settled = new Map<unknown, () => void>();
    messages.link.on("settled", ({ delivery }) => settled.get(delivery)?.());
    return async () => {
      const { text = "", delivery } = await messages.next();
      const acknowledge = () =>
        new Promise<void>((resolve) => {
          settled.set(delivery, resolve);
          delivery.accept();
        });
      return { text, acknowledge };
    };
  },
};

export const LANES = [stompLane, mqttLane, amqpLane];
