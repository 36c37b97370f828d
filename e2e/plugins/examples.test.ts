import path from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../../test-support/files.ts";
import { startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { Program } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

const example = (name: string) => path.join(REPOSITORY, "examples", name);

test("the readings plugin stamps, diverts and refuses readings", async () => {
  const broker = await startBroker({ configFile: example("readings-plugin.yaml") });
  const stomp = await connectStomp(broker.ports.stomp);
  const readings = await stomp.subscribe("/topic/sensors.>");
  const { client } = await connectMqtt(broker.ports.mqtt, { protocolVersion: 5, clientId: "kitchen" });
  const report = (text: string) => client.publishAsync("sensors/kitchen", text, { qos: 1, retain: true });

  await expect(report("warm")).rejects.toThrow("Not authorized");
  await expect(report('{"celsius":"21"}')).rejects.toThrow("Not authorized");
  await report('{"celsius":55}');
  await report('{"celsius":21.5,"sensor":"cellar"}');
  client.stream.destroy();

  expect((await readings.next()).text).toBe('{"celsius":21.5,"sensor":"kitchen"}');
  const diverted = { text: '{"celsius":55}', headers: { sentTo: "sensors/kitchen" } };
  expect(await stomp.browse("/queue/implausible")).toMatchObject([diverted]);
  expect(await broker.waitForLog("A sensor has gone quiet")).toMatchObject({ clientId: "kitchen" });
  await broker.stop();
  expect(await broker.waitForLog("The readings plugin has stopped")).toMatchObject({ refusals: 1 });
});

test("the device broker gives each device its own login and topics, and throws one out", async () => {
  const env = { MQTT_PORT: "0", HTTP_PORT: "0" };
  const program = new Program(process.execPath, [example("device-broker.js")], { env });
  const [kitchenKey, cellarKey] = (await program.lines.take(2)).map((line) => line.split(" ").at(-1));
  const [mqttUrl, wsUrl] = (await program.lines.next()).match(/\w+:\/\/\S+/g) ?? [];
  const connect = (url, username, password) => connectMqtt(url, { protocolVersion: 5, username, password });

  await expect(connect(mqttUrl, "kitchen", cellarKey)).rejects.toThrow("Bad User Name or Password");
  const kitchen = await connect(mqttUrl, "kitchen", kitchenKey);
  const cellar = await connect(wsUrl, "cellar", cellarKey);
  await kitchen.client.subscribeAsync("devices/kitchen/commands");
  await expect(cellar.client.subscribeAsync("devices/kitchen/commands")).rejects.toThrow("Not authorized");
  await expect(cellar.client.publishAsync("devices/kitchen/readings", "0", { qos: 1 })).rejects.toThrow(
    "Not authorized",
  );
  await kitchen.client.publishAsync("devices/kitchen/readings", "21.5", { qos: 1 });
  expect((await kitchen.messages.next()).text).toBe("sleep");
  await fetch(`http://${new URL(wsUrl).host}/devices/cellar`, { method: "DELETE" });
  await expect(connect(wsUrl, "cellar", cellarKey)).rejects.toThrow("Bad User Name or Password");

  expect(await program.lines.take(4)).toEqual([
    "kitchen came over mqtt",
    "cellar came over mqtt",
    "kitchen reports 21.5",
    "cellar left: kicked",
  ]);
  expect(await program.end()).toMatchObject({ code: 0, stderr: "" });
});
