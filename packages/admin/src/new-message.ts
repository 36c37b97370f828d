import {
  type Destination,
  encodeContent,
  type Headers,
  MAX_PRIORITY,
  Message,
  Persistence,
  scheduleIfAny,
  type Value,
} from "@ferrymq/commands";
import type { NewMessage } from "./api/inputs.ts";
import { badRequest } from "./errors.ts";

type Typed = NewMessage["properties"][number]["value"];

/** A request's properties. Those that stand for a header, as they do over REST, are taken out as they are read. */
class Properties {
  readonly #byName = new Map<string, Typed>();

  constructor(given: NewMessage["properties"]) {
    for (const { name, value } of given) {
      if (this.#byName.has(name)) throw badRequest(`Two properties have the name ${name}; a message can hold only one`);
      this.#byName.set(name, value);
    }
  }

  /** `field` is the same header as the request gives it directly, here and below. */
  takeText(name: string, field?: string): string | undefined {
    return this.#take(name, field, String);
  }

  takeWhole(name: string, least: number, field?: number, most?: number): number | undefined {
    return this.#take(name, field, (value) => {
      const number = /^\s*-?\d+\s*$/.test(String(value)) ? Number(value) : Number.NaN;
      if (number >= least && number <= (most ?? Number.MAX_SAFE_INTEGER)) return number;
      const range = most === undefined ? `of ${least} or more` : `from ${least} to ${most}`;
      throw badRequest(`${name} must be a whole number ${range}`);
    });
  }

  takeFlag(name: string, yes = "true", no = "false"): boolean | undefined {
    return this.#take(name, undefined, (value) => {
      const word = String(value).trim().toLowerCase();
      if (word !== yes && word !== no) throw badRequest(`${name} must be ${yes} or ${no}`);
      return word === yes;
    });
  }

  rest(): Map<string, Value> {
    return new Map([...this.#byName].map(([name, value]) => [name, toValue(value)]));
  }

  #take<Header>(name: string, field: Header | undefined, read: (value: Typed) => Header): Header | undefined {
    const given = this.#byName.get(name);
    if (given === undefined) return field;
    this.#byName.delete(name);
    const header = read(given);
    if (field !== undefined && field !== header) throw badRequest(`${name} is given twice, as ${field} and ${header}`);
    return header;
  }
}

/** Tells which destinations a message's names mean. */
export interface Addressing {
  destination(isRetained: boolean): Promise<Destination>;
  replyTo(name: string): Promise<Destination>;
}

export async function toMessage(input: NewMessage, addressing: Addressing, now: number): Promise<Message> {
  const properties = new Properties(input.properties);
  const retain = properties.takeFlag("ActiveMQ.Retain") || input.retain;
  const isPersistent = properties.takeFlag("JMSDeliveryMode", "persistent", "non-persistent") ?? true;
  const priority = properties.takeWhole("JMSPriority", 0, input.priority, MAX_PRIORITY);
  const timeToLiveMs = properties.takeWhole("JMSTimeToLive", 0, input.timeToLiveMs);
  const expiration = properties.takeWhole("JMSExpiration", 0, timeToLiveMs ? now + timeToLiveMs : undefined);
  const replyTo = properties.takeText("JMSReplyTo", input.replyTo);
  const details = {
    groupId: properties.takeText("JMSXGroupID", input.groupId),
    groupSequence: properties.takeWhole("JMSXGroupSeq", -1, undefined, 2 ** 31 - 1),
    schedule: scheduleIfAny({
      delay: properties.takeWhole("AMQ_SCHEDULED_DELAY", 0, input.delayMs) || undefined,
      period: properties.takeWhole("AMQ_SCHEDULED_PERIOD", 0),
      repeat: properties.takeWhole("AMQ_SCHEDULED_REPEAT", -1),
      cron: properties.takeText("AMQ_SCHEDULED_CRON"),
    }),
  };
  const headers: Headers = {
    correlationId: properties.takeText("JMSCorrelationID", input.correlationId),
    replyTo: replyTo === undefined ? undefined : await addressing.replyTo(replyTo),
    type: properties.takeText("JMSType", input.type),
    contentType: input.contentType,
    properties: properties.rest(),
  };
  return new Message({
    ...encodeContent(headers, { kind: input.encoding === "utf8" ? "text" : "bytes", bytes: bodyOf(input) }),
    destination: await addressing.destination(retain),
    persistence: input.persistent && isPersistent ? Persistence.requested : Persistence.none,
    priority,
    timestamp: now,
    expiration,
    retain,
    details,
  });
}

function bodyOf({ body, encoding }: NewMessage): Buffer {
  const bytes = Buffer.from(body, encoding);
  if (encoding === "utf8") return bytes;
  // Node skips what is not Base64, and a last character that is only part of a byte.
  const typed = body.replace(/\s+/g, "").replace(/==?$/, "");
  const isWhole = (["base64", "base64url"] as const).some((form) => bytes.toString(form).replace(/==?$/, "") === typed);
  if (!isWhole) throw badRequest("The body is not Base64, or a part of it is missing");
  return bytes;
}

function toValue(value: Typed): Value {
  if (typeof value !== "number") return value;
  if (!Number.isSafeInteger(value)) return { type: "double", value };
  return (value | 0) === value ? { type: "int", value } : { type: "long", value: BigInt(value) };
}
