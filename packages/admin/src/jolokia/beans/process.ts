import os from "node:os";
import v8 from "node:v8";
import { beanType, type Family, singleBean } from "../bean.ts";

// Checks of ActiveMQ also watch its JVM. These beans have the same names, and the figures of this process.

const DOMAIN = "java.lang";
/** JMX's word for a figure that there is none of. */
const UNDEFINED = -1;
/** A shorter time between two reads would give a load of mostly noise. */
const MIN_SAMPLE_MS = 1000;

const processLoad = loadMeter(() => {
  const { user, system } = process.cpuUsage();
  return { busyMs: (user + system) / 1000, totalMs: performance.now() * os.availableParallelism() };
});

const systemLoad = loadMeter(() => {
  const times = os.cpus().map(({ times }) => times);
  const busyMs = times.reduce((sum, { user, nice, sys, irq }) => sum + user + nice + sys + irq, 0);
  return { busyMs, totalMs: times.reduce((sum, { idle }) => sum + idle, busyMs) };
});

const MEMORY = beanType("The memory of the process", [
  {
    composite: {
      HeapMemoryUsage() {
        const heap = v8.getHeapStatistics();
        return {
          init: UNDEFINED,
          used: heap.used_heap_size,
          committed: heap.total_heap_size,
          max: heap.heap_size_limit,
        };
      },
      NonHeapMemoryUsage() {
        const used = Math.max(0, process.memoryUsage.rss() - v8.getHeapStatistics().total_physical_size);
        return { init: UNDEFINED, used, committed: used, max: UNDEFINED };
      },
    },
    int: { ObjectPendingFinalizationCount: () => 0 },
    boolean: { Verbose: () => false },
  },
]);

const RUNTIME = beanType("The process", [
  {
    string: {
      Name: () => `${process.pid}@${os.hostname()}`,
      VmName: () => "Node.js",
      VmVersion: () => process.version,
    },
    long: {
      Pid: () => process.pid,
      Uptime: () => Math.floor(performance.now()),
      StartTime: () => Math.floor(performance.timeOrigin),
    },
  },
]);

const OPERATING_SYSTEM = beanType("The machine", [
  {
    string: { Name: () => os.type(), Version: () => os.release(), Arch: () => os.machine() },
    int: { AvailableProcessors: () => os.availableParallelism() },
    long: { TotalPhysicalMemorySize: () => os.totalmem(), FreePhysicalMemorySize: () => os.freemem() },
    double: { SystemLoadAverage: () => os.loadavg()[0], ProcessCpuLoad: processLoad, SystemCpuLoad: systemLoad },
  },
]);

export const PROCESS_FAMILIES: readonly Family[] = Object.entries({
  Memory: MEMORY,
  Runtime: RUNTIME,
  OperatingSystem: OPERATING_SYSTEM,
}).map(([type, beanType]) => singleBean(DOMAIN, { type }, beanType, undefined));

interface ProcessorTime {
  readonly busyMs: number;
  readonly totalMs: number;
}

/** Gives the share of the processors' time, from 0 to 1, that was used since it was last asked. */
function loadMeter(measure: () => ProcessorTime): () => number {
  let last: ProcessorTime = { busyMs: 0, totalMs: 0 };
  let load: number | undefined;
  return () => {
    const now = measure();
    if (load === undefined || now.totalMs - last.totalMs >= MIN_SAMPLE_MS * os.availableParallelism()) {
      load = Math.min(1, (now.busyMs - last.busyMs) / (now.totalMs - last.totalMs));
      last = now;
    }
    return load;
  };
}
