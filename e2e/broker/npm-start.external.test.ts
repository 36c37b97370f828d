import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { freshCheckout, newcomerEnvironment } from "../support/checkout.ts";
import { openPage } from "../support/chromium.ts";
import { Inbox } from "../support/inbox.ts";
import { Program, requireProgram, requirePython, runProgram } from "../support/programs.ts";
import { amqpParty, expectEachReachesAll, mqttParty, type Party, stompParty } from "./parties.ts";
import { ON_FREE_PORTS, portsWhenReady } from "./standard-listeners.ts";

async function browserParty(topic: string, port: number): Promise<Party> {
  const page = await openPage(createRequire(import.meta.url).resolve("@stomp/stompjs"));
  const texts = new Inbox<string>("the page");
  await page.exposeFunction("report", texts.push);
  const destination = `/topic/crossing.${topic}`;
  const client = await page.evaluateHandle(
    async ({ brokerURL, destination }) => {
      const stomp = new window.StompJs.Client({ brokerURL });
      await new Promise((resolve) => {
        stomp.onConnect = resolve;
        stomp.activate();
      });
      await new Promise((resolve) => {
        stomp.watchForReceipt("subscribed", resolve);
        stomp.subscribe(destination, ({ body }) => window.report(body), { receipt: "subscribed" });
      });
      return stomp;
    },
    { brokerURL: `ws://127.0.0.1:${port}`, destination },
  );
  return {
    name: "stomp.js in Chromium",
    publish: (body) => client.evaluate((stomp, message) => stomp.publish(message), { destination, body }),
    receive: () => texts.next(),
  };
}

describe("after `npm start` in a fresh clone", () => {
  let checkout: string;
  let npm: Program;
  let ports: Record<string, number>;

  beforeAll(async () => {
    checkout = await freshCheckout();
    npm = new Program("npm", ["start", "--", ...ON_FREE_PORTS], { cwd: checkout, env: newcomerEnvironment() });
    npm.lines.patienceMs = 280_000;
    // Killing npm outright would leave the broker running.
    cleanUpLater(() => npm.end());
    ports = await portsWhenReady(npm);
  });

  test("the README's example prints what the README says", async () => {
    const env = { ...newcomerEnvironment(), MQTT_PORT: `${ports.mqtt}`, STOMP_PORT: `${ports.stomp}` };
    const exit = await runProgram(process.execPath, ["examples/first-message.js"], { cwd: checkout, env });

    expect(exit).toMatchObject({ code: 0, stdout: expect.stringContaining("STOMP received 21.5 °C") });
    expect(fs.readFileSync(path.join(checkout, "README.md"), "utf8")).toContain(exit.stdout);
  });

  test("a message from each of MQTT.js, stompit, rhea and stomp.js in Chromium reaches all four", async () => {
    await expectEachReachesAll([
      await mqttParty("four", ports.mqtt),
      await stompParty("four", ports.stomp),
      await amqpParty("four", ports.amqp),
      await browserParty("four", ports.ws),
    ]);
  });

  test("mosquitto_pub reaches a stomp.py subscriber", async () => {
    const script = path.join(import.meta.dirname, "stomp_subscriber.py");
    const subscriber = new Program(requirePython("stomp", "python3-stomp"), [
      script,
      `${ports.stomp}`,
      "/topic/home.>",
    ]);
    expect(await subscriber.lines.next()).toBe("subscribed");

    const args = ["-h", "127.0.0.1", "-p", `${ports.mqtt}`, "-t", "home/hall", "-m", "21.5"];
    expect(await runProgram(requireProgram("mosquitto_pub", "mosquitto-clients"), args)).toMatchObject({ code: 0 });

    expect(await subscriber.lines.next()).toBe("/topic/home.hall 21.5");
  });

  test("a signal to npm stops the broker cleanly", async () => {
    expect(await npm.end("SIGTERM")).toMatchObject({ code: 0, stdout: expect.stringContaining("FerryMQ has stopped") });
  });
});
