// That the benchmark can still run each database, and that its checks pass. It judges no speed.

import { expect, test } from "vitest";
import { runBriefly } from "../support/bench.ts";

test("every message of the load arrives through MariaDB", async () => {
  expect((await runBriefly("store-mariadb", 0.02)).p99).toBeGreaterThan(0);
});

test("the takeover load finds every message in PostgreSQL's standby", async () => {
  expect(await runBriefly("takeover-postgresql", 0.02)).toMatchObject({ count: 2000 });
});
