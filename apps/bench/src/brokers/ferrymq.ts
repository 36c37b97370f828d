import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { BENCH_DIRECTORY, builtFile, versionIn } from "../paths.ts";
import type { Broker, Launch } from "./broker.ts";

const LISTENERS = ["mqtt", "stomp", "amqp", "ws", "openwire"] as const;

/** The build whose command is the file `entryPoint`. It has no configuration but that of a mode, its ports and its folder. */
export function ferrymqAt(entryPoint: string): Broker {
  return {
    name: "ferrymq",
    warmUpFactor: 1,
    ready: /FerryMQ is ready/,
    version: () => versionIn("../../package.json"),
    prepare: (launch) => ({
      program: process.execPath,
      args: [...nodeArguments(launch), entryPoint, "start", ...startArguments(launch)],
      ipc: launch.probe !== undefined,
    }),
  };
}

export const ferrymq: Broker = ferrymqAt(path.join(BENCH_DIRECTORY, "../ferrymq/bin/ferrymq.js"));

function nodeArguments({ cpuProfileFile, probe, heapMebibytes }: Launch): string[] {
  const args: string[] = [];
  if (cpuProfileFile !== undefined) {
    const { dir, base } = path.parse(cpuProfileFile);
    args.push("--cpu-prof", `--cpu-prof-dir=${dir}`, `--cpu-prof-name=${base}`);
  }
  if (probe !== undefined) args.push("--import", pathToFileURL(builtFile(probe)).href);
  if (heapMebibytes !== undefined) args.push(`--max-old-space-size=${heapMebibytes}`);
  return args;
}

function startArguments({ directory, ports, member, forwardsTo, plugin }: Launch): string[] {
  const args = ["--data", path.join(directory, member?.dataName ?? "data")];
  if (member !== undefined) {
    const file = path.join(directory, `ferrymq-${ports.openwire}.yaml`);
    fs.writeFileSync(file, JSON.stringify(member.config));
    args.push("--config", file);
  }
  args.push(...LISTENERS.flatMap((name) => ["--port", `${name}=${ports[name]}`]));
  if (forwardsTo !== undefined) args.push("--config", writeForwarding(directory, forwardsTo));
  if (plugin !== undefined) args.push("--config", writePlugin(directory, plugin));
  // Without a file the admin port opens too, and another broker on this machine may have its usual number.
  if (!args.includes("--config")) args.push("--admin-port", String(ports.admin));
  return args;
}

function writeForwarding(directory: string, port: number): string {
  const file = path.join(directory, "ferrymq.yaml");
  const connector = { uri: `static:(tcp://127.0.0.1:${port})`, staticallyIncludedDestinations: [{ queue: "bench.>" }] };
  fs.writeFileSync(file, JSON.stringify({ networkConnectors: [connector] }));
  return file;
}

function writePlugin(directory: string, source: string): string {
  const file = path.join(directory, "ferrymq.yaml");
  fs.writeFileSync(path.join(directory, "plugin.mjs"), source);
  fs.writeFileSync(file, JSON.stringify({ plugins: [{ module: "./plugin.mjs" }] }));
  return file;
}
