import { expect, test } from "vitest";
import { convertToYaml, describeHistory } from "../src/index.ts";
import { errorOf, load, writeFolder, xml } from "./folder.ts";

const entry = (keys: string) => ({ "broker.yaml": `destinationPolicy:\n  - { ${keys} }\n` });
const policyMap = (inside: string) => xml(`<destinationPolicy><policyMap>${inside}</policyMap></destinationPolicy>`);
const recovering = (attributes: string, policy: string) =>
  `<policyEntry ${attributes}><subscriptionRecoveryPolicy>${policy}</subscriptionRecoveryPolicy></policyEntry>`;

test.each([
  ["maxAge: 7d, maxBytes: 20gb", "at most 7d, 20gb"],
  ["maxAge: 90 minutes, maxMessages: 1_000, perTopic: true", "at most 90m, 1000 messages for each topic"],
  ["maxAge: 7", "at most 7ms"],
])("a history with %s keeps %s", (keys, summary) => {
  const [policy] = load(entry(`topic: a.>, history: { ${keys} }`)).destinationPolicy;
  expect(describeHistory(policy)).toEqual([`history of a.>: ${summary}`]);
});

test.each([
  ["topic: a, history: {}", "history: needs at least one of maxAge, maxBytes and maxMessages"],
  ["topic: a, history: { perTopic: true }", "history: needs at least one of"],
  ["topic: a, history: 7d", "history: expected a map with keys such as maxAge"],
  ["topic: a, history: { maxAge: 0 }", "maxAge: must be more than 0"],
  ["topic: a, history: { maxAge: 1M }", 'maxAge: "1M" may mean minutes or months'],
  ["topic: a, history: { maxBytes: 0 }", "maxBytes: expected a size"],
  ["topic: a, history: { maxMessages: 0 }", "maxMessages: expected a whole number from 1"],
  ["queue: a, history: { maxAge: 1h }", "history: is only for an entry with the key topic"],
  ["tempTopic: true, history: { maxAge: 1h }", "history: is only for an entry with the key topic"],
  ["topic: a, history: { maxAge: 1h }, recoveredMessageCount: 1", "cannot be set together with history"],
])("{ %s } is refused", (keys, message) => {
  expect(errorOf(entry(keys))).toContain(message);
});

test("ActiveMQ's recovery policy on a default entry gives only topics a history, and converts to YAML", () => {
  const files = policyMap(`<defaultEntry>${recovering("", "<timedSubscriptionRecoveryPolicy/>")}</defaultEntry>`);
  const converted = { "broker.yaml": convertToYaml(writeFolder(files)) };
  for (const { destinationPolicy } of [load(files), load(converted)]) {
    expect(destinationPolicy.flatMap(describeHistory)).toEqual(["history of >: at most 1m for each topic"]);
  }
});

test.each([
  '<timedSubscriptionRecoveryPolicy recoverDuration="0"/>',
  '<fixedSizedSubscriptionRecoveryPolicy maximumSize="-1"/>',
])("%s keeps nothing", (policy) => {
  const { destinationPolicy } = load(policyMap(`<policyEntries>${recovering('topic="a"', policy)}</policyEntries>`));
  expect(destinationPolicy.map(({ history }) => history)).toEqual([undefined]);
});
