// RFC 6455, 5.2: frames from a server, which are final and not masked.
import { isUtf8 } from "node:buffer";

export const TEXT = 0x1;
export const BINARY = 0x2;
export const PING = 0x9;
export const PONG = 0xa;

const FINAL = 0x80;

const LARGE_PART_BYTES = 64 * 1024;
/** A fan-out writes one large body to many connections, and it is read only for the first. */
const largePartIsText = new WeakMap<Uint8Array, boolean>();

/** Takes apart whole frames that a `MessagePipe` made. */
export function forEachFrame(bytes: Uint8Array, visit: (opcode: number, payload: Uint8Array) => void): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let offset = 0; offset < bytes.length; ) {
    let payloadBytes = bytes[offset + 1];
    if (payloadBytes === 126) payloadBytes = view.getUint16(offset + 2);
    else if (payloadBytes === 127) payloadBytes = Number(view.getBigUint64(offset + 2));
    const payloadStart = offset + headerBytesFor(payloadBytes);
    visit(bytes[offset] & ~FINAL, bytes.subarray(payloadStart, payloadStart + payloadBytes));
    offset = payloadStart + payloadBytes;
  }
}

export function headerBytesFor(payloadBytes: number): number {
  if (payloadBytes < 126) return 2;
  return payloadBytes <= 0xffff ? 4 : 10;
}

export function makeHeader(opcode: number, payloadBytes: number): Buffer {
  const header = Buffer.allocUnsafe(headerBytesFor(payloadBytes));
  writeHeader(header, 0, opcode, payloadBytes);
  return header;
}

export function writeHeader(buffer: Buffer, offset: number, opcode: number, payloadBytes: number): void {
  buffer[offset] = FINAL | opcode;
  if (payloadBytes < 126) {
    buffer[offset + 1] = payloadBytes;
  } else if (payloadBytes <= 0xffff) {
    buffer[offset + 1] = 126;
    buffer.writeUInt16BE(payloadBytes, offset + 2);
  } else {
    buffer[offset + 1] = 127;
    buffer.writeBigUInt64BE(BigInt(payloadBytes), offset + 2);
  }
}

/** Browsers hang up on a text message that is not UTF-8. */
export function isText(buffer: Buffer, start: number, end: number): boolean {
  // For a short frame, a look at each byte is quicker than a slice and a call into Node.
  if (end - start <= 128) {
    let bits = 0;
    for (let index = start; index < end; index++) bits |= buffer[index];
    if (bits < 0x80) return true;
  }
  return isUtf8(buffer.subarray(start, end));
}

export function areText(parts: readonly Uint8Array[]): boolean {
  const firstBad = parts.findIndex((part) => !isWholeText(part));
  if (firstBad < 0) return true;
  // It may end in half a character, if the next part starts with the rest.
  const next = parts.slice(firstBad + 1).find((part) => part.length > 0);
  return next !== undefined && (next[0] & 0xc0) === 0x80 && isUtf8(Buffer.concat(parts));
}

function isWholeText(part: Uint8Array): boolean {
  if (part.length < LARGE_PART_BYTES) return isUtf8(part);
  const verdict = largePartIsText.get(part) ?? isUtf8(part);
  largePartIsText.set(part, verdict);
  return verdict;
}

export function totalLength(parts: readonly Uint8Array[]): number {
  let byteCount = 0;
  for (const part of parts) byteCount += part.length;
  return byteCount;
}
