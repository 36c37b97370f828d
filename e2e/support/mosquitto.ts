import { temporaryFile } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { type Exit, Program, requireProgram, runProgram } from "./programs.ts";

export interface Mosquitto {
  port: number;
  stop(): Promise<Exit>;
}

/** Mosquitto's programs buffer their output when it goes to a pipe. */
function lineBuffered(program: string, args: string[]): Program {
  return new Program(requireProgram("stdbuf", "coreutils"), ["-oL", program, ...args]);
}

/** A Mosquitto broker on loopback, with no login and nothing on disk. */
export async function startMosquitto(extraConfig: string[] = []): Promise<Mosquitto> {
  const program = requireProgram("mosquitto", "mosquitto");
  const port = await reservePort();
  const config = [`listener ${port} 127.0.0.1`, "allow_anonymous true", "log_dest stdout", "set_tcp_nodelay true"];
  const file = temporaryFile("mosquitto.conf", [...config, ...extraConfig, ""].join("\n"));
  const broker = lineBuffered(program, ["-c", file]);
  await broker.lines.find((line) => line.endsWith(" running"));
  return { port, stop: () => broker.end() };
}

function address(port: number): string[] {
  return ["-h", "127.0.0.1", "-p", String(port)];
}

/** Runs `mosquitto_pub` to its end. */
export function mosquittoPub(port: number, args: string[], input?: string): Promise<Exit> {
  const program = requireProgram("mosquitto_pub", "mosquitto-clients");
  return runProgram(program, [...address(port), ...args], { input: input ?? "" });
}

/** Runs `mosquitto_rr`, which sends a request and prints the response, to its end. */
export function mosquittoRequest(port: number, args: string[]): Promise<Exit> {
  return runProgram(requireProgram("mosquitto_rr", "mosquitto-clients"), [...address(port), ...args]);
}

export interface MosquittoSub {
  program: Program;
  /** The next message, as `format` spells it. */
  next(): Promise<string>;
}

/** Starts `mosquitto_sub`, and waits for its SUBACK. `format` is that of its `-F` option. */
export async function mosquittoSub(port: number, args: string[], format = "%p"): Promise<MosquittoSub> {
  const prefix = "message: ";
  const command = requireProgram("mosquitto_sub", "mosquitto-clients");
  const program = lineBuffered(command, [...address(port), "-d", "-F", prefix + format, ...args]);
  await program.lines.find((line) => line.startsWith("Subscribed "));
  return {
    program,
    async next() {
      let line = await program.lines.next();
      while (!line.startsWith(prefix)) line = await program.lines.next();
      return line.slice(prefix.length);
    },
  };
}
