import type { Connected, Refusal } from "@ferrymq/commands";
import type { IConnackPacket } from "mqtt-packet";
import { CONNACK_RETURN_CODES, problemIn } from "./refusals.ts";
import type { Scope } from "./scope.ts";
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

/** Takes a CONNECT through the login and the session to its CONNACK. Any refusal goes to `scope.fail`. */
export function handleConnect(
  scope: Scope,
  packet: PacketReader,
  now: number,
  onOpen: (result: Connected) => void,
): void {
  const version = readVersion(packet);
  scope.terms = initialTerms(version);
  packet.isLenient = version !== 5;
  const connect = readConnect(packet, version);
  scope.terms = termsOf(connect, version, scope.context.listener);
  // MQTT 5 [MQTT-3.1.3-6].
  const clientId = connect.clientId === "" ? scope.core.id : connect.clientId;
  scope.clientId = clientId;
  const session = sessionRequestOf(connect, now);

  const refuse = (refusal: Refusal): void => scope.fail(problemIn("connack", refusal));
  const openSession = (): void => {
    const ref = scope.expect((reply) => {
      if (reply.kind === "refused") refuse(reply.refusal);
      else if (reply.result?.kind !== "connected") throw new Error("A connect was confirmed without its result");
      else if (accept(scope, connect, reply.result)) onOpen(reply.result);
      else scope.fail({ reason: Reason.packetTooLarge, message: "The maximum packet size leaves no room for CONNACK" });
    });
    // MQTT 5 [MQTT-3.1.4-3].
    scope.submit({ kind: "connect", ref, clientId, takeOver: true, session });
  };
  scope.submit({
    kind: "login",
    clientId,
    ref: scope.expect((reply) => (reply.kind === "refused" ? refuse(reply.refusal) : openSession())),
    credentials: { userName: connect.username, password: connect.password?.toString() },
  });
}

export function refuseConnect(scope: Scope, { reason, message }: Problem): void {
  const returnCode = CONNACK_RETURN_CODES[reason];
  if (scope.terms.version === 5) scope.send({ cmd: "connack", sessionPresent: false, reasonCode: reason }, message);
  else if (returnCode !== undefined) scope.send({ cmd: "connack", sessionPresent: false, returnCode });
}

function accept(scope: Scope, connect: ConnectPacket, { sessionResumed, keepForMs }: Connected): boolean {
  const { version } = scope.terms;
  const { listener } = scope.context;
  const keepAlive = keepAliveSeconds(connect, listener);
  // MQTT 5 [MQTT-3.1.2-22]: a client may be silent for one and a half keep-alive periods.
  scope.pipe.setIdleLimits(keepAlive * 1500, 0);
  // In MQTT 3.1 the byte that holds Session Present is reserved.
  if (version !== 5) {
    return scope.send({ cmd: "connack", sessionPresent: version === 4 && sessionResumed, returnCode: 0 });
  }

  // Retained messages, wildcards, identifiers, shared subscriptions and QoS 2 are on offer unless they are denied here.
  const properties: IConnackPacket["properties"] = {
    receiveMaximum: RECEIVE_MAXIMUM,
    topicAliasMaximum: TOPIC_ALIAS_MAXIMUM,
    maximumPacketSize: Math.min(listener.maxFrameBytes, MAX_PACKET_BYTES - 5),
  };
  // MQTT 5 [MQTT-3.2.2-16], [MQTT-3.2.2-21].
  if (connect.clientId === "") properties.assignedClientIdentifier = scope.clientId;
  if (keepAlive !== connect.keepalive) properties.serverKeepAlive = keepAlive;
  // MQTT 5 §3.2.2.3.2.
  if (keepForMs !== undefined) properties.sessionExpiryInterval = sessionExpirySeconds(keepForMs);
  return scope.send({ cmd: "connack", sessionPresent: sessionResumed, reasonCode: Reason.success, properties });
}
