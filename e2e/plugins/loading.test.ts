import fs from "node:fs";
import path from "node:path";
import { createBroker } from "@ferrymq/app";
import { beforeAll, describe, expect, test } from "vitest";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { embed } from "./support.ts";

/** Appends its label and a count of messages to each body. */
const tagger = (version: string) => `
export default async ({ label }, broker) => {
  let count = 0;
  broker.on("connect", () => broker.log.info({}, "heard by ${version}" + label));
  return {
    onPublish(message) {
      if (message.text() === "throw") throw new Error("on purpose");
      return { body: message.text() + " ${version}" + label + ++count };
    },
    stop: async () => broker.log.info({}, "stopped ${version}" + label),
  };
};`;

const LOGINS_PACKAGE = {
  "node_modules/logins/package.json": '{ "main": "main.js" }',
  "node_modules/logins/main.js": `module.exports = ({ password }) => ({
    forgottenTimer: setInterval(() => {}, 1000),
    authenticate: (login) => login.password === password && { name: login.userName },
  });`,
};

describe("a broker that is started from a file", () => {
  const folder = temporaryDirectory({ "tagger.mjs": tagger("v1"), ...LOGINS_PACKAGE });
  const save = (name: string, text: string) => fs.writeFileSync(path.join(folder, name), text);
  const configure = (...plugins: string[]) =>
    save(
      "ferrymq.yaml",
      `transportConnectors: [{ uri: "stomp://127.0.0.1:0" }, { uri: "mqtt://127.0.0.1:0" }]\nplugins: [${plugins}]\n`,
    );
  const tag = (label: string) => `{ module: ./tagger.mjs, options: { label: ${label} } }`;
  let broker: BrokerProcess;
  let echo: () => Promise<string>;

  beforeAll(async () => {
    configure(tag("a"), tag("b"));
    broker = await startBroker({ configFile: path.join(folder, "ferrymq.yaml") });
    const stomp = await connectStomp(broker.ports.stomp);
    const echoes = await stomp.subscribe("/topic/echo");
    echo = async () => {
      await stomp.send("/topic/echo", "sent");
      return (await echoes.next()).text;
    };
  });

  test("runs its plugins in order, and names the one that throws", async () => {
    await expect((await connectStomp(broker.ports.stomp)).send("/topic/echo", "throw")).rejects.toThrow(
      "A plugin failed",
    );

    expect(await echo()).toBe("sent v1a1 v1b1");
    expect(await broker.waitForLog("The onPublish hook of the plugin ./tagger.mjs failed")).toMatchObject({
      plugin: "./tagger.mjs",
      err: { message: "on purpose" },
    });
  });

  test("replaces a plugin whose options have changed, and leaves the other running", async () => {
    configure(tag("a"), tag("c"));
    await broker.reload();

    expect(await echo()).toBe("sent v1a2 v1c1");
    expect([broker.timesLogged("stopped v1a"), broker.timesLogged("stopped v1b")]).toEqual([0, 1]);
  });

  test("changes nothing if a plugin cannot be loaded, and stops those that it had loaded", async () => {
    save("broken.mjs", "export default () => {");
    configure(tag("d"), "{ module: ./broken.mjs }");

    await expect(broker.reload()).rejects.toThrow("nothing has changed: Cannot load the plugin ./broken.mjs");

    expect(await echo()).toBe("sent v1a3 v1c2");
    expect(broker.timesLogged("stopped v1d")).toBe(1);
  });

  test("notices that a plugin's file has changed, and the old code hears no more", async () => {
    configure(tag("a"));
    fs.appendFileSync(broker.configFile, "reload: { checkPeriod: 20ms }\n");
    await broker.reload();
    const heardBefore = broker.timesLogged("heard by v1a");

    expect(await broker.outcomeOfReload(() => save("tagger.mjs", tagger("v2")))).toBe("The configuration was reloaded");

    await connectStomp(broker.ports.stomp);
    await broker.untilLogged("heard by v2a");
    expect([await echo(), broker.timesLogged("heard by v1a")]).toEqual(["sent v2a1", heardBefore]);
  });

  test("takes its logins from a CommonJS package, and when it stops, stops its plugins and waits for no timer of theirs", async () => {
    configure(tag("a"), "{ module: logins, options: { password: ebb } }");
    await broker.reload();

    await connectMqtt(broker.ports.mqtt, { username: "ann", password: "ebb" });
    await expect(connectMqtt(broker.ports.mqtt, { username: "ann", password: "flood" })).rejects.toThrow("refused");
    await broker.stop();
    expect(broker.timesLogged("stopped v2a")).toBe(1);
  });
});

test.for([
  ["export const onPublish = () => false;", "its default export must be a function"],
  ["export default () => ({ onpublish() {} });", 'there is no hook "onpublish"'],
  ["export default () => ({ authorize: true });", "authorize must be a function"],
  ["export default () => { throw new Error('no database'); };", "no database"],
  ["export default async (_, broker) => { await broker.connect(); };", "Connect in the start hook"],
])("the plugin `%s` stops the start", async ([code, problem]) => {
  const module = temporaryFile("plugin.mjs", code);

  const failure = await createBroker({ persistent: false, plugins: [{ module }] }).catch((error) => error);

  expect(failure.message).toContain(`Cannot load the plugin ${module}: `);
  expect(failure.message).toContain(problem);
});

test("a plugin's own client works from its start, and is closed when the plugin is replaced", async () => {
  const module = temporaryFile(
    "responder.mjs",
    `export default ({ greeting }) => ({
      async start(broker) {
        const client = await broker.connect({ clientId: "responder" });
        await client.work("greet", (request) => request.reply(greeting + " " + request.clientId));
      },
    });`,
  );
  const greetingWith = (greeting) => ({ plugins: [{ module, options: { greeting } }] });
  const { broker, errors } = await embed(greetingWith("Hello"));
  const client = await broker.connect({ clientId: "ann" });
  expect((await client.request("greet", "")).body).toBe("Hello ann");

  void broker.reconfigure(greetingWith("Hi"));
  await broker.reconfigure(greetingWith("Ahoy"));

  expect((await client.request("greet", "")).body).toBe("Ahoy ann");
  await broker.reconfigure({});
  expect(broker.stats().connections).toBe(1);
  expect(errors.all.filter(({ err }) => err?.reason !== "unavailable")).toEqual([]);
});

test("a stop hook that fails is logged, and the broker still stops", async () => {
  const { broker, errors } = await embed({ stop: () => Promise.reject(new Error("stuck")) });

  await broker.stop();

  expect(errors.all).toMatchObject([{ msg: "The stop hook failed", err: { message: "stuck" } }]);
});
