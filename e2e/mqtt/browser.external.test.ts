import path from "node:path";
import type { Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { openPage } from "../support/chromium.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { unique } from "./helpers.ts";

let broker: BrokerProcess;
let page: Page;
beforeAll(async () => {
  broker = await startBroker();
  page = await openPage(path.join(import.meta.dirname, "../node_modules/mqtt/dist/mqtt.min.js"));
});

/** Runs in the page: sends each message on `topic/in` back on `topic/out`, at the QoS that it came with. */
async function startEcho({ url, topic, protocolVersion }) {
  const will = { topic: `${topic}/out`, payload: "page closed", qos: 1 };
  const client = await globalThis.mqtt.connectAsync(url, { protocolVersion, will, reconnectPeriod: 0 });
  client.on("message", (_, payload, { qos, properties }) =>
    client.publish(`${topic}/out`, payload, { qos, properties }),
  );
  await client.subscribeAsync(`${topic}/in`, { qos: 2 });
  globalThis.echo = client;
}

test.each([4, 5])("MQTT.js in a Chromium page works at protocol level %i", async (protocolVersion) => {
  const topic = unique();
  const device = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
  await device.subscribe(`${topic}/out`, { qos: 2 });
  await device.publish(`${topic}/in`, "retained", { qos: 1, retain: true });

  await page.evaluate(startEcho, { url: `ws://127.0.0.1:${broker.ports.ws}`, topic, protocolVersion });
  expect((await device.receive()).text).toBe("retained");

  const payload = Buffer.alloc(100_000, Buffer.of(0, 0xff, 0x80));
  for (const qos of [0, 1, 2]) {
    await device.publish(`${topic}/in`, payload, { qos, properties: { contentType: "a/b" } });
    const echoed = await device.receive();
    expect([echoed.qos, echoed.payload.equals(payload)]).toEqual([qos, true]);
    expect(echoed.properties?.contentType).toBe(protocolVersion === 5 ? "a/b" : undefined);
  }

  await page.evaluate(() => void globalThis.echo.stream.destroy());
  expect((await device.receive()).text).toBe("page closed");
});
