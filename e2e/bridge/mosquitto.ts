import os from "node:os";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { Program, requireProgram } from "../support/programs.ts";

/** A Mosquitto on loopback that keeps its sessions over a restart. */
export class PersistentMosquitto {
  readonly port: number;
  readonly #file: string;
  #program!: Program;

  static async start(): Promise<PersistentMosquitto> {
    const mosquitto = new PersistentMosquitto(await reservePort());
    await mosquitto.#launch();
    return mosquitto;
  }

  private constructor(port: number) {
    const settings = [
      ...[
        `listener ${port} 127.0.0.1`,
        "allow_anonymous true",
        "log_dest stdout",
        "max_queued_messages 0",
        "set_tcp_nodelay true",
      ],
      ...[`user ${os.userInfo().username}`, "persistence true", `persistence_location ${temporaryDirectory()}/`],
    ];
    this.port = port;
    this.#file = temporaryFile("mosquitto.conf", `${settings.join("\n")}\n`);
  }

  /** Mosquitto acknowledges before it saves, so it is let save as it ends: what it lost itself would prove nothing. */
  async restart(): Promise<void> {
    await this.#program.end("SIGTERM");
    await this.#launch();
  }

  /** Freezes it, so that what the action sends is never acknowledged, and then ends it with kill -9. */
  async killAfter(action: () => Promise<unknown>): Promise<void> {
    this.#program.child.kill("SIGSTOP");
    await action().finally(() => this.#program.end("SIGKILL"));
    await this.#launch();
  }

  async #launch(): Promise<void> {
    const args = ["-oL", requireProgram("mosquitto", "mosquitto"), "-c", this.#file];
    this.#program = new Program(requireProgram("stdbuf", "coreutils"), args);
    await this.#program.lines.find((line) => line.endsWith(" running"));
  }
}
