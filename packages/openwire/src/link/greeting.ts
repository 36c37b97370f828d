import type { Pipe } from "@ferrymq/commands";
import { watchForSilence } from "../inactivity.ts";
import { agree, type Terms, wireFormatInfo } from "../negotiation.ts";
import { WireError } from "../wire/bytes.ts";
import { FrameDecoder } from "../wire/decoder.ts";
import { decodeMap } from "../wire/primitives.ts";
import type { Wire } from "../wire/structures.ts";
import type { LinkHost } from "./host.ts";
import { LinkWire } from "./link-wire.ts";

const GREETING_DEADLINE_MS = 15_000;
const MAX_GREETING_BYTES = 256 * 1024;

/** Loose, because ActiveMQ cannot encode a long list of durable subscriptions tightly. */
const TERMS: Terms = {
  version: 12,
  tight: false,
  cacheSize: 1024,
  stackTraces: false,
  maxFrameBytes: 2 ** 31 - 1,
  inactivityMs: 30_000,
  initialDelayMs: 10_000,
  sendsKeepAlives: true,
  isJakarta: false,
};

/** The peer is a FerryMQ, which is to be spoken to in the link protocol. */
export class NotActiveMq extends Error {}

/** Opens OpenWire on a dialled pipe. The promise gives what the broker says of itself, and rejects if the wire closes. */
export function greet(pipe: Pipe, host: LinkHost): { wire: LinkWire; greeted: Promise<Wire<"brokerInfo">> } {
  const wire = new LinkWire(pipe, host.clock, new FrameDecoder(MAX_GREETING_BYTES));
  const negotiate = (theirs: Wire<"wireFormatInfo">): void => {
    const terms = agree(TERMS, theirs);
    wire.useTerms(terms);
    wire.decoder.trust(TERMS.maxFrameBytes);
    const timer = watchForSilence(pipe, host.clock, terms, () => wire.onIdle());
    wire.whenClosed(() => timer?.cancel());
  };
  const greeting = new Promise<Wire<"brokerInfo">>((resolve, reject) => {
    wire.onCommand = (first) => {
      if (first.kind !== "wireFormatInfo") throw new WireError("This is not OpenWire");
      if (first.options !== null && decodeMap(first.options).get("ProviderName") === "FerryMQ") {
        reject(new NotActiveMq("The peer is a FerryMQ"));
      }
      negotiate(first);
      wire.onCommand = (next) => next.kind === "brokerInfo" && resolve(next);
    };
  });
  pipe.setIdleLimits(GREETING_DEADLINE_MS, 0);
  wire.send(wireFormatInfo(TERMS, host.productVersion));
  return { wire, greeted: wire.whileOpen(greeting) };
}
