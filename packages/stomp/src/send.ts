import { isUtf8 } from "node:buffer";
import {
  type BodyKind,
  DEFAULT_PRIORITY,
  type Destination,
  type Details,
  destinationNamed,
  Encoding,
  isTextContentType,
  MAX_PRIORITY,
  Message,
  NO_DETAILS,
  Persistence,
} from "@ferrymq/commands";
import { type DestinationNames, OWN_TEMPORARY_PREFIX, publicName } from "./destinations.ts";
import type { Dialect } from "./dialect.ts";
import type { Frame } from "./frame.ts";
import { encodeHead, headOfFrame } from "./head.ts";
import { BROKER_HEADERS, GROUP_HEADERS, Header, SCHEDULE_HEADERS } from "./headers.ts";
import { MAP_JSON, readMapJson } from "./map-json.ts";
import { isTrue, NUL, ProtocolError, quoted } from "./syntax.ts";

/** Turns one connection's SEND frames into messages. */
export class SendReader {
  readonly #names: DestinationNames;
  readonly #heedsContentType: boolean;
  #lastContentType = "";
  #lastContentTypeIsText = false;

  constructor(names: DestinationNames, dialect: Dialect) {
    this.#names = names;
    this.#heedsContentType = dialect.textByContentType;
  }

  read(frame: Frame, destination: Destination, now: number): Message {
    const body = frame.body();
    let bodyKind = declaredBodyKind(frame, body);
    let withheld = BROKER_HEADERS;
    if (bodyKind === undefined) {
      bodyKind = this.#hasTextContentType(frame) && isUtf8(body) && !body.includes(NUL) ? "text" : "bytes";
      // Text is delivered without content-length, but STOMP consumers should see what the sender wrote.
      if (bodyKind === "text") withheld &= ~Header.contentLength.bit;
    }

    let head: Buffer;
    if (frame.has(Header.transformation) || frame.has(Header.jmsName) || mayReplyToOwnTemporary(frame)) {
      const headers = frame.headers(withheld);
      addStandardNames(headers);
      const replyTo = headers.get("reply-to");
      if (replyTo !== undefined) headers.set("reply-to", this.#names.toPublic(replyTo));
      bodyKind = transform(headers, body) ?? bodyKind;
      head = encodeHead(headers);
    } else {
      head = headOfFrame(frame, withheld);
    }

    return new Message({
      destination,
      persistence: readPersistence(frame),
      priority: Math.max(0, Math.min(frame.integer(Header.priority) ?? DEFAULT_PRIORITY, MAX_PRIORITY)),
      timestamp: frame.integer(Header.timestamp) ?? now,
      expiration: Math.max(0, frame.integer(Header.expires) ?? 0),
      retain: frame.has(Header.retain) && isTrue(frame.text(Header.retain)),
      details: readDetails(frame),
      encoding: head.length === 0 ? Encoding.plain : Encoding.stomp,
      head,
      bodyKind,
      body,
    });
  }

  #hasTextContentType(frame: Frame): boolean {
    if (!this.#heedsContentType || !frame.has(Header.contentType)) return false;
    if (!frame.valueIs(Header.contentType, this.#lastContentType)) {
      const contentType = frame.raw(Header.contentType);
      this.#lastContentType = contentType;
      this.#lastContentTypeIsText = isTextContentType(contentType);
    }
    return this.#lastContentTypeIsText;
  }
}

function addStandardNames(headers: Map<string, string>): void {
  const addUnlessGiven = (name: string, value: string | undefined): void => {
    if (value !== undefined && !headers.has(name)) headers.set(name, value);
  };
  addUnlessGiven("correlation-id", headers.get("JMSCorrelationID"));
  addUnlessGiven("type", headers.get("JMSType"));
  const replyTo = headers.get("JMSReplyTo")?.trim();
  if (replyTo) addUnlessGiven("reply-to", replyTo.startsWith("/") ? replyTo : publicName(destinationNamed(replyTo)));
}

function mayReplyToOwnTemporary(frame: Frame): boolean {
  return frame.valueStartsWith(Header.replyTo, OWN_TEMPORARY_PREFIX) || frame.valueStartsWith(Header.replyTo, " ");
}

/** Undefined for a body that has a length and no stated kind: that is bytes, unless its content type says text. */
function declaredBodyKind(frame: Frame, body: Buffer): BodyKind | undefined {
  const stated = frame.text(Header.messageType)?.toLowerCase();
  if (stated === "bytes") return "bytes";
  if (stated !== undefined && stated !== "text") {
    throw new ProtocolError(`The amq-msg-type header must be text or bytes, not ${quoted(stated)}`);
  }
  if (stated === undefined && frame.has(Header.contentLength)) return undefined;
  return isUtf8(body) ? "text" : "bytes";
}

/** As in ActiveMQ, a body that cannot be transformed travels as it is, with the reason in a header. */
function transform(headers: Map<string, string>, body: Buffer): "map" | undefined {
  const transformation = headers.get("transformation");
  if (transformation === undefined || !/^jms-(map|object)-/.test(transformation)) return undefined;
  try {
    if (transformation !== MAP_JSON) throw new Error(`Only ${MAP_JSON} is supported`);
    readMapJson(body);
    return "map";
  } catch (error) {
    headers.set("transformation-error", (error as Error).message);
    return undefined;
  }
}

function readPersistence(frame: Frame): Persistence {
  if (!frame.has(Header.persistent)) return Persistence.implied;
  if (frame.valueIs(Header.persistent, "true")) return Persistence.requested;
  if (frame.valueIs(Header.persistent, "false")) return Persistence.none;
  const text = frame.requiredText(Header.persistent).trim().toLowerCase();
  if (text === "true" || text === "persistent") return Persistence.requested;
  return text === "false" || text === "non_persistent" ? Persistence.none : Persistence.implied;
}

function readDetails(frame: Frame): Details {
  if ((frame.present & (GROUP_HEADERS | SCHEDULE_HEADERS)) === 0) return NO_DETAILS;
  const group = { groupId: frame.text(Header.groupId), groupSequence: frame.integer(Header.groupSequence) };
  if ((frame.present & SCHEDULE_HEADERS) === 0) return group;
  const schedule = {
    delay: frame.integer(Header.delay),
    period: frame.integer(Header.period),
    repeat: frame.integer(Header.repeat),
    cron: frame.text(Header.cron),
  };
  return { ...group, schedule };
}
