import { once } from "node:events";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { PortClaims } from "../src/port-claims.ts";

/** Linux's default; other systems start higher. */
const FIRST_PORT_OF_THE_KERNEL = 32_768;

test("a claimed port is free, and neither the kernel nor another claim hands it out", async () => {
  const holders = [new PortClaims(), new PortClaims()];
  for (const holder of holders) onTestFinished(() => holder.release());

  // So many that chance alone would repeat some.
  const ports = await Promise.all(Array.from({ length: 400 }, (_, index) => holders[index % 2].claim()));

  expect(new Set(ports).size).toBe(400);
  expect(Math.max(...ports)).toBeLessThan(FIRST_PORT_OF_THE_KERNEL);
  const server = net.createServer().listen(ports[0], "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
});
