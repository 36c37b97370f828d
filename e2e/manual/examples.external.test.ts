import path from "node:path";
import { expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { launchChromium } from "../support/chromium.ts";
import { activeMqClientJars } from "../support/java.ts";
import { Program, requireProgram, requirePython, runProgram } from "../support/programs.ts";
import { exampleOf, saveAs } from "./pages.ts";

test("the browser shows what the device reported before the page was opened", async () => {
  const broker = await startBroker();
  const device = exampleOf("examples.md", "A device", broker);
  const browser = exampleOf("examples.md", "A browser", broker);

  const exit = await runProgram(process.execPath, [saveAs("device.mjs", device.code)]);
  expect(exit).toMatchObject({ code: 0, stdout: device.output });

  const folder = path.dirname(saveAs("index.html", browser.code));
  const python = requirePython("http.server", "python3");
  const site = new Program(python, ["-u", "-m", "http.server", "--bind", "127.0.0.1", "0"], { cwd: folder });
  const [address] = /http:[^)]+/.exec(await site.lines.next());
  const page = await (await launchChromium()).newPage();
  await page.goto(address);
  expect(await page.getByRole("listitem").textContent()).toBe(browser.output.trim());
});

test("the script's order is billed by the AMQP service, and booked by the Java program", async () => {
  const broker = await startBroker();
  const script = exampleOf("examples.md", "A script", broker);
  const service = exampleOf("examples.md", "An AMQP service", broker);
  const ledger = exampleOf("examples.md", "A Java program", broker);

  const ordered = await runProgram(requirePython("stomp", "python3-stomp"), [saveAs("order.py", script.code)]);
  expect(ordered).toMatchObject({ code: 0, stdout: script.output });

  const billing = new Program(process.execPath, [saveAs("billing.mjs", service.code)]);
  expect(await billing.lines.next()).toBe(service.output.trim());

  const classPath = activeMqClientJars().join(path.delimiter);
  const java = requireProgram("java", "default-jdk-headless");
  const booked = await runProgram(java, ["-cp", classPath, saveAs("Ledger.java", ledger.code)]);
  expect(booked).toMatchObject({ code: 0, stdout: ledger.output });
});

test("the MQTT page's commands print what it says", async () => {
  const broker = await startBroker();
  const { code, output } = exampleOf("mqtt.md", "MQTT", broker);
  requireProgram("mosquitto_sub", "mosquitto-clients");

  expect(await runProgram("sh", ["-ec", code])).toMatchObject({ code: 0, stdout: output });
});

test("the REST page's commands print what it says", async () => {
  const broker = await startBroker({ admin: true });
  const { code, output } = exampleOf("rest.md", "REST messaging", broker);
  requireProgram("curl", "curl");

  expect(await runProgram("sh", ["-ec", code], { env: { no_proxy: "*" } })).toMatchObject({ code: 0, stdout: output });
});
