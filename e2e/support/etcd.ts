import fs from "node:fs";
import path from "node:path";
import { vi } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { Program, requireProgram } from "./programs.ts";

/** One member of an etcd cluster, on loopback. It ends with the test file. */
export class EtcdMember {
  readonly port: number;
  readonly #directory = path.join(temporaryDirectory(), "etcd");
  readonly #args: string[];
  #program!: Program;

  constructor(port: number, args: string[]) {
    this.port = port;
    this.#args = [...args, "--data-dir", this.#directory];
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  launch(): void {
    // Debian's etcd 3.4 starts on arm64 only if it is told to.
    const env = { ETCD_UNSUPPORTED_ARCH: process.arch === "arm64" ? "arm64" : undefined };
    this.#program = new Program(requireProgram("etcd", "etcd-server"), this.#args, { env });
  }

  async start(): Promise<void> {
    this.launch();
    await this.healthy();
  }

  async healthy(): Promise<void> {
    await vi.waitFor(() => this.call("maintenance/status", {}).then(({ leader }) => leader.length), {
      timeout: 60_000,
      interval: 100,
    });
  }

  async kill(): Promise<void> {
    await this.#program.end("SIGKILL");
  }

  /** Only while it is not running. */
  erase(): void {
    fs.rmSync(this.#directory, { recursive: true });
  }

  async call(method: string, body: object) {
    const response = await fetch(`${this.url}/v3/${method}`, { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}

export async function startEtcd(size = 1, moreArgs: string[] = []): Promise<EtcdMember[]> {
  const peerUrls: string[] = [];
  while (peerUrls.length < size) peerUrls.push(`http://127.0.0.1:${await reservePort()}`);
  const cluster = peerUrls.map((url, index) => `m${index}=${url}`).join();
  const members: EtcdMember[] = [];
  for (const [index, peerUrl] of peerUrls.entries()) {
    const port = await reservePort();
    const url = `http://127.0.0.1:${port}`;
    const args = [
      ...["--name", `m${index}`, "--initial-cluster", cluster],
      ...["--listen-peer-urls", peerUrl, "--initial-advertise-peer-urls", peerUrl],
      ...["--listen-client-urls", url, "--advertise-client-urls", url],
    ];
    members.push(new EtcdMember(port, [...args, ...moreArgs]));
  }
  await Promise.all(members.map((member) => member.start()));
  return members;
}
