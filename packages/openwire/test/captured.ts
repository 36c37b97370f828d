import fs from "node:fs";
import { hex } from "../../../test-support/samples.ts";

/**
 * What the Java client 5.17.2 sent to ActiveMQ 5.17.2 in one connection. It sends one message of each type to the queue
 * `orders` in a transaction, all but the first compressed, receives four and commits, and poisons the last.
 */
export function capturedFrames(name: string): Buffer[] {
  const lines = fs.readFileSync(new URL(`captured/${name}.hex`, import.meta.url), "utf8").trim();
  return lines.split("\n").map(hex);
}

/** The conversation up to where its five messages are committed. */
export function capturedSends(name: string): Buffer {
  return Buffer.concat(capturedFrames(name).slice(0, 11));
}
