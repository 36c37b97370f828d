import { expect, test } from "vitest";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { BrokerProcess } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";
import { embed } from "./support.ts";

test("over a link a message keeps its sender, and only the first broker's hook sees it", async () => {
  const signedBy = (brokerName: string) => ({
    brokerName,
    onPublish: (message) => ({ body: `${message.text()} ${brokerName}` }),
  });
  const { broker: far } = await embed(signedBy("far"));
  const networkConnectors = [{ uri: `static:(${far.urls.tcp})` }];
  const { broker: near } = await embed({ ...signedBy("near"), networkConnectors });
  const orders = await (await far.connect()).consume("orders");

  await (await connectStomp(near.ports.stomp, { "client-id": "desk-7" })).send("/queue/orders", "rope");

  expect(await orders.receive()).toMatchObject({ body: "rope near", clientId: "desk-7" });
});

test("a standby loads its plugins, and starts them when it takes over", async () => {
  const module = temporaryFile(
    "announcer.mjs",
    `export default (_options, broker) => {
      broker.log.info({ connections: broker.stats().connections }, "loaded");
      return { start: async () => (await broker.connect()).send("news", "I am master") };
    };`,
  );
  const dataDirectory = temporaryDirectory();
  const { broker: master } = await embed({ persistent: true, dataDirectory });
  const config = { plugins: [{ module }], persistenceAdapter: { journal: { waitForLock: true } } };
  const standby = new BrokerProcess({ config, dataDirectory });
  await standby.launch();
  await standby.waitForLog("waiting as its standby");

  await master.stop();

  await standby.untilLogged("FerryMQ is ready");
  const news = await (await connectStomp(standby.ports.stomp)).subscribe("/queue/news");
  expect((await news.next()).text).toBe("I am master");
  expect(await standby.untilLogged("loaded")).toMatchObject({ connections: 0 });
});
