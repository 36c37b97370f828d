// Loaded into a broker that runs with --expose-gc. At SIGUSR2 it logs what the process holds on to.
import fs from "node:fs";
import v8 from "node:v8";

let probes = 0;

process.on("SIGUSR2", () => {
  // Buffers are released by the collection after the one that finds them unused.
  globalThis.gc();
  globalThis.gc();
  const { arrayBuffers } = process.memoryUsage();
  // Compiled code grows for as long as functions become hot, however many clients there are.
  const spaces = v8.getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith("code"));
  const heapUsed = spaces.reduce((bytes, { space_used_size }) => bytes + space_used_size, 0);
  const descriptors = fs.readdirSync("/proc/self/fd").length;
  console.log(JSON.stringify({ level: "info", msg: "Probe", probe: ++probes, heapUsed, arrayBuffers, descriptors }));
});
