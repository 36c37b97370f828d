import path from "node:path";
import { expect, test } from "vitest";
import { activeMqClientJars } from "../support/java.ts";
import { Program, requireProgram } from "../support/programs.ts";
import { embed, eventsOf } from "./support.ts";

test("ActiveMQ's Java client meets the same hooks, and raises the same events", async () => {
  const { broker } = await embed({
    authenticate: ({ userName, password }) => password === "secret" && { name: `${userName}` },
    authorize: ({ destination }) => destination !== "queue://private",
    onPublish: (message, { protocol }) =>
      message.destination !== "queue://refused" && { body: `${message.text()} over ${protocol}` },
  });
  const [subscribes, disconnects] = [eventsOf(broker, "subscribe"), eventsOf(broker, "disconnect")];
  const source = path.join(import.meta.dirname, "../security/Probe.java");
  const classPath = activeMqClientJars().join(path.delimiter);
  const java = new Program(requireProgram("java", "default-jdk-headless"), [
    "-XX:TieredStopAtLevel=1",
    "-cp",
    classPath,
    source,
  ]);
  const attempts = [
    "wrong login -",
    "secret write private",
    "secret write refused",
    "secret write orders",
    "secret read other",
  ];

  for (const attempt of attempts) java.child.stdin.write(`${broker.urls.tcp} ann ${attempt}\n`);

  expect(await java.lines.take(5)).toEqual(["bad-login", "denied", "denied", "allowed", "allowed"]);
  expect(await disconnects.next()).toMatchObject({ user: "ann", protocol: "openwire", reason: "goodbye" });
  expect(await subscribes.find(({ destination }) => destination === "queue://other")).toMatchObject({ user: "ann" });
  const orders = await (await broker.connect({ userName: "program", password: "secret" })).consume("orders");
  expect(await orders.receive()).toMatchObject({ body: "probe over openwire", user: "ann" });
});
