import { configFromObject } from "@ferrymq/config";
import { DEFAULT_POLICY, DEFAULT_REDELIVERY_POLICY, DEFAULT_SETTINGS } from "@ferrymq/core";
import { expect, test } from "vitest";
import { coreSettings } from "../src/core-settings.ts";

test("the schema's defaults are the core's", () => {
  expect(coreSettings(configFromObject())).toEqual(DEFAULT_SETTINGS);
  const destinationPolicy = [{ queue: "a" }, { topic: "b", redeliveryPolicy: {} }];
  expect(coreSettings(configFromObject({ destinationPolicy })).policies.map(({ policy }) => policy)).toEqual([
    DEFAULT_POLICY,
    { ...DEFAULT_POLICY, redelivery: DEFAULT_REDELIVERY_POLICY },
  ]);
});

test("an entry for several patterns, or for temporary destinations, reaches each", () => {
  const { policies } = coreSettings(
    configFromObject({ destinationPolicy: [{ queue: "a.>, b" }, { tempTopic: true }] }),
  );
  expect(policies.map(({ pattern }) => [pattern.kind, pattern.isPattern])).toEqual([
    ["queue", true],
    ["queue", false],
    ["temp-topic", true],
  ]);
});

test("the limits on what waits for an offline subscriber reach the core", () => {
  const destinationPolicy = [{ topic: "devices.>", offlineMessageLimit: "1000", offlineSizeLimit: "2mb" }];
  expect(coreSettings(configFromObject({ destinationPolicy })).policies[0].policy).toEqual({
    ...DEFAULT_POLICY,
    offlineMessageLimit: 1000,
    offlineSizeLimit: 2 * 1024 * 1024,
  });
});
