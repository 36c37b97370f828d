import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { findProgram } from "../machine.ts";
import { BENCH_DIRECTORY, versionIn } from "../paths.ts";
import type { Broker } from "./broker.ts";

function versionOf(name: string, flag: string): string | undefined {
  const program = findProgram(name);
  return program && /\d+\.\d+\.\d+/.exec(spawnSync(program, [flag], { encoding: "utf8" }).stdout)?.[0];
}

/** It keeps everything in memory here. With persistence on, it would still not sync before it acknowledges. */
export const mosquitto: Broker = {
  name: "mosquitto",
  warmUpFactor: 1,
  ready: /mosquitto version \S+ running/,
  version: () => versionOf("mosquitto", "-h"),
  prepare({ directory, ports, noDelay }) {
    const settings = [
      `listener ${ports.mqtt} 127.0.0.1`,
      "allow_anonymous true",
      "connection_messages false",
      `set_tcp_nodelay ${noDelay}`,
      // By default it sends 20 ahead, and drops what is past 1,000.
      "max_inflight_messages 1024",
      "max_queued_messages 1000000",
    ];
    const file = path.join(directory, "mosquitto.conf");
    fs.writeFileSync(file, `${settings.join("\n")}\n`);
    return { program: findProgram("mosquitto") ?? "mosquitto", args: ["-c", file] };
  },
};

export const nats: Broker = {
  name: "nats",
  warmUpFactor: 1,
  ready: /Server is ready/,
  version: () => versionOf("nats-server", "-v"),
  prepare: ({ ports }) => ({
    program: findProgram("nats-server") ?? "nats-server",
    args: ["--addr", "127.0.0.1", "--port", String(ports.nats)],
  }),
};

export const aedes: Broker = {
  name: "aedes",
  warmUpFactor: 1,
  ready: /aedes is ready/,
  version: () => versionIn("node_modules/aedes/package.json"),
  prepare: ({ ports, noDelay }) => ({
    program: process.execPath,
    args: [path.join(BENCH_DIRECTORY, "dist/aedes-server.js"), String(ports.mqtt), String(noDelay)],
  }),
};
