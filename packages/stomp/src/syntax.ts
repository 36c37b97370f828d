export const NUL = 0x00;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const DASH = 0x2d;
const ZERO = 0x30;
export const COLON = 0x3a;
export const BACKSLASH = 0x5c;

/** The most preferred first. */
export const VERSIONS = ["1.2", "1.1", "1.0"] as const;
export type Version = (typeof VERSIONS)[number];

/** The client broke the protocol. The message goes into the ERROR frame. */
export class ProtocolError extends Error {
  override readonly name = "ProtocolError";
}

/** A client's text, short enough to stand in an error message. */
export function quoted(text: string): string {
  return text.length > 100 ? `'${text.slice(0, 100)}…'` : `'${text}'`;
}

// No version can escape NUL, which ends the frame for most clients.
const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c", "\0": "\uFFFD" };
const UNESCAPES: Record<string, string> = { "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\c": ":" };

// 1.0 has no escapes, but a line break must not end the header, so it arrives spelt as in 1.2.
const UNSAFE: Record<Version, RegExp> = { "1.0": /[\n\r\0]/g, "1.1": /[\\\n:\0]/g, "1.2": /[\\\n\r:\0]/g };

export function escapeValue(text: string, version: Version): string {
  return text.replace(UNSAFE[version], (character) => ESCAPES[character]);
}

const ESCAPE_SEQUENCES = { "1.1": /\\[\\nc]/g, "1.2": /\\[\\ncr]/g };

/** The specification makes any other backslash an error. ActiveMQ keeps it, and many clients escape nothing. */
export function unescapeValue(text: string, version: Version): string {
  if (version === "1.0" || !text.includes("\\")) return text;
  return text.replace(ESCAPE_SEQUENCES[version], (sequence) => UNESCAPES[sequence]);
}

function headerLine(name: string, value: string | number, version: Version): string {
  const safeName = escapeValue(name, version).replaceAll(":", ESCAPES[":"]);
  return `${safeName}:${escapeValue(String(value), version)}\n`;
}

export function headerLines(headers: Iterable<[string, string | number | undefined]>, version: Version): string {
  let lines = "";
  for (const [name, value] of headers) {
    if (value !== undefined) lines += headerLine(name, value, version);
  }
  return lines;
}

export function parseInteger(name: string, text: string): number {
  if (!/^\s*[-+]?\d{1,19}\s*$/.test(text)) {
    throw new ProtocolError(`The ${name} header must be a whole number, not ${quoted(text)}`);
  }
  // Java's Long.MAX_VALUE is a common way to say "never".
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Number(text), Number.MAX_SAFE_INTEGER));
}

/** Python writes `True`. */
export function isTrue(text: string | undefined): boolean {
  return text?.trim().toLowerCase() === "true";
}

/** Whether the bytes from `start` begin with `latin1`. Quicker than a call into Buffer for short text. */
export function bytesMatch(bytes: Buffer, start: number, latin1: string): boolean {
  for (let index = 0; index < latin1.length; index++) {
    if (bytes[start + index] !== latin1.charCodeAt(index)) return false;
  }
  return true;
}

/** The number that 1 to 15 digits spell, or -1 if the bytes are anything else. */
export function readDigits(bytes: Buffer, start: number, end: number): number {
  if (start >= end || end - start > 15) return -1;
  let number = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    number = number * 10 + digit;
  }
  return number;
}

export const MAX_DIGITS = 16;

/** Returns the offset after the last digit. */
export function writeDigits(bytes: Buffer, start: number, number: number): number {
  let end = start + 1;
  for (let bound = 10; number >= bound; bound *= 10) end++;
  let rest = number;
  for (let at = end - 1; at >= start; at--) {
    const quotient = Math.floor(rest / 10);
    bytes[at] = ZERO + (rest - quotient * 10);
    rest = quotient;
  }
  return end;
}

/** Returns the offset after the text. Quicker than a call into Buffer for short text. */
export function writeLatin1(bytes: Buffer, start: number, latin1: string): number {
  for (let index = 0; index < latin1.length; index++) bytes[start + index] = latin1.charCodeAt(index);
  return start + latin1.length;
}
