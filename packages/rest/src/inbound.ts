import { isUtf8 } from "node:buffer";
import {
  type Body,
  correlationIdFromText,
  type Destination,
  destinationsIn,
  encodeContent,
  isTextContentType,
  MAX_PRIORITY,
  Message,
  NO_BYTES,
  Persistence,
  type Schedule,
  scheduleIfAny,
} from "@ferrymq/commands";
import { HttpError } from "./exchange.ts";
import { flagParameter, type RestRequest, wholeParameter } from "./request.ts";

/** ActiveMQ's REST has a default of its own, one above that of JMS. */
const DEFAULT_PRIORITY = 5;
const CHARSET = /;\s*charset="?([^";\s]+)"?/i;

/** Every other parameter becomes a property. */
const OWN_PARAMETERS = new Set([
  ...["destination", "type", "body", "ActiveMQ.Retain"],
  ...["JMSDeliveryMode", "JMSPriority", "JMSTimeToLive", "JMSExpiration", "JMSCorrelationID", "JMSReplyTo", "JMSType"],
  ...["JMSXGroupID", "JMSXGroupSeq", "JMSXUserID"],
  ...["AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_REPEAT", "AMQ_SCHEDULED_CRON"],
]);

export function toMessage(request: RestRequest, destination: Destination, now: number): Message {
  const { parameters } = request;
  const { body, contentType } = contentOf(request);
  const correlationId = parameters.get("JMSCorrelationID");
  const replyTo = parameters.get("JMSReplyTo");
  const timeToLive = wholeParameter(request, "JMSTimeToLive");
  const expiration = wholeParameter(request, "JMSExpiration", -Infinity) ?? 0;
  const headers = {
    correlationId: correlationId && correlationIdFromText(correlationId),
    replyTo: replyTo ? destinationsIn(replyTo)[0] : undefined,
    type: parameters.get("JMSType"),
    contentType,
    properties: new Map([...parameters].filter(([name]) => !OWN_PARAMETERS.has(name))),
  };
  return new Message({
    ...encodeContent(headers, body),
    destination,
    persistence: persistenceOf(request),
    priority: wholeParameter(request, "JMSPriority", 0, MAX_PRIORITY) ?? DEFAULT_PRIORITY,
    timestamp: now,
    expiration: timeToLive ? now + timeToLive : Math.max(0, expiration),
    retain: flagParameter(request, "ActiveMQ.Retain"),
    details: {
      groupId: parameters.get("JMSXGroupID"),
      groupSequence: wholeParameter(request, "JMSXGroupSeq", -1),
      schedule: scheduleOf(request),
    },
  });
}

function contentOf({ parameters, content }: RestRequest): { body: Body; contentType?: string } {
  const text = parameters.get("body");
  if (text !== undefined) return { body: { kind: "text", bytes: Buffer.from(text) } };
  const { bytes = NO_BYTES, type } = content ?? {};
  const charset = CHARSET.exec(type ?? "")?.[1];
  const isText = type === undefined || isTextContentType(type.replace(CHARSET, ""));
  if (isText && charset !== undefined && !/^utf-?8$/i.test(charset)) {
    return { body: { kind: "text", bytes: toUtf8(bytes, charset) }, contentType: type?.replace(CHARSET, "") };
  }
  return { body: { kind: isText && isUtf8(bytes) ? "text" : "bytes", bytes }, contentType: type };
}

function toUtf8(bytes: Buffer, charset: string): Buffer {
  try {
    return Buffer.from(new TextDecoder(charset, { fatal: true }).decode(bytes));
  } catch {
    throw new HttpError(415, `The body cannot be read as text in the charset ${charset}`);
  }
}

function persistenceOf({ parameters }: RestRequest): Persistence {
  const mode = parameters.get("JMSDeliveryMode")?.trim() || "persistent";
  if (/^(persistent|2)$/i.test(mode)) return Persistence.requested;
  if (/^(non.?persistent|1)$/i.test(mode)) return Persistence.none;
  throw new HttpError(400, 'JMSDeliveryMode must be "persistent" or "non-persistent"');
}

function scheduleOf(request: RestRequest): Schedule | undefined {
  return scheduleIfAny({
    delay: wholeParameter(request, "AMQ_SCHEDULED_DELAY"),
    period: wholeParameter(request, "AMQ_SCHEDULED_PERIOD"),
    repeat: wholeParameter(request, "AMQ_SCHEDULED_REPEAT", -1),
    cron: request.parameters.get("AMQ_SCHEDULED_CRON") || undefined,
  });
}
