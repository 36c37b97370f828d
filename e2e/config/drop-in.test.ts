import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { activeMqXml } from "../support/activemq.ts";
import { type BrokerProcess, runFerrymq, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, DURABLE, NOT_PERSISTENT } from "../support/stomp.ts";

const authority = new Authority();
const server = authority.issueServer();
const STOCK_PLUGINS = {
  attributes: 'useMirroredQueues="true" rejectDurableConsumers="true"',
  elements: `<plugins><timeStampingBrokerPlugin zeroExpirationOverride="3600000"/>
    <forcePersistencyModeBrokerPlugin persistenceFlag="true"/></plugins>`,
};
let plainPort: number;
let broker: BrokerProcess;

// A console on every address, with HTTPS beside HTTP and the sample password.
beforeAll(async () => {
  plainPort = await reservePort();
  const connector = (inside: string) => `<bean class="org.eclipse.jetty.server.ServerConnector">${inside}</bean>`;
  const folder = temporaryDirectory({
    "activemq.xml": activeMqXml({ auto: 0 }, STOCK_PLUGINS)
      .replace(":0", ":0?auto.protocols=stomp&amp;wireformat.maxFrameSize=1&amp;jms.useAsyncSend=true")
      .replace("</beans>", '<import resource="jetty.xml"/></beans>'),
    "jetty.xml": `<beans>${connector(`<property name="port" value="${plainPort}"/>`)}
      ${connector(`<constructor-arg><bean class="org.eclipse.jetty.util.ssl.SslContextFactory">
        <property name="keyStorePath" value="web.pem"/></bean></constructor-arg><property name="port" value="8162"/>`)}</beans>`,
    "jetty-realm.properties": "admin: admin, admin",
    "web.pem": server.key + server.cert,
  });
  broker = await startBroker({ configFile: path.join(folder, "activemq.xml") });
});

async function statusOf(url: string, auth?: string) {
  const [response] = await once(
    (url.startsWith("https") ? https : http).get(url, { ca: authority.cert, auth }),
    "response",
  );
  return response.resume().statusCode;
}

test("a console with only sample passwords opens on loopback, and both start and config check say why", async () => {
  const reason = /opens on loopback only: it would be on 0.0.0.0.* sample passwords/;
  expect(await broker.waitForLog(reason)).toMatchObject({ level: "warn" });
  const addresses = broker.log.flatMap(({ msg }) => /^Listening on (http.*)/.exec(msg)?.[1] ?? []);
  expect(addresses).toEqual([`http://127.0.0.1:${plainPort}`, `https://127.0.0.1:${broker.ports.admin}`]);
  const check = await runFerrymq(["config", "check", broker.configFile]);
  expect(check).toMatchObject({ code: 0, stdout: expect.stringMatching(reason) });
});

test("both of Jetty's ports serve, each with a login", async () => {
  for (const base of [`https://127.0.0.1:${broker.ports.admin}`, `http://127.0.0.1:${plainPort}`]) {
    expect([await statusOf(`${base}/metrics`), await statusOf(`${base}/metrics`, "admin:admin")]).toEqual([401, 200]);
  }
});

test("options that ActiveMQ ignores are warned of, and auto.protocols keeps other protocols out", async () => {
  expect(await broker.waitForLog("wireformat.maxFrameSize")).toMatchObject({ level: "warn" });
  await (await connectStomp(broker.ports.auto)).send("/queue/a", "longer than one byte");
  await expect(connectMqtt(broker.ports.auto)).rejects.toThrow();
});

test("ActiveMQ's own plugins take effect", async () => {
  const client = await connectStomp(broker.ports.auto, { "client-id": "quay" });
  const [queue, mirror] = [await client.subscribe("/queue/b"), await client.subscribe("/topic/VirtualTopic.Mirror.b")];
  await client.send("/queue/b", "cargo", NOT_PERSISTENT);

  const { headers } = await queue.next();
  expect([headers.persistent, Number(headers.expires) - Number(headers.timestamp)]).toEqual(["true", 3_600_000]);
  expect(await mirror.texts(1)).toEqual(["cargo"]);
  await expect(client.subscribe("/topic/c", DURABLE)).rejects.toThrow(/durable/i);
});
