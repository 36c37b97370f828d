import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { BENCH_DIRECTORY, versionIn } from "../paths.ts";
import type { Broker } from "./broker.ts";

const LISTENERS = ["mqtt", "stomp", "amqp", "ws", "openwire"] as const;

/** With no configuration but that of a mode: only its ports and its data folder are moved. */
export const ferrymq: Broker = {
  name: "ferrymq",
  warmUpFactor: 1,
  ready: /FerryMQ is ready/,
  version: () => versionIn("../../package.json"),
  prepare({ directory, ports, measuresLoopDelay, cpuProfileFile, member, forwardsTo }) {
    const args: string[] = [];
    if (cpuProfileFile !== undefined) {
      const { dir, base } = path.parse(cpuProfileFile);
      args.push("--cpu-prof", `--cpu-prof-dir=${dir}`, `--cpu-prof-name=${base}`);
    }
    if (measuresLoopDelay) args.push("--import", pathToFileURL(path.join(BENCH_DIRECTORY, "dist/loop-probe.js")).href);
    const data = path.join(directory, member?.dataName ?? "data");
    args.push(path.join(BENCH_DIRECTORY, "../ferrymq/bin/ferrymq.js"), "start", "--data", data);
    if (member !== undefined) {
      const file = path.join(directory, `ferrymq-${ports.openwire}.yaml`);
      fs.writeFileSync(file, JSON.stringify(member.config));
      args.push("--config", file);
    }
    args.push(...LISTENERS.flatMap((name) => ["--port", `${name}=${ports[name]}`]));
    if (forwardsTo !== undefined) args.push("--config", writeForwarding(directory, forwardsTo));
    // Without a file the console opens too, and another broker on this machine may have its port.
    if (!args.includes("--config")) args.push("--admin-port", "0");
    return { program: process.execPath, args, ipc: measuresLoopDelay };
  },
};

function writeForwarding(directory: string, port: number): string {
  const file = path.join(directory, "ferrymq.yaml");
  const connector = { uri: `static:(tcp://127.0.0.1:${port})`, staticallyIncludedDestinations: [{ queue: "bench.>" }] };
  fs.writeFileSync(file, JSON.stringify({ networkConnectors: [connector] }));
  return file;
}
