import { ByteQueue, MAX_FRAME_BYTES_BEFORE_LOGIN } from "@ferrymq/commands";
import { CLIENT_COMMANDS, type ClientCommand, Frame } from "./frame.ts";
import { Header } from "./headers.ts";
import { bytesMatch, CR, LF, NUL, ProtocolError, quoted, SPACE } from "./syntax.ts";

export interface FrameLimits {
  readonly lineBytes: number;
  readonly headers: number;
  /** The command and all headers together. */
  readonly headBytes: number;
  readonly frameBytes: number;
}

export function limitsBeforeLogin(maxFrameBytes: number): FrameLimits {
  const frameBytes = Math.min(maxFrameBytes, MAX_FRAME_BYTES_BEFORE_LOGIN);
  return { lineBytes: 32 * 1024, headers: 100, headBytes: Math.min(frameBytes, 64 * 1024), frameBytes };
}

export function limitsAfterLogin(frameBytes: number): FrameLimits {
  return { lineBytes: 128 * 1024, headers: 1000, headBytes: Math.min(frameBytes, 1024 * 1024), frameBytes };
}

const LONGEST_COMMAND_LINE = "UNSUBSCRIBE\r".length;
const LONGEST_PADDED_COMMAND_LINE = 1024;
/** ActiveMQ takes these too, and some old Java clients send only them. */
const SHORT_COMMANDS = new Map<string, ClientCommand>([
  ["SUB", "SUBSCRIBE"],
  ["UNSUB", "UNSUBSCRIBE"],
]);
const UNKNOWN_LENGTH = -1;

/** Finds frames in place. It resumes where the last chunk ended, so no byte is searched twice. */
export class FrameDecoder {
  /** The frame being read, or last read. After an error it holds the headers that came before the fault. */
  readonly frame = new Frame();
  limits: FrameLimits;
  readonly #input = new ByteQueue();
  #awaiting: "frame" | "command" | "header" | "body" = "frame";
  // Both are counted from the start of the frame, which moves when the input is copied.
  #lineStart = 0;
  #searched = 0;
  #contentLength = UNKNOWN_LENGTH;

  constructor(limits: FrameLimits) {
    this.limits = limits;
  }

  feed(chunk: Buffer): void {
    this.#input.feed(chunk);
  }

  /** The next whole frame, or undefined until more bytes arrive. Throws `ProtocolError` on bad input. */
  next(): Frame | undefined {
    const { frame } = this;
    const input = this.#input;
    if (this.#awaiting === "frame") this.#seekFrame();
    frame.bytes = input.bytes;
    frame.start = input.offset;
    if (this.#awaiting === "frame") return undefined;

    while (this.#awaiting !== "body") {
      if (!this.#readLine()) return undefined;
    }
    if (!this.#readBody()) return undefined;
    input.offset += frame.bodyEnd + 1;
    this.#awaiting = "frame";
    return frame;
  }

  /** Line ends between frames are heart-beats. Like ActiveMQ, this also passes over spaces and spare NULs. */
  #seekFrame(): void {
    const input = this.#input;
    const bytes = input.bytes;
    let at = input.offset;
    while (at < bytes.length && bytes[at] <= SPACE) at++;
    input.offset = at;
    this.frame.clear();
    if (at === bytes.length) {
      input.release();
      return;
    }
    this.#awaiting = "command";
    this.#lineStart = 0;
    this.#searched = 0;
  }

  #readLine(): boolean {
    const { frame, limits } = this;
    const { bytes, start } = frame;
    const lineStart = start + this.#lineStart;
    const longest = this.#awaiting === "command" ? longestCommandLine(bytes, lineStart) : limits.lineBytes;
    const tooFar = Math.min(lineStart + longest + 1, start + limits.headBytes);
    const searchEnd = Math.min(bytes.length, tooFar);

    let at = start + this.#searched;
    while (at < searchEnd && bytes[at] !== LF && bytes[at] !== NUL) at++;
    if (at === tooFar) throw this.#lineTooLong(lineStart, at);
    if (at === searchEnd) {
      this.#searched = at - start;
      return false;
    }
    if (bytes[at] === NUL) throw new ProtocolError("The frame ended before the blank line that follows its headers");

    const lineEnd = at > lineStart && bytes[at - 1] === CR ? at - 1 : at;
    this.#lineStart = at + 1 - start;
    this.#searched = this.#lineStart;
    if (this.#awaiting === "command") {
      frame.command = readCommand(bytes, lineStart, lineEnd);
      this.#awaiting = "header";
    } else if (lineEnd === lineStart || (bytes[lineStart] <= SPACE && isBlank(bytes, lineStart, lineEnd))) {
      this.#startBody();
    } else if (frame.lineCount < limits.headers) {
      frame.addLine(lineStart, lineEnd);
    } else {
      throw new ProtocolError(`A frame may have at most ${limits.headers} headers`);
    }
    return true;
  }

  #startBody(): void {
    const { frame } = this;
    // No other frame has a body, and clients that echo a MESSAGE's headers in their ACK echo its length too.
    const contentLength = frame.command === "SEND" ? frame.integer(Header.contentLength) : undefined;
    frame.bodyStart = this.#lineStart;
    if (contentLength !== undefined) {
      if (contentLength < 0) throw new ProtocolError("The content-length header must not be negative");
      this.#checkFrameLength(frame.bodyStart + contentLength);
    }
    this.#contentLength = contentLength ?? UNKNOWN_LENGTH;
    this.#awaiting = "body";
  }

  #readBody(): boolean {
    const { frame } = this;
    const { bytes, start } = frame;
    if (this.#contentLength !== UNKNOWN_LENGTH) {
      frame.bodyEnd = frame.bodyStart + this.#contentLength;
      if (start + frame.bodyEnd >= bytes.length) return false;
      if (bytes[start + frame.bodyEnd] === NUL) return true;
      throw new ProtocolError("The body does not end where content-length says; it counts bytes, not characters");
    }
    const from = start + this.#searched;
    // Most frames have no body, and need no call into Buffer.
    const terminator = from < bytes.length && bytes[from] === NUL ? from : bytes.indexOf(NUL, from);
    this.#searched = (terminator === -1 ? bytes.length : terminator) - start;
    this.#checkFrameLength(this.#searched);
    frame.bodyEnd = this.#searched;
    return terminator !== -1;
  }

  #checkFrameLength(bytesBeforeTerminator: number): void {
    if (bytesBeforeTerminator >= this.limits.frameBytes) {
      throw new ProtocolError(`A frame may have at most ${this.limits.frameBytes} bytes`);
    }
  }

  #lineTooLong(lineStart: number, at: number): ProtocolError {
    if (this.#awaiting === "command") return unknownCommand(this.frame.bytes, lineStart, at);
    return at - lineStart > this.limits.lineBytes
      ? new ProtocolError(`A header line may have at most ${this.limits.lineBytes} bytes`)
      : new ProtocolError(`The headers of a frame may have at most ${this.limits.headBytes} bytes`);
  }
}

/** So that another protocol's first line is refused without waiting for its end. */
function longestCommandLine(bytes: Buffer, start: number): number {
  const beyond = start + LONGEST_COMMAND_LINE;
  return beyond < bytes.length && bytes[beyond] <= SPACE ? LONGEST_PADDED_COMMAND_LINE : LONGEST_COMMAND_LINE;
}

function readCommand(bytes: Buffer, start: number, end: number): ClientCommand {
  for (const command of CLIENT_COMMANDS) {
    if (command.length === end - start && bytesMatch(bytes, start, command)) return command;
  }
  const text = bytes.toString("latin1", start, end).trimEnd();
  const command = CLIENT_COMMANDS.find((candidate) => candidate === text) ?? SHORT_COMMANDS.get(text);
  if (command === undefined) throw unknownCommand(bytes, start, end);
  return command;
}

function isBlank(bytes: Buffer, start: number, end: number): boolean {
  return bytes.subarray(start, end).every((byte) => byte <= SPACE);
}

function unknownCommand(bytes: Buffer, start: number, end: number): ProtocolError {
  const printable = bytes.toString("latin1", start, end).replace(/[^ -~]/g, "?");
  return new ProtocolError(`${quoted(printable)} is not a STOMP command`);
}
