// That the benchmark can still run each mode of the journal, and that its checks pass. It judges no speed.

import { expect, test } from "vitest";
import { runBriefly } from "../support/bench.ts";

test.each(["directory", "pair", "etcd"])("the takeover load finds every message in the standby: %s", async (mode) => {
  expect(await runBriefly(`takeover-${mode}`, 0.02)).toMatchObject({ count: 2000 });
});
