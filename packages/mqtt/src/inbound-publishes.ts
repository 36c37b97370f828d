import { type Destination, Fifo, type Message, NO_REF, type Qos, type Ref } from "@ferrymq/commands";
import { createMessage, PAYLOAD_IS_NOT_UTF8, timeToLiveMs } from "./incoming-message.ts";
import { incomingRecord } from "./records.ts";
import { problemIn } from "./refusals.ts";
import type { Reply, Scope } from "./scope.ts";
import { RECEIVE_MAXIMUM, TOPIC_ALIAS_MAXIMUM } from "./terms.ts";
import { decodeTopic, isSpelledAt, type Topic } from "./topic-cache.ts";
import { isIgnoredStatus } from "./topics.ts";
import { type AckType, MAX_PACKET_ID, PacketType, RETAIN_FLAG, Reason } from "./wire/constants.ts";
import type { PacketReader } from "./wire/packet-reader.ts";
import { NO_PROPERTIES, PropertiesOf, readProperties } from "./wire/properties.ts";
import { malformed, type Problem, ProtocolError, violation } from "./wire/protocol-error.ts";

/** Each packet id can be owed two answers at once, so only a client that reuses ids in flight gets past this. */
const MAX_OWED_ACKS = 2 * MAX_PACKET_ID;

/** For the names that one connection's topic aliases stand for, together. */
const MAX_ALIASED_CHARACTERS = 512 * TOPIC_ALIAS_MAXIMUM;

/** An acknowledgement that the client is owed. */
class OwedAck {
  readonly type: AckType;
  readonly packetId: number;
  /** Unset until the core has decided. */
  reason: Reason | undefined;
  problem: Problem | undefined;
  /** For a PUBREC: the PUBREC of the same message that came before, whose outcome it shares. */
  repeats: OwedAck | undefined;

  constructor(type: AckType, packetId: number) {
    this.type = type;
    this.packetId = packetId;
  }
}

/** Messages from the client: PUBLISH and PUBREL in; PUBACK, PUBREC and PUBCOMP out. */
export class InboundPublishes {
  readonly #scope: Scope;
  #lastTopic: Topic | undefined;
  #aliases: Map<number, Destination> | undefined;
  #aliasedCharacters = 0;
  /** MQTT 5 [MQTT-4.6.0-2], [MQTT-4.6.0-3]: answers leave in the order of arrival, whichever is decided first. */
  readonly #owed = new Fifo<OwedAck>();
  /** The ref of the first that is owed. Each next one's is 2 higher. */
  #firstRef: Ref = 1;
  /** QoS 2 messages that await PUBREL, each with its PUBREC unless an earlier connection sent that. */
  #unreleased: Map<number, OwedAck | undefined> | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  restore(unreleasedPacketIds: readonly number[]): void {
    this.#unreleased = new Map(unreleasedPacketIds.map((packetId) => [packetId, undefined]));
  }

  onPublish(packet: PacketReader, now: number): void {
    const qos = qosOf(packet.flags);
    const topicStart = packet.skipBinary();
    const topicEnd = packet.at;
    const packetId = qos === 0 ? 0 : packet.packetId();
    const properties = this.#scope.terms.version === 5 ? readProperties(packet, PropertiesOf.publish) : NO_PROPERTIES;

    let destination = topicStart === topicEnd ? undefined : this.#destinationAt(packet, topicStart, topicEnd);
    if (properties.topicAlias !== undefined) destination = this.#useAlias(properties.topicAlias, destination);
    // MQTT 5 [MQTT-4.7.3-1], §3.3.4.
    if (destination === undefined) throw violation("The PUBLISH has neither a topic name nor a known topic alias");

    const expiration = properties.expirySeconds === undefined ? 0 : now + timeToLiveMs(properties.expirySeconds);
    const retain = (packet.flags & RETAIN_FLAG) !== 0;
    const message = createMessage(destination, packet.rest(), qos, retain, properties, now, expiration);
    if (message === undefined) this.#refusePayload(qos, packetId);
    else if (qos !== 2 && isIgnoredStatus(message, this.#scope.clientId)) this.#ignore(qos, packetId);
    else if (qos === 0) this.#scope.submit({ kind: "send", ref: NO_REF, message });
    else if (qos === 1) this.#scope.submit({ kind: "send", ref: this.#owe(PacketType.puback, packetId), message });
    else this.#receiveOnce(message, packetId);
  }

  /** MQTT 5 [MQTT-4.3.3-11]: every PUBREL is answered, even a repeated one. */
  onPubrel(packetId: number): void {
    const ref = this.#owe(PacketType.pubcomp, packetId);
    const wasUnreleased = this.#unreleased?.delete(packetId) ?? false;
    if (wasUnreleased && this.#scope.terms.keepsSession) {
      // PUBCOMP waits for the disk: if a crash brought the id back, the next message to use it would pass for a repeat.
      this.#scope.submit({ kind: "changeRecords", ref, records: incomingRecord(packetId, false) });
    } else {
      this.#answer(ref, wasUnreleased ? Reason.success : Reason.packetIdNotFound);
    }
  }

  onReply(reply: Reply): void {
    if (reply.kind === "refused") {
      this.#refuse(reply.ref, problemIn("puback", reply.refusal));
    } else {
      this.#answer(reply.ref, reply.result?.kind === "nobody" ? Reason.noMatchingSubscribers : Reason.success);
    }
  }

  #destinationAt(packet: PacketReader, start: number, end: number): Destination {
    const { bytes } = packet;
    if (this.#lastTopic === undefined || !isSpelledAt(this.#lastTopic, bytes, start, end)) {
      this.#lastTopic = decodeTopic(bytes, start, packet.endOfTopic(start, end));
    }
    return this.#lastTopic.destination;
  }

  /** MQTT 5 §3.3.2.3.4: with a topic name the alias is set, and without one it is looked up. */
  #useAlias(alias: number, named: Destination | undefined): Destination | undefined {
    if (alias === 0 || alias > TOPIC_ALIAS_MAXIMUM) {
      throw new ProtocolError(Reason.topicAliasInvalid, `A topic alias must be from 1 to ${TOPIC_ALIAS_MAXIMUM}`);
    }
    this.#aliases ??= new Map();
    const known = this.#aliases.get(alias);
    if (named === undefined) return known;
    this.#aliasedCharacters += named.name.length - (known?.name.length ?? 0);
    if (this.#aliasedCharacters > MAX_ALIASED_CHARACTERS) {
      const message = `The topic names that have aliases may have ${MAX_ALIASED_CHARACTERS} characters in all`;
      throw new ProtocolError(Reason.quotaExceeded, message);
    }
    this.#aliases.set(alias, named);
    return named;
  }

  #receiveOnce(message: Message, packetId: number): void {
    const { version, keepsSession } = this.#scope.terms;
    this.#unreleased ??= new Map();
    const ref = this.#owe(PacketType.pubrec, packetId);
    const ack = this.#owedAt(ref);
    if (this.#unreleased.has(packetId)) {
      // MQTT 5 [MQTT-4.3.3-10]: until PUBREL, the same id is acknowledged again and not delivered again.
      ack.repeats = this.#unreleased.get(packetId);
      this.#answer(ref, Reason.success);
      return;
    }
    // MQTT 5 §3.3.4. QoS 1 is not counted: its wait is for our disk, and some clients ignore the limit.
    if (version === 5 && this.#unreleased.size >= RECEIVE_MAXIMUM) throw tooManyInFlight();
    this.#unreleased.set(packetId, ack);
    const records = keepsSession ? incomingRecord(packetId, true) : undefined;
    this.#scope.submit({ kind: "send", ref, message, records });
  }

  #refusePayload(qos: Qos, packetId: number): void {
    if (qos === 0) this.#scope.fail(PAYLOAD_IS_NOT_UTF8);
    else this.#refuse(this.#owe(qos === 1 ? PacketType.puback : PacketType.pubrec, packetId), PAYLOAD_IS_NOT_UTF8);
  }

  #ignore(qos: 0 | 1, packetId: number): void {
    if (qos === 1) this.#answer(this.#owe(PacketType.puback, packetId), Reason.noMatchingSubscribers);
  }

  #owe(type: AckType, packetId: number): Ref {
    if (this.#owed.length >= MAX_OWED_ACKS) throw tooManyInFlight();
    const ref = this.#firstRef + 2 * this.#owed.length;
    this.#owed.push(new OwedAck(type, packetId));
    return ref;
  }

  #owedAt(ref: Ref): OwedAck {
    const ack = this.#owed.at((ref - this.#firstRef) / 2);
    if (ack === undefined) throw new Error(`No acknowledgement is owed for ref ${ref}`);
    return ack;
  }

  #refuse(ref: Ref, problem: Problem): void {
    const ack = this.#owedAt(ref);
    ack.problem = problem;
    // MQTT 5 [MQTT-4.3.3-9]: after a PUBREC that refuses, the id is free for a new message.
    if (this.#unreleased?.get(ack.packetId) === ack) this.#unreleased.delete(ack.packetId);
    this.#answer(ref, problem.reason);
  }

  #answer(ref: Ref, reason: Reason): void {
    this.#owedAt(ref).reason = reason;
    for (let ack = this.#owed.at(0); ack?.reason !== undefined; ack = this.#owed.at(0)) {
      this.#owed.shift();
      this.#firstRef += 2;
      const problem = ack.problem ?? ack.repeats?.problem;
      if (problem !== undefined) this.#sendRefusal(ack, problem);
      // MQTT 5 §3.5.2.1 allows a PUBREC to say that nobody subscribes, but some clients then never send PUBREL.
      else this.#scope.sendAck(ack.type, ack.packetId, ack.type === PacketType.pubrec ? Reason.success : ack.reason);
    }
  }

  #sendRefusal({ type, packetId }: OwedAck, problem: Problem): void {
    if (this.#scope.terms.version !== 5 || type === PacketType.pubcomp) {
      // MQTT 3.1.1 [MQTT-3.3.5-2] leaves a choice between closing and acknowledging what was not kept.
      this.#scope.fail(problem);
      return;
    }
    const cmd = type === PacketType.puback ? "puback" : "pubrec";
    this.#scope.send({ cmd, messageId: packetId, reasonCode: problem.reason }, problem.message);
  }
}

function qosOf(flags: number): Qos {
  const qos = (flags >> 1) & 0b11;
  // MQTT 5 [MQTT-3.3.1-4].
  if (qos === 3) throw malformed("A PUBLISH cannot have QoS 3");
  return qos as Qos;
}

function tooManyInFlight(): ProtocolError {
  return new ProtocolError(Reason.receiveMaximumExceeded, `More than ${RECEIVE_MAXIMUM} messages are in flight`);
}
