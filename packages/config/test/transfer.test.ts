import { expect, test } from "vitest";
import { configFromObject, packConfig, unpackConfig } from "../src/index.ts";

test("a configuration crosses to another thread unchanged, and its long lists arrive over many turns", async () => {
  const names = Array.from({ length: 2600 }, (_, index) => `device-${index}`);
  const config = configFromObject({
    admin: {},
    authentication: { users: names.map((username) => ({ username, password: "x" })) },
    authorization: { entries: names.map((name) => ({ topic: `${name}.*.>`, read: name })) },
    destinationPolicy: [{ queue: "a/b.>" }],
    networkConnectors: [{ uri: "static:(tcp://127.0.0.1:1)" }],
    persistenceAdapter: { database: { url: "postgresql://ferry@127.0.0.1/broker" } },
  });
  const unpacking = unpackConfig(structuredClone(packConfig({ config, findings: [] })));
  let turns = 0;
  while ((await Promise.race([unpacking, new Promise((resolve) => setImmediate(resolve))])) === undefined) turns++;

  expect(await unpacking).toStrictEqual({ config, findings: [] });
  expect(turns).toBeGreaterThan(10);
});
