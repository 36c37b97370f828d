export { SeededRandom } from "./random.ts";
export { seedsToRun } from "./seeds.ts";
export { type DiskStep, type Fault, SimulatedDisk } from "./simulated-disk.ts";
