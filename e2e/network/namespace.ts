import { randomUUID } from "node:crypto";
import net from "node:net";
import path from "node:path";
import { temporaryDirectory } from "../../test-support/files.ts";
import { FERRYMQ_BIN } from "../support/broker.ts";
import { Program, type ProgramOptions, requireProgram } from "../support/programs.ts";
import { connectStomp, type StompClient, type StompHeaders } from "../support/stomp.ts";

/** An address of the namespace's own that is not loopback. */
export const LAN_ADDRESS = "192.0.2.1";

/** A network of its own, which no packet leaves. So multicast, fixed ports and 0.0.0.0 are safe in it. */
export class Namespace {
  readonly #doorway: Program;
  readonly #sockets = temporaryDirectory();

  static async open(): Promise<Namespace> {
    const ip = requireProgram("ip", "iproute2");
    const steps = ["link set lo up multicast on", `addr add ${LAN_ADDRESS}/24 dev lo`, "route add 224.0.0.0/4 dev lo"];
    const script = [...steps.map((step) => `${ip} ${step}`), "hostname localhost", 'exec "$@"'].join(" && ");
    const doorway = new Program(requireProgram("unshare", "util-linux"), [
      ...["--map-root-user", "--net", "--uts", "sh", "-c", script, "sh"],
      ...[process.execPath, path.join(import.meta.dirname, "doorway.js")],
    ]);
    await doorway.lines.next();
    return new Namespace(doorway);
  }

  private constructor(doorway: Program) {
    this.#doorway = doorway;
  }

  /** Runs the command that follows it inside. */
  get launcher(): string[] {
    const target = String(this.#doorway.child.pid);
    return [
      requireProgram("nsenter", "util-linux"),
      "--target",
      target,
      "--user",
      "--net",
      "--uts",
      "--preserve-credentials",
    ];
  }

  async startBroker(configFile: string, args: string[] = [], env: ProgramOptions["env"] = {}): Promise<Program> {
    const cwd = temporaryDirectory();
    const [nsenter, ...entering] = this.launcher;
    const start = [process.execPath, FERRYMQ_BIN, "start", "--config", configFile, "--data", cwd, ...args];
    const broker = new Program(nsenter, [...entering, ...start], { cwd, env });
    await untilPrinted(broker, "FerryMQ is ready");
    return broker;
  }

  async connectStomp(port: number, headers: StompHeaders = {}, host = "127.0.0.1"): Promise<StompClient> {
    const socketFile = path.join(this.#sockets, randomUUID().slice(0, 8));
    this.#doorway.child.stdin.write(`${JSON.stringify({ socketFile, host, port })}\n`);
    await this.#doorway.lines.find((line) => line === socketFile);
    return connectStomp(net.connect(socketFile), headers);
  }
}

export function untilPrinted(program: Program, text: string): Promise<string> {
  return program.lines.find((line) => line.includes(text));
}
