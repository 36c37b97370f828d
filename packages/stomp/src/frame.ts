import { NO_BYTES } from "@ferrymq/commands";
import { findKnownHeader, type KnownHeader } from "./headers.ts";
import {
  bytesMatch,
  COLON,
  ProtocolError,
  parseInteger,
  quoted,
  readDigits,
  SPACE,
  unescapeValue,
  type Version,
} from "./syntax.ts";

/** The busiest first. */
export const CLIENT_COMMANDS = [
  "SEND",
  "ACK",
  "NACK",
  "BEGIN",
  "COMMIT",
  "ABORT",
  "SUBSCRIBE",
  "UNSUBSCRIBE",
  "CONNECT",
  "STOMP",
  "DISCONNECT",
] as const;
export type ClientCommand = (typeof CLIENT_COMMANDS)[number];

/** Where one header lies, counted from the start of its frame. */
export interface HeaderLine {
  nameStart: number;
  nameEnd: number;
  valueStart: number;
  valueEnd: number;
  /** Its `KnownHeader.bit`, or 0. */
  bit: number;
}

/** A view of one frame in the input. The decoder fills the same one again, so it is valid until the next frame. */
export class Frame {
  command: ClientCommand = "CONNECT";
  /** How its headers are spelt. Undefined before the handshake: CONNECT is neither escaped nor trimmed. */
  version: Version | undefined;
  bytes: Buffer = NO_BYTES;
  start = 0;
  /** Counted from `start`. */
  bodyStart = 0;
  bodyEnd = 0;
  /** Only the first `lineCount` belong to this frame. */
  readonly lines: HeaderLine[] = [];
  lineCount = 0;
  /** The mask of the known headers that it has. */
  present = 0;
  readonly #firstLines: HeaderLine[] = [];

  clear(): void {
    this.lineCount = 0;
    this.present = 0;
  }

  /** Takes a line without its line end, by its offsets in `bytes`. */
  addLine(lineStart: number, lineEnd: number): void {
    const bytes = this.bytes;
    let colon = lineStart;
    while (colon < lineEnd && bytes[colon] !== COLON) colon++;
    let nameStart = lineStart;
    let nameEnd = colon;
    // As in ActiveMQ, a line with no colon is a name with an empty value.
    let valueStart = colon < lineEnd ? colon + 1 : lineEnd;
    let valueEnd = lineEnd;
    // The examples in STOMP 1.0 pad their headers. Later versions forbid trimming.
    if (this.version === "1.0") {
      while (nameStart < nameEnd && bytes[nameStart] <= SPACE) nameStart++;
      while (nameEnd > nameStart && bytes[nameEnd - 1] <= SPACE) nameEnd--;
      while (valueStart < valueEnd && bytes[valueStart] <= SPACE) valueStart++;
      while (valueEnd > valueStart && bytes[valueEnd - 1] <= SPACE) valueEnd--;
    }
    if (nameStart === nameEnd) {
      throw new ProtocolError(`Header line ${this.lineCount + 1} is not name:value; a blank line goes before the body`);
    }

    this.lines[this.lineCount] ??= { nameStart: 0, nameEnd: 0, valueStart: 0, valueEnd: 0, bit: 0 };
    const line = this.lines[this.lineCount++];
    const header = findKnownHeader(bytes, nameStart, nameEnd);
    line.nameStart = nameStart - this.start;
    line.nameEnd = nameEnd - this.start;
    line.valueStart = valueStart - this.start;
    line.valueEnd = valueEnd - this.start;
    line.bit = header === undefined ? 0 : header.bit;
    // STOMP 1.2, "Repeated Header Entries": the first wins.
    if (header !== undefined && !this.has(header)) {
      this.present |= header.bit;
      this.#firstLines[header.index] = line;
    }
  }

  has(header: KnownHeader): boolean {
    return (this.present & header.bit) !== 0;
  }

  /** The offset in `bytes` of the value of a header that the frame must have. */
  valueStart(header: KnownHeader): number {
    if (!this.has(header)) throw this.missing(header.name);
    return this.start + this.#firstLines[header.index].valueStart;
  }

  valueEnd(header: KnownHeader): number {
    return this.start + this.#firstLines[header.index].valueEnd;
  }

  /** Whether the header is there, and its bytes on the wire are these. */
  valueIs(header: KnownHeader, latin1: string): boolean {
    if (!this.has(header)) return false;
    const start = this.valueStart(header);
    return this.valueEnd(header) - start === latin1.length && bytesMatch(this.bytes, start, latin1);
  }

  valueStartsWith(header: KnownHeader, latin1: string): boolean {
    return this.has(header) && bytesMatch(this.bytes, this.valueStart(header), latin1);
  }

  /** The value's bytes on the wire, one character each. */
  raw(header: KnownHeader): string {
    return this.bytes.toString("latin1", this.valueStart(header), this.valueEnd(header));
  }

  text(header: KnownHeader): string | undefined {
    return this.has(header) ? this.requiredText(header) : undefined;
  }

  requiredText(header: KnownHeader): string {
    return this.#decode(this.valueStart(header), this.valueEnd(header));
  }

  integer(header: KnownHeader): number | undefined {
    if (!this.has(header)) return undefined;
    const number = readDigits(this.bytes, this.valueStart(header), this.valueEnd(header));
    return number >= 0 ? number : parseInteger(header.name, this.requiredText(header));
  }

  /** The headers as text, less the known ones in the mask `except`. Too slow for the hot path. */
  headers(except = 0): Map<string, string> {
    const headers = new Map<string, string>();
    for (const line of this.lines.slice(0, this.lineCount)) {
      if ((line.bit & except) !== 0) continue;
      const name = this.#decode(this.start + line.nameStart, this.start + line.nameEnd);
      if (!headers.has(name)) headers.set(name, this.#decode(this.start + line.valueStart, this.start + line.valueEnd));
    }
    return headers;
  }

  body(): Buffer {
    return this.bytes.subarray(this.start + this.bodyStart, this.start + this.bodyEnd);
  }

  missing(name: string): ProtocolError {
    return new ProtocolError(`${this.command} needs the header ${quoted(name)}`);
  }

  #decode(start: number, end: number): string {
    return unescapeValue(this.bytes.toString("utf8", start, end), this.version ?? "1.0");
  }
}
