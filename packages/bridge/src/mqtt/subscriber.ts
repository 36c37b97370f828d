import { type Destination, Fifo, type Message, type Qos } from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";
import {
  createMessage,
  decodeTopic,
  encodeControl,
  isFailure,
  MAX_PACKET_ID,
  NO_PROPERTIES,
  type PacketReader,
  PacketType,
  PropertiesOf,
  QOS_FLAGS,
  RETAIN_FLAG,
  Reason,
  readProperties,
  timeToLiveMs,
  topicNameOf,
  writeAck,
} from "@ferrymq/mqtt/client-parts";
import { compileSelector, type Selector } from "@ferrymq/selector";
import type { ISubackPacket, Packet } from "mqtt-packet";
import { fingerprintOf } from "./echoes.ts";
import { describeReason } from "./reasons.ts";
import type { Terms } from "./terms.ts";

/** MQTT 5 §3.8.3.1: retained messages come only for a subscription that is new. */
const RETAINED_IF_NEW = 1;

interface Owed {
  readonly qos: Qos;
  readonly packetId: number;
  isDue: boolean;
}

/** What the far side's session was last given. It is stored. */
interface Note {
  readonly filters: readonly string[];
  readonly options?: string;
}

/** Sends a packet with a packet id of its own, and resolves to the answer. */
type Ask = (packet: Buffer) => Promise<Packet>;

/** The receiving half of an MQTT connection. It acknowledges in order, each message once it is stored. */
export class Subscriber {
  readonly #terms: Terms;
  readonly #routes: readonly { readonly route: BridgeRouteConfig; readonly selects: Selector }[];
  readonly #owed = new Fifo<Owed>();

  constructor(terms: Terms) {
    this.#terms = terms;
    this.#routes = terms.site.inboundRoutes.map((route) => ({
      route,
      selects: compileSelector(route.selector ?? "", { convertStrings: true }),
    }));
  }

  /** Makes the far side's session have the routes' filters, and no others. One to a packet, as clouds take few. */
  async subscribe(ask: Ask): Promise<void> {
    const { isResumed, maxQos, site, version } = this.#terms;
    const patterns = [...new Map(site.inboundRoutes.map(({ remote }) => [remote.key, remote])).values()];
    // Some brokers send a copy for each filter that matches.
    const widest = patterns.filter((pattern) => !patterns.some((other) => other !== pattern && other.covers(pattern)));
    const wanted = widest.map(topicNameOf);
    const options = JSON.stringify([version, maxQos]);
    const left: Note = isResumed && site.note ? JSON.parse(site.note) : { filters: [] };
    const earlier = left.filters;
    for (const topic of earlier.filter((each) => !wanted.includes(each))) {
      await ask(encodeControl({ cmd: "unsubscribe", messageId: 1, unsubscriptions: [topic] }, version));
    }
    // Under 3.1.1, to subscribe again would bring every retained message again.
    const kept = version === 4 && left.options === options ? earlier : [];
    for (const topic of wanted.filter((each) => !kept.includes(each))) {
      const flags = version === 5 ? { nl: true, rap: true, rh: RETAINED_IF_NEW } : {};
      const subscriptions = [{ topic, qos: maxQos, ...flags }];
      const answer = await ask(encodeControl({ cmd: "subscribe", messageId: 1, subscriptions }, version));
      const [code] = (answer as ISubackPacket).granted as number[];
      if (isFailure(code)) throw new Error(`The far side refused a subscription to ${topic}: ${describeReason(code)}`);
    }
    site.leaveNote(JSON.stringify({ filters: wanted, options } satisfies Note));
  }

  onPublish(packet: PacketReader, now: number): void {
    const { site } = this.#terms;
    const qos = ((packet.flags & QOS_FLAGS) >> 1) as Qos;
    const topicStart = packet.skipBinary();
    const topicEnd = packet.at;
    const owed = { qos, packetId: qos === 0 ? 0 : packet.packetId(), isDue: false };
    if (qos > 0) this.#owed.push(owed);
    if (this.#owed.length > MAX_PACKET_ID) throw new Error("More messages are unacknowledged than there are ids");
    const acknowledge = (): void => this.#acknowledge(owed);
    try {
      const message = this.#read(packet, decodeTopic(packet.bytes, topicStart, topicEnd).destination, qos, now);
      const route = this.#isEcho(message) || (qos === 0 && site.isFull) ? undefined : this.#routeOf(message);
      if (route === undefined) acknowledge();
      else site.receive(message, route, acknowledge);
    } catch (error) {
      site.onUnreadable((error as Error).message);
      acknowledge();
    }
  }

  #read(packet: PacketReader, destination: Destination, qos: Qos, now: number): Message {
    const properties = this.#terms.version === 5 ? readProperties(packet, PropertiesOf.publish) : NO_PROPERTIES;
    const expiration = properties.expirySeconds === undefined ? 0 : now + timeToLiveMs(properties.expirySeconds);
    const retain = (packet.flags & RETAIN_FLAG) !== 0;
    const message = createMessage(destination, packet.rest(), qos, retain, properties, now, expiration);
    if (message === undefined) throw new Error("Its payload is marked as UTF-8 and is not");
    return message;
  }

  #isEcho({ destination, body }: Message): boolean {
    const { echoes } = this.#terms.memory;
    return !echoes.isEmpty && echoes.take(fingerprintOf(destination, body));
  }

  #routeOf(message: Message): BridgeRouteConfig | undefined {
    return this.#routes.find(({ route, selects }) => route.remote.covers(message.destination) && selects(message, 0))
      ?.route;
  }

  #acknowledge(owed: Owed): void {
    owed.isDue = true;
    for (let first = this.#owed.at(0); first?.isDue; first = this.#owed.at(0)) {
      this.#owed.shift();
      const type = first.qos === 1 ? PacketType.puback : PacketType.pubrec;
      writeAck(this.#terms.pipe, type, first.packetId, Reason.success);
    }
  }
}
