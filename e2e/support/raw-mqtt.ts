import type net from "node:net";
import { inspect } from "node:util";
import mqttPacket, {
  type IConnackPacket,
  type IConnectPacket,
  type IPubackPacket,
  type IPublishPacket,
  type ISubscription,
  type Packet,
} from "mqtt-packet";
import { Inbox, MessageInbox } from "./inbox.ts";
import { type MqttMessage, type MqttVersion, protocolOf, withText } from "./mqtt.ts";
import { closeOf, openSocket } from "./socket.ts";

export type RawConnectOptions = Partial<Omit<IConnectPacket, "cmd">>;
export type RawPublishOptions = Partial<Omit<IPublishPacket, "cmd" | "topic" | "payload">>;
export type RawSubscribeOptions = Partial<Omit<ISubscription, "topic">> & { subscriptionIdentifier?: number };

let clientCount = 0;

/** A client that sends exactly the packets that a test gives it, and acknowledges nothing by itself. */
export class RawMqtt {
  readonly socket: net.Socket;
  readonly version: MqttVersion;
  /** Every packet, in order of arrival. */
  readonly packets: Packet[] = [];
  readonly messages = new MessageInbox<MqttMessage>("a raw MQTT client's messages");
  /** Every packet but PUBLISH. */
  readonly replies = new Inbox<Packet>("a raw MQTT client's replies");
  readonly closed: Promise<void>;
  connack = {} as IConnackPacket;
  #lastPacketId = 0;

  private constructor(socket: net.Socket, version: MqttVersion) {
    this.socket = socket;
    this.version = version;
    const parser = mqttPacket.parser({ protocolVersion: version });
    parser.on("packet", (packet) => {
      this.packets.push(packet);
      if (packet.cmd === "publish") this.messages.push(withText(packet));
      else this.replies.push(packet);
    });
    parser.on("error", (error) => this.#fail(error));
    socket.on("data", (chunk) => parser.parse(chunk));
    this.closed = closeOf(socket);
    socket.on("close", () => this.#fail(new Error(`The connection closed after ${inspect(this.packets.at(-1))}`)));
  }

  /** Opens the socket and sends nothing. */
  static async open(port: number, version: MqttVersion = 4): Promise<RawMqtt> {
    return new RawMqtt(await openSocket(port), version);
  }

  /** Sends CONNECT and waits for the CONNACK, whether that accepts or refuses. */
  static async connect(port: number, options: RawConnectOptions = {}): Promise<RawMqtt> {
    const client = await RawMqtt.open(port, options.protocolVersion ?? 4);
    client.send(client.connectPacket(options));
    client.connack = await client.expect("connack");
    return client;
  }

  connectPacket(options: RawConnectOptions = {}): IConnectPacket {
    const clientId = `raw-${process.pid}-${++clientCount}`;
    return { cmd: "connect", clientId, clean: true, keepalive: 0, ...protocolOf(this.version), ...options };
  }

  publishPacket(topic: string, payload: string | Buffer, options: RawPublishOptions = {}): IPublishPacket {
    const messageId = options.qos ? this.#nextPacketId() : undefined;
    return { cmd: "publish", topic, payload, qos: 0, dup: false, retain: false, messageId, ...options };
  }

  encode(packet: Packet): Buffer {
    return mqttPacket.generate(packet, { protocolVersion: this.version });
  }

  /** In one write. */
  send(...packets: (Packet | Buffer)[]): void {
    this.socket.write(Buffer.concat(packets.map((packet) => (Buffer.isBuffer(packet) ? packet : this.encode(packet)))));
  }

  /** The next packet other than PUBLISH, which must be of this type. */
  async expect<Cmd extends Packet["cmd"]>(cmd: Cmd): Promise<Extract<Packet, { cmd: Cmd }>> {
    const packet = await this.replies.next();
    if (packet.cmd !== cmd) throw new Error(`Expected ${cmd}, and got ${JSON.stringify(packet)}`);
    return packet as Extract<Packet, { cmd: Cmd }>;
  }

  /** Returns the SUBACK's code. */
  async subscribe(topic: string, { subscriptionIdentifier, ...options }: RawSubscribeOptions = {}): Promise<number> {
    this.send({
      cmd: "subscribe",
      messageId: this.#nextPacketId(),
      subscriptions: [{ topic, qos: 0, ...options }],
      properties: subscriptionIdentifier === undefined ? undefined : { subscriptionIdentifier },
    });
    return (await this.expect("suback")).granted[0] as number;
  }

  /** Returns the UNSUBACK's code, which only MQTT 5 has. */
  async unsubscribe(topic: string): Promise<number | undefined> {
    this.send({ cmd: "unsubscribe", messageId: this.#nextPacketId(), unsubscriptions: [topic] });
    return (await this.expect("unsuback")).granted?.[0];
  }

  /** Sees the whole exchange through, and returns the PUBACK or PUBREC. */
  async publish(topic: string, payload: string | Buffer, options: RawPublishOptions = {}) {
    const packet = this.publishPacket(topic, payload, options);
    this.send(packet);
    if (packet.qos === 0) return undefined;
    const ack: Omit<IPubackPacket, "cmd"> = await this.expect(packet.qos === 1 ? "puback" : "pubrec");
    if (packet.qos === 2 && (ack.reasonCode ?? 0) < 0x80) {
      this.send({ cmd: "pubrel", messageId: packet.messageId });
      await this.expect("pubcomp");
    }
    return ack;
  }

  async acknowledge({ qos, messageId }: IPublishPacket): Promise<void> {
    if (qos === 1) this.send({ cmd: "puback", messageId });
    if (qos !== 2) return;
    this.send({ cmd: "pubrec", messageId });
    await this.expect("pubrel");
    this.send({ cmd: "pubcomp", messageId });
  }

  /** The next message, acknowledged. */
  async receive(): Promise<MqttMessage> {
    const message = await this.messages.next();
    await this.acknowledge(message);
    return message;
  }

  /** Receives up to the message with this text, and returns those before it. */
  async receiveUntil(marker: string): Promise<MqttMessage[]> {
    const messages: MqttMessage[] = [];
    for (let message = await this.receive(); message.text !== marker; message = await this.receive()) {
      messages.push(message);
    }
    return messages;
  }

  /** Once this returns, the broker has read all that was sent before. */
  async ping(): Promise<void> {
    this.send({ cmd: "pingreq" });
    await this.expect("pingresp");
  }

  /** Sends DISCONNECT, and waits for the broker to close. */
  async disconnect(): Promise<void> {
    this.send({ cmd: "disconnect", reasonCode: 0 });
    await this.closed;
  }

  /** Hangs up without DISCONNECT, and waits until the broker has too. */
  async hangUp(): Promise<void> {
    this.socket.end();
    await this.closed;
  }

  #nextPacketId(): number {
    this.#lastPacketId = (this.#lastPacketId % 65_535) + 1;
    return this.#lastPacketId;
  }

  #fail(error: Error): void {
    this.messages.fail(error);
    this.replies.fail(error);
  }
}
