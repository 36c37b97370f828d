// Reads a configuration in a thread of its own. A fleet's users take up to seconds to read, and clients must not wait.

import { parentPort, workerData } from "node:worker_threads";
import { type Digests, loadConfig, packConfig, Sources } from "@ferrymq/config";

export type ThreadResult = { readonly digests: Digests } & (
  | { readonly packed: unknown }
  | { readonly problem: string }
);

function read(file: string): ThreadResult {
  const sources = new Sources(process.env);
  const { digests } = sources;
  try {
    return { digests, packed: packConfig(loadConfig(file, sources)) };
  } catch (error) {
    return { digests, problem: (error as Error).message };
  }
}

parentPort?.postMessage(read(workerData));
