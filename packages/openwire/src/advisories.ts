import { createHash } from "node:crypto";
import { type Advisory, Destination } from "@ferrymq/commands";
import { parseProducerName, toWireDestination } from "./names.ts";
import type { Draft } from "./wire/schema.ts";
import { DestinationOperation, type Structure, type Wire, type WireDestination } from "./wire/structures.ts";

/** The core knows no JMS sessions, so advisories put every producer in this one. */
const SESSION_ID = 1;

/** What `ActiveMQMessage.getDataStructure()` gives for an advisory. One about a message gives only its id here. */
export function advisoryStructure(advisory: Advisory): Draft<Structure> | null {
  switch (advisory.kind) {
    case "connection": {
      const connectionId = { kind: "connectionId", value: advisory.connectionId } as const;
      if (advisory.removed) return removalOf(connectionId);
      const { clientId, userName, remoteAddress } = advisory;
      return { kind: "connectionInfo", connectionId, clientId, userName, clientAddress: remoteAddress };
    }
    case "destination":
      return {
        kind: "destinationInfo",
        connectionId: { kind: "connectionId", value: advisory.connectionId ?? advisory.brokerId },
        destination: destinationKeyed(advisory.destination),
        operation: advisory.removed ? DestinationOperation.remove : DestinationOperation.add,
      };
    case "consumer": {
      const { connectionId, consumerId: value, clientId, selector, subscriptionName } = advisory;
      const sessionId = sessionNumberOf(advisory.destination);
      const consumerId = { kind: "consumerId", connectionId, sessionId, value } as const;
      if (advisory.removed) return removalOf(consumerId);
      const destination = destinationKeyed(advisory.destination);
      return {
        kind: "consumerInfo",
        consumerId,
        destination,
        clientId,
        selector,
        subscriptionName,
        browser: advisory.browse,
      };
    }
    case "producer":
    case "fast-producer": {
      const { connectionId, producerId: value } = advisory;
      const producerId = { kind: "producerId", connectionId, sessionId: SESSION_ID, value } as const;
      if (advisory.kind === "producer" && advisory.removed) return removalOf(producerId);
      return { kind: "producerInfo", producerId, destination: destinationKeyed(advisory.destination) };
    }
    case "slow-consumer": {
      const colon = advisory.consumerId.lastIndexOf(":");
      const connectionId = advisory.consumerId.slice(0, colon);
      const value = Number(advisory.consumerId.slice(colon + 1)) || 0;
      const consumerId = {
        kind: "consumerId",
        connectionId,
        sessionId: sessionNumberOf(advisory.destination),
        value,
      } as const;
      return { kind: "consumerInfo", consumerId, destination: destinationKeyed(advisory.destination) };
    }
    case "full":
    case "master":
      return null;
    default:
      return {
        kind: "message",
        destination: destinationKeyed(advisory.destination),
        messageId: parseMessageId(advisory.messageId),
      };
  }
}

/** A consumer's filters come and go one by one, and an ActiveMQ bridge tells them apart by their ids alone. */
function sessionNumberOf(destinationKey: string): number {
  return createHash("sha256").update(destinationKey).digest().readUIntBE(0, 6);
}

function removalOf(objectId: Wire<"removeInfo">["objectId"]): Draft<Structure> {
  return { kind: "removeInfo", objectId };
}

function destinationKeyed(key: string): WireDestination {
  return toWireDestination(Destination.parse(key));
}

function parseMessageId(text: string): Draft<Wire<"messageId">> {
  const colon = text.lastIndexOf(":");
  const producerId = parseProducerName(text.slice(0, colon));
  const producerSequence = Number(text.slice(colon + 1));
  if (producerId !== undefined && Number.isSafeInteger(producerSequence)) {
    return { kind: "messageId", producerId, producerSequence };
  }
  return { kind: "messageId", textView: text, producerId: { kind: "producerId", connectionId: text } };
}
