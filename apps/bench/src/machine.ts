import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** The unit of CPU time in /proc, on every Linux. */
const TICKS_PER_SECOND = 100;

/** Of all its threads. Like the memory figures, this is NaN anywhere but on Linux. */
export function cpuSeconds(pid: number): number {
  if (process.platform !== "linux") return Number.NaN;
  const stat = fs.readFileSync(`/proc/${pid}/stat`, "utf8");
  const [userTicks, systemTicks] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14);
  return (Number(userTicks) + Number(systemTicks)) / TICKS_PER_SECOND;
}

export function residentBytes(pid: number, which: "now" | "peak"): number {
  if (process.platform !== "linux") return Number.NaN;
  const line = which === "now" ? /VmRSS:\s+(\d+)/ : /VmHWM:\s+(\d+)/;
  return Number(line.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
}

/** The blocks that a folder's files take. */
export function diskBytes(directory: string): number {
  let byteCount = 0;
  for (const name of fs.readdirSync(directory, { recursive: true, encoding: "utf8" })) {
    byteCount += (fs.statSync(path.join(directory, name), { throwIfNoEntry: false })?.blocks ?? 0) * 512;
  }
  return byteCount;
}

export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), "/usr/sbin"];
  return folders.map((folder) => path.resolve(folder, name)).find((file) => fs.existsSync(file));
}

export function describeMachine(): string {
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  const cores = `${os.availableParallelism()} cores (${os.cpus()[0]?.model}, ${os.arch()})`;
  return `${cores}, ${memory}, ${os.type()} ${os.release()}, Node ${process.version}`;
}
