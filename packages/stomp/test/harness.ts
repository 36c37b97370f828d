import { type Command, type Deliver, type Message, registerCodec } from "@ferrymq/commands";
import { AdapterHarness } from "../../commands/test/adapter-harness.ts";
import { stompCodec, stompProtocol } from "../src/index.ts";

registerCodec(stompCodec);

export type Headers = Record<string, string | number | boolean>;

export function frame(command: string, headers: Headers = {}, body = ""): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}:${value}\n`);
  return `${command}\n${lines.join("")}\n${body}\0`;
}

interface ListenerOptions {
  uriOptions?: Record<string, string>;
  maxFrameBytes?: number;
  url?: string;
}

/** Its core does only what the test tells it to. */
export class Harness extends AdapterHarness {
  constructor(options: ListenerOptions = {}) {
    super(stompProtocol, { maxFrameBytes: 100 * 2 ** 20, ...options });
  }

  /** Connected, with nothing written or submitted so far. */
  static async connected(version = "1.2", options: ListenerOptions = {}): Promise<Harness> {
    const harness = new Harness(options);
    await harness.connect({ "accept-version": version, "client-id": "me" });
    harness.pipe.frames = [];
    harness.commands = [];
    return harness;
  }

  async connect(headers: Headers): Promise<void> {
    this.write("CONNECT", headers);
    await this.admit();
  }

  /** Confirms the login and the connect. */
  async admit(): Promise<void> {
    this.confirm();
    this.confirm();
    await Promise.resolve();
  }

  feed(bytes: string | Buffer): void {
    this.handler.onData(Buffer.from(bytes), this.clock.now());
  }

  /** Returns the last command that the frame led to. */
  write(command: string, headers: Headers = {}, body = ""): Command | undefined {
    const before = this.commands.length;
    this.feed(frame(command, headers, body));
    return this.commands.slice(before).at(-1);
  }

  /** Returns the message that the core was given. */
  send(headers: Headers = {}, body = ""): Message {
    this.write("SEND", { destination: "/queue/q", ...headers }, body);
    return this.lastMessage;
  }

  get lastMessage(): Message {
    const command = this.commands.at(-1);
    if (command?.kind !== "send") throw new Error(`No message was sent: ${this.pipe.frames.at(-1)}`);
    return command.message;
  }

  /** Delivers to the first subscription, and returns the last frame. */
  deliver(message: Message, more: Partial<Deliver> = {}): ReturnType<typeof parse> {
    message.origin ||= "store";
    this.emitDelivery({ message, qos: 1, ...more });
    return this.lastFrame;
  }

  get lastFrame(): ReturnType<typeof parse> {
    return parse(this.pipe.frames.at(-1) ?? Buffer.from("NOTHING\n\n\0\n"));
  }
}

/** Headers stay escaped. Throws if one repeats, or if the frame does not end properly. */
export function parse(bytes: Buffer): { command: string; headers: Record<string, string>; body: Buffer } {
  const headEnd = bytes.indexOf("\n\n");
  const [command, ...lines] = bytes.toString("utf8", 0, headEnd).split("\n");
  const headers = Object.fromEntries(lines.map((line) => line.split(/:(.*)/s, 2)));
  if (Object.keys(headers).length !== lines.length) throw new Error(`A header repeats in ${bytes}`);
  if (bytes.indexOf(0) < headEnd || bytes.toString("latin1", bytes.length - 2) !== "\0\n")
    throw new Error(`Not one frame: ${bytes}`);
  return { command, headers, body: bytes.subarray(headEnd + 2, -2) };
}
