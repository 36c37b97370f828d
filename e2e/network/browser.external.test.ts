import { expect, test } from "vitest";
import { openPage } from "../support/chromium.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { startNetwork, untilDemandKnown } from "../support/network.ts";
import { stompFrame } from "../support/raw-stomp.ts";

test("an MQTT device on A reaches a browser on C, two hops away", async () => {
  const { A, C } = await startNetwork({ A: { to: ["B"] }, B: { to: ["C"] }, C: {} }, { connector: { networkTTL: 2 } });
  const page = await openPage();
  const greeting = [
    stompFrame("CONNECT", { "accept-version": "1.2", host: "localhost" }),
    stompFrame("SUBSCRIBE", { id: "0", destination: "/topic/sensors.>", receipt: "subscribed" }),
  ];
  await page.evaluate(
    ([url, frames]) => {
      const socket = new WebSocket(url, "v12.stomp");
      globalThis.received = [];
      socket.onopen = () => socket.send(frames);
      socket.onmessage = ({ data }) => globalThis.received.push(data);
    },
    [`ws://127.0.0.1:${C.ports.ws}`, greeting.join("")],
  );
  await page.waitForFunction(() => globalThis.received.length === 2);
  await untilDemandKnown(A, C);

  const { client } = await connectMqtt(A.ports.mqtt);
  await client.publishAsync("sensors/hall/temperature", "21.5");
  await page.waitForFunction(() => globalThis.received.length === 3);
  const frame = await page.evaluate(() => globalThis.received[2]);
  expect(frame).toMatch(/^MESSAGE\n.*destination:\/topic\/sensors\.hall\.temperature\n.*\n21\.5\0/s);
});
