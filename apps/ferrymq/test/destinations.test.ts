import { expect, test } from "vitest";
import { destinationsOf, patternsOf } from "../src/client/destinations.ts";

test.for([
  ["mqtt://devices/+/t", ["topic://devices.*.t"]],
  ["mqtt://#", ["topic://>"]],
  ["mqtt://spBv1.0/a,b?", ["topic://spBv1/0.a%2Cb%3F"]],
  ["mqtt://$queue/jobs/#", ["queue://jobs.>"]],
  ["jobs, topic://a.+.#", ["queue://jobs", "topic://a.+.#"]],
  ["topic://spBv1/0.>", ["topic://spBv1/0.>"]],
  ["queue://a/+/b", ["queue://a/+/b"]],
])("%s is %j", ([text, keys]) => {
  expect(patternsOf(text).map(String)).toEqual(keys);
  expect(destinationsOf(text).map(String)).toEqual(keys);
});

test.for([
  ["topic://devices/+/t", 'Write "mqtt://devices/+/t" or "topic://devices.*.t"'],
  ["topic://devices/*/t", 'Write "mqtt://devices/+/t" or "topic://devices.*.t"'],
  ["jobs,devices/#", 'Write "mqtt://devices/#" or "topic://devices.>"'],
  ["topic://#", 'Write "mqtt://#" or "topic://>"'],
  ["mqtt://a/#/b", "# must be the last"],
  ["mqtt://a+", "a whole level"],
  ["mqtt://$share/g/a", "{ shared: NAME }"],
  ["mqtt://", "must have 1 to"],
  ["jobs,mqtt://a/b", "cannot be part of a list"],
])("a reader of %s is told what is wrong", ([text, advice]) => {
  expect(() => patternsOf(text)).toThrow(advice);
});
