import type { Connected, Refusal } from "@ferrymq/commands";
import type { IConnackPacket } from "mqtt-packet";
import type { Link } from "./link.ts";
import { CONNACK_RETURN_CODES, problemIn } from "./refusals.ts";
import {
  initialTerms,
  keepAliveSeconds,
  RECEIVE_MAXIMUM,
  sessionExpirySeconds,
  sessionRequestOf,
  TOPIC_ALIAS_MAXIMUM,
  termsOf,
} from "./terms.ts";
import { MAX_PACKET_BYTES, Reason } from "./wire/constants.ts";
import { type ConnectPacket, readConnect, readVersion } from "./wire/control-packets.ts";
import type { PacketReader } from "./wire/packet-reader.ts";
import type { Problem } from "./wire/protocol-error.ts";

/** Takes a CONNECT through the login and the session to its CONNACK. Any refusal goes to `link.fail`. */
export function shakeHands(link: Link, packet: PacketReader, now: number, onOpen: (result: Connected) => void): void {
  const version = readVersion(packet);
  link.terms = initialTerms(version);
  const connect = readConnect(packet, version);
  link.terms = termsOf(connect, version, link.context.listener);
  // MQTT 5 [MQTT-3.1.3-6].
  const clientId = connect.clientId === "" ? link.core.id : connect.clientId;
  link.clientId = clientId;
  const session = sessionRequestOf(connect, now);

  const refuse = (refusal: Refusal): void => link.fail(problemIn("connack", refusal));
  const openSession = (): void => {
    const ref = link.expect((decision) => {
      if (decision.kind === "refused") refuse(decision.refusal);
      else if (decision.result?.kind !== "connected") throw new Error("A connect was confirmed without its result");
      else if (accept(link, connect, decision.result)) onOpen(decision.result);
      else link.fail({ reason: Reason.packetTooLarge, message: "The maximum packet size leaves no room for CONNACK" });
    });
    // MQTT 5 [MQTT-3.1.4-3].
    link.submit({ kind: "connect", ref, clientId, takeOver: true, session });
  };
  link.submit({
    kind: "login",
    ref: link.expect((decision) => (decision.kind === "refused" ? refuse(decision.refusal) : openSession())),
    credentials: { userName: connect.username, password: connect.password?.toString() },
  });
}

export function refuseConnect(link: Link, { reason, message }: Problem): void {
  const returnCode = CONNACK_RETURN_CODES[reason];
  if (link.terms.version === 5) link.send({ cmd: "connack", sessionPresent: false, reasonCode: reason }, message);
  else if (returnCode !== undefined) link.send({ cmd: "connack", sessionPresent: false, returnCode });
}

function accept(link: Link, connect: ConnectPacket, { sessionResumed, keepForMs }: Connected): boolean {
  const { version } = link.terms;
  const { listener } = link.context;
  const keepAlive = keepAliveSeconds(connect, listener);
  // MQTT 5 [MQTT-3.1.2-22]: a client may be silent for one and a half keep-alive periods.
  link.pipe.setIdleLimits(keepAlive * 1500, 0);
  // In MQTT 3.1 the byte that holds Session Present is reserved.
  if (version !== 5) {
    return link.send({ cmd: "connack", sessionPresent: version === 4 && sessionResumed, returnCode: 0 });
  }

  // Retained messages, wildcards, identifiers, shared subscriptions and QoS 2 are on offer unless they are denied here.
  const properties: IConnackPacket["properties"] = {
    receiveMaximum: RECEIVE_MAXIMUM,
    topicAliasMaximum: TOPIC_ALIAS_MAXIMUM,
    maximumPacketSize: Math.min(listener.maxFrameBytes, MAX_PACKET_BYTES - 5),
  };
  // MQTT 5 [MQTT-3.2.2-16], [MQTT-3.2.2-21].
  if (connect.clientId === "") properties.assignedClientIdentifier = link.clientId;
  if (keepAlive !== connect.keepalive) properties.serverKeepAlive = keepAlive;
  // MQTT 5 §3.2.2.3.2.
  if (keepForMs !== undefined) properties.sessionExpiryInterval = sessionExpirySeconds(keepForMs);
  return link.send({ cmd: "connack", sessionPresent: sessionResumed, reasonCode: Reason.success, properties });
}
