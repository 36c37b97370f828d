import { type BodyKind, bodyToBytes } from "./content.ts";
import type { Message } from "./message.ts";

/** Below this size, converting again costs less than remembering. */
const LARGE_BODY_BYTES = 16 * 1024;

/** Keeps a result alive for as long as any slice of it is, since a socket may hold only slices. */
const resultsInUse = new WeakMap<ArrayBufferLike, Buffer>();

/**
 * Makes all who convert the same large body share one result, so that a fan-out costs one copy and not one for each
 * consumer. The result is freed once no connection holds it, even if the message stays.
 */
export function sharedConversion(convert: (message: Message) => Buffer): (message: Message) => Buffer {
  const results = new WeakMap<Buffer, { readonly bodyKind: BodyKind; readonly bytes: WeakRef<Buffer> }>();
  return (message) => {
    const { body, bodyKind } = message;
    const earlier = results.get(body);
    const known = earlier?.bodyKind === bodyKind ? earlier.bytes.deref() : undefined;
    if (known !== undefined) return known;
    const bytes = convert(message);
    if (bytes !== body && bytes.length >= LARGE_BODY_BYTES) {
      results.set(body, { bodyKind, bytes: new WeakRef(bytes) });
      resultsInUse.set(bytes.buffer, bytes);
    }
    return bytes;
  };
}

/** The body for a protocol that carries only bytes. Throws if the sender's bytes are malformed. */
export const bodyBytesOf: (message: Message) => Buffer = sharedConversion((message) => bodyToBytes(message.readBody()));
