import { Destination } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { keySearch, meaningsOf, mqttSpelling, stompSpelling } from "../src/spellings.ts";

test.each([
  ["orders.eu", undefined, ["queue://orders.eu"]],
  ["/queue/orders.eu", "topic", ["queue://orders.eu"]],
  ["$queue/orders/eu", "topic", ["queue://orders.eu"]],
  ["queue://orders/eu", "topic", ["queue://orders/eu"]],
  ["orders/eu", "queue", ["queue://orders/eu"]],
  ["prices.eu", "topic", ["topic://prices.eu"]],
  ["/topic/prices/eu", "queue", ["topic://prices/eu"]],
  ["$share/workers/prices/+", undefined, ["topic://prices.*"]],
  ["/remote-temp-queue/ID:a.1", undefined, ["temp-queue://ID:a.1"]],
  ["$temp-topic/ID:a.1", undefined, ["temp-topic://ID:a.1"]],
  ["dev/pump-7/cmd", undefined, ["queue://dev/pump-7/cmd", "topic://dev.pump-7.cmd"]],
  ["dev/pump-7/cmd", "topic", ["topic://dev.pump-7.cmd", "topic://dev/pump-7/cmd"]],
  ["topic://dev/pump-7/cmd", "queue", ["topic://dev/pump-7/cmd", "topic://dev.pump-7.cmd"]],
  ["plant/10.0.0.7/temp", "topic", ["topic://plant.10/0/0/7.temp", "topic://plant/10.0.0.7/temp"]],
  ["plant/+/temp", undefined, ["topic://plant.*.temp", "queue://plant/+/temp"]],
  ["topic://plant/#", undefined, ["topic://plant.>", "topic://plant/#"]],
  ["#", "topic", ["topic://>", "topic://#"]],
])("%s, where a bare name is a %s, means %j", (text, kind, keys) => {
  expect(meaningsOf(text, kind).map(String)).toEqual(keys);
});

test.each(["queue://a.b/c", "queue:///queue/x", "topic://a.*.>", "topic://.queue.x", "temp-queue://ID:a.1/2"])(
  "STOMP's spelling of %s has that one meaning",
  (key) => {
    expect(meaningsOf(stompSpelling(Destination.parse(key)), "topic").map(String)).toEqual([key]);
  },
);

test.each(["queue://a.b/c", "topic://spBv1/0.a%2Cb.*", "temp-topic://ID:a.1"])(
  "MQTT's spelling of %s leads back",
  (key) => {
    expect(meaningsOf(mqttSpelling(Destination.parse(key)), "topic")[0].key).toBe(key);
  },
);

test.each([
  ["spbv1.0", [0]],
  ["10.0.0.7", [1]],
  ["plant/10.0.0.7/temp", [1]],
  ["plant.10/0", [1]],
  ["/topic/plant", [1]],
  ["$queue/plant/jobs", [2]],
  ["queue://plant", [2]],
  ["/queue/", [2]],
  ["plant/", [1, 2]],
  ["queue", []],
  ["/".repeat(300), []],
])("a search for %s finds the names %j", (text, found) => {
  const keys = ["topic://spBv1/0.site", "topic://plant.10/0/0/7.temp", "queue://plant.jobs"];
  expect(keys.filter(keySearch(text))).toEqual(found.map((index) => keys[index]));
});
