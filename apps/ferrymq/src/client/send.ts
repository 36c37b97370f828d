import {
  type Body,
  type EncodedContent,
  encodeContent,
  type Headers,
  MAX_PRIORITY,
  Message,
  Persistence,
  RefusalError,
} from "@ferrymq/commands";
import { checkTexts, checkWholeNumber } from "./checks.ts";
import type { CoreClient } from "./core-client.ts";
import { destinationsOf } from "./destinations.ts";
import { type MessageBody, toBody, toValueMap } from "./values.ts";

const MAX_MESSAGE_BYTES = 100 * 1024 * 1024;

export interface SendOptions {
  /** What selectors see, and what other protocols show as headers or properties. */
  readonly properties?: Readonly<Record<string, unknown>>;
  /** By default true: the message survives a restart wherever its queue or subscription does. */
  readonly persistent?: boolean;
  /** 0 to 9; by default 4. */
  readonly priority?: number;
  readonly timeToLiveMs?: number;
  readonly correlationId?: string | Uint8Array;
  readonly replyTo?: string;
  readonly type?: string;
  readonly contentType?: string;
  /** The messages of a group go to one consumer, in order. */
  readonly groupId?: string;
  /** Keep it as the topic's last value. An empty body clears that value. */
  readonly retain?: boolean;
  /** Deliver it later, or more than once. `repeat` is how many more times after the first; -1 is for ever. */
  readonly schedule?: {
    readonly delayMs?: number;
    readonly periodMs?: number;
    readonly repeat?: number;
    readonly cron?: string;
  };
}

/** What the client adds to a send that is part of something larger. */
interface SendContext {
  readonly transactionId?: string;
  readonly producerId?: string;
  readonly producerSequence?: number;
}

export async function send(
  core: CoreClient,
  destinations: string,
  body: MessageBody,
  options: SendOptions,
  { transactionId, producerId, producerSequence }: SendContext = {},
): Promise<void> {
  const [destination, ...alsoTo] = destinationsOf(destinations);
  const { correlationId, replyTo, type, contentType, groupId, schedule, timeToLiveMs } = options;
  checkTexts({ replyTo, type, contentType, groupId, cron: schedule?.cron });
  if (!(correlationId instanceof Uint8Array)) checkTexts({ correlationId });
  checkWholeNumber("delayMs", schedule?.delayMs, Number.MAX_SAFE_INTEGER);
  checkWholeNumber("periodMs", schedule?.periodMs, Number.MAX_SAFE_INTEGER);
  checkWholeNumber("repeat", schedule?.repeat, Number.MAX_SAFE_INTEGER, -1);
  checkWholeNumber("priority", options.priority, MAX_PRIORITY);
  checkWholeNumber("timeToLiveMs", timeToLiveMs, Number.MAX_SAFE_INTEGER);

  const headers = {
    correlationId: typeof correlationId === "object" ? Buffer.from(correlationId) : correlationId,
    replyTo: replyTo === undefined ? undefined : destinationsOf(replyTo)[0],
    type,
    contentType,
    properties: toValueMap(options.properties ?? {}),
  };
  const content = encodeWithinLimit(headers, toBody(body));

  const now = Date.now();
  const message = new Message({
    ...content,
    destination,
    persistence: options.persistent === false ? Persistence.none : Persistence.requested,
    priority: options.priority,
    timestamp: now,
    expiration: timeToLiveMs ? now + timeToLiveMs : 0,
    retain: options.retain,
    details: {
      groupId,
      schedule: schedule && {
        delay: schedule.delayMs,
        period: schedule.periodMs,
        repeat: schedule.repeat,
        cron: schedule.cron,
      },
      producerId,
      producerSequence,
    },
  });
  await core.request({ kind: "send", message, alsoTo: alsoTo.length > 0 ? alsoTo : undefined, transactionId });
}

export function encodeWithinLimit(headers: Headers, body: Body): EncodedContent {
  const content = encodeContent(headers, body);
  if (content.head.length + content.body.length > MAX_MESSAGE_BYTES) {
    throw new RefusalError("limit-exceeded", `A message may have at most ${MAX_MESSAGE_BYTES} bytes`);
  }
  return content;
}
